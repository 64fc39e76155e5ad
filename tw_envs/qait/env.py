"""`TW/QAit-v0`."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal, Self

from ..common.checks import Among, Count, NonNegative, UsageError, checked
from ..common.dice import Dice
from ..core.base_env import SEPARATOR, Action, ActionLike, Info
from ..core.commands import command_words
from ..core.spaces import WordSpace
from ..core.world_env import Backend, Pool, Split, WorldEnv
from ..engines.interface import Command
from ..text.vocabulary import Packed
from ..vector.batch import Batch
from ..world.description import INVENTORY, World
from . import sealed, wording
from .actions import RESTART, TAKE_STOCK, WAIT, MaskMaker, action_of, action_space, command_of, verbs_for
from .batch import FEWEST_ENVS, QAitBatch
from .generator import QAitWorld, generate
from .maps import MAPS
from .oracle import NoEvidenceError, Oracle
from .questions import ANSWERS, QUESTIONS, VARIANTS, is_false_no, possible_answers
from .scoring import OriginalScore, Progress, StrictScore

LEAK_FLOORS = {"fixed": 0.988, "random": 0.983}  # what `tw-envs qait-leaks --variant original` reads for attributes
_REPEAT = "hello"  # the original's stand-in for feedback that repeats the room


class QAitEnv(WorldEnv):
    """Explore a house, then answer a question about it.

    Actions: a verb, a modifier, a noun and an answer. The answer is read on `wait` alone.
    Observation: `previous command <|> room <|> feedback`; the goal is the question.
    Reward: `bonus` for each new pair of room text and inventory. At the end, the sufficient-information
        score, or with `reward="answer"` 1 for the right answer.
    Ending: `wait` terminates the game, and on the last step every verb counts as `wait`.

    :param question: `location`, `existence` or `attribute`.
    :param map: `fixed`, or `random` for 2 to 12 rooms.
    :param variant: `original` as published; `strict` with its flaws mended; or `sealed`, where nothing but a test
        shows an attribute.
    :param reward: What is paid at the end: `information` or `answer`.

    The other arguments are those of `WorldEnv`.
    """

    action_space: WordSpace
    # The text has room for a player who heaps everything in one container and examines it.
    lengths: dict[str, int] = {"goal": 12, "text": 1088}  # noqa: RUF012
    held_out_games = 500
    final_verb = "wait"
    reward_arguments = ("bonus", "reward")
    world_arguments = ("question", "map", "variant")

    _twin: QAitWorld | None = None  # of a sealed attribute question: the world with the other answer
    _unseen: frozenset[int] = frozenset()  # in the sealed variant: what has been carried from the start, unlooked at

    @checked
    def __init__(
        self,
        question: Annotated[str, Among(QUESTIONS)] = "location",
        map: Annotated[str, Among(MAPS)] = "fixed",
        variant: Annotated[str, Among(VARIANTS)] = "original",
        reward: Literal["information", "answer"] = "information",
        max_steps: Count = 80,
        split: Split = "train",
        games: Pool = None,
        backend: Backend = "native",
        bonus: NonNegative = 0.1,
        render_mode: str | None = None,
    ) -> None:
        self.question, self.map, self.variant, self.reward = question, map, variant, reward
        super().__init__(
            wording.vocabulary(),
            action_space(),
            split=split,
            games=games,
            backend=backend,
            bonus=bonus,
            max_steps=max_steps,
            render_mode=render_mode,
        )
        self._verbs, self._answers = verbs_for(question), possible_answers(question, variant)
        self._masks = MaskMaker(self._verbs, self._answers)
        self.mask = self._masks.always
        self._repeat = self.vocabulary.pack(_REPEAT)
        self._known = ("", "")  # in the sealed variant: an inventory, and the names that are known of it
        self.leak_floor = LEAK_FLOORS[map] if (question, variant) == ("attribute", "original") else None

    def fast_batch(self, make_env: Callable[[], Self], size: int) -> Batch:
        """A batch of `size` envs like this one that answers idle commands in arrays, if it is large enough to gain."""
        return QAitBatch(make_env, size) if size >= FEWEST_ENVS and self.backend == "native" else Batch(make_env, size)

    def make_world(self, game: int) -> World:
        return generate(self.question, self.map, self.variant, self.split, game)

    def start_world(self, world: World) -> None:
        assert isinstance(world, QAitWorld)
        dice = Dice(str(self.np_random.random()) if self.split == "train" else f"{world.seed}/question")
        if (self.question, self.variant) == ("attribute", "sealed"):
            self.asked, world, self._twin = sealed.toss(dice, world)
        else:
            self.asked, self._twin = QUESTIONS[self.question](dice, world, self.variant), None
        super().start_world(world)

    def begin_episode(self) -> None:
        engine, world, say = self.engine, self.engine.world, self.vocabulary.phrase
        self.goal = say(self.asked.template, say(self.asked.name))
        twin = self._twin
        self._strict_score = sealed.SealedScore(engine, self.asked, twin) if twin else StrictScore(engine, self.asked)
        self._score = OriginalScore(engine, self.asked) if self.variant == "original" else self._strict_score
        self._situations = {(engine.description, engine.inventory())}
        self._given, self._information = "nothing", 0.0
        self._enter_masks()
        if self.variant == "sealed":
            self._unseen = frozenset([thing for thing, place in enumerate(world.places) if place == INVENTORY])
            self._known = ("", "")
        self._show(RESTART, engine.description)

    def take_turn(self, action: list[int]) -> tuple[float, bool]:
        engine, command = self.engine, command_of(action)
        if command == WAIT or self.steps >= self.max_steps:
            self._information = self._score.value()
            self._given = ANSWERS[action[3]]
            self._show(WAIT, engine.play(WAIT))
            return float(self.outcome()["is_success"] if self.reward == "answer" else self._information), True
        if command.verb in self._verbs:
            feedback = engine.play(command)
            if engine.stood_still and not self._strict_score.could_learn_from(command, feedback):
                self._score.pass_turn(feedback)
                self._show(command, feedback)
                return 0.0, False
        else:
            feedback = self.vocabulary.phrase("That's not a verb I recognise.")
        self._score.note(command, feedback)
        if self._strict_score is not self._score:
            self._strict_score.note(command, feedback)
        self._show(command, feedback)
        known = len(self._situations)
        self._situations.add((engine.description, engine.inventory()))
        return self.bonus * (len(self._situations) - known), False

    def save_play(self) -> Any:
        original = None if self._score is self._strict_score else self._score.copy(None)
        shown = self.goal, self.text, self.mask, self._masks.of_surroundings, self._unseen, self._known
        question = self.asked, self._twin, self._given, self._information
        return self.engine.save(), self._strict_score.copy(None), original, self._situations.copy(), shown, question

    def restore_play(self, saved: Any) -> None:
        engine, strict, original, situations, shown, question = saved
        world = getattr(self.engine, "world", None)
        self.engine.restore(engine)
        if self.engine.world is not world:
            self._enter_masks()
        self.goal, self.text, self.mask, self._masks.of_surroundings, self._unseen, self._known = shown
        self.asked, self._twin, self._given, self._information = question
        self._strict_score, self._situations = strict.copy(self.engine), situations.copy()
        self._score = original.copy(self.engine) if original else self._strict_score

    def mask_of_surroundings(self) -> bytes:
        """For batches: the mask without the words of the feedback."""
        return self._masks.of_surroundings

    def stale_inventory(self) -> Packed:
        """For batches: the reply to `inventory`, or nothing if it could be news to the masks or the score."""
        inventory, score = self.engine.inventory(), self._strict_score
        return "" if self._unseen or (not score.seen and score.could_learn_from(TAKE_STOCK, inventory)) else inventory

    def outcome(self) -> Info:
        return {
            "is_success": self._given == self.asked.answer,
            "sufficient_information": self._information,
            "answer": self.asked.answer,
        }

    def sections(self) -> list[str]:
        *parts, feedback = super().sections()
        return [*parts, "" if feedback.lower() == _REPEAT else feedback]

    def page(self, with_goal: bool) -> str:
        page = super().page(with_goal)
        return page if self.playing else f"{page}\nAnswered: {self._given}. The answer is {self.asked.answer}."

    def progress(self) -> Progress:
        """How far the episode has come. For shaping rewards, not for policies."""
        if not self.playing:
            self.require_reset()
        return self._strict_score.progress()

    def action_from(self, command: str) -> Action:
        words = command_words(command)
        if len(words) == 2 and words[0] in ("answer", "wait"):
            if words[1] not in self._answers:
                raise UsageError(f"The command {command!r} has no action: answer one of {', '.join(self._answers)}.")
            return action_of(self.action_space, ["wait"], words[1], command)
        return action_of(self.action_space, words, self._answers[0], command)

    def command_from(self, action: ActionLike) -> str:
        indices = self.action_space.indices(action)
        command = command_of(indices)
        return f"answer {ANSWERS[indices[3]]}" if command == WAIT else str(command)

    def idle_action(self) -> Action:
        wrong = next(answer for answer in ANSWERS if answer not in self._answers)
        return action_of(self.action_space, ["examine", "north"], wrong, "")

    def oracle_action(self) -> Action:
        try:
            command = self._oracle_command()
        except NoEvidenceError:
            command = None
        return self.action_from(str(command) if command else f"answer {self.asked.answer}")

    def ceiling_action(self) -> Action:
        """A truthful player, who loses where the original variant's label is false."""
        self.require_reset()
        return self.action_from("answer yes") if is_false_no(self.asked, self.engine.world) else self.oracle_action()

    def oracle_obstacle(self) -> str | None:
        try:
            self._oracle_command()
        except NoEvidenceError as obstacle:
            return str(obstacle)
        return None

    def looking_commands(self) -> Iterator[Command]:
        """Commands, each to be played in turn, that show all that can be seen of the thing in question untested."""
        yield TAKE_STOCK
        if (thing := self.asked.thing) is not None:
            while move := self._oracle().approach(thing):
                yield move
            yield Command("examine", tuple(self.asked.name.split()))

    def _enter_masks(self) -> None:
        self._masks.enter(None if self.variant == "sealed" else self.engine.world)

    def _oracle(self) -> Oracle:
        expert = sealed.SealedOracle if self._twin else Oracle
        return expert(self.engine, self._score, self._masks.modifiers, self._unseen)

    def _oracle_command(self) -> Command | None:
        self.require_reset()
        command = self._oracle().next_command()
        if command is not None and self.steps + 1 >= self.step_limit:
            raise NoEvidenceError("No step is left to gather the evidence.")
        return command

    def _show(self, command: Command, feedback: Packed) -> None:
        description = self.engine.description
        if feedback == description:
            feedback = self._repeat
        self.text = f"{self.pack_command(command)}{SEPARATOR}{description}{SEPARATOR}{feedback}"
        carried = self._known_inventory(command) if self._unseen else self.engine.inventory()
        self.mask = self._masks.mask(description, feedback, carried)

    def _known_inventory(self, command: Command) -> Packed:
        inventory = self.engine.inventory()
        if command.verb == "inventory" or inventory != self._known[0]:
            held = [thing for thing, place in enumerate(self.engine.state.places) if place == INVENTORY]
            self._unseen = self._unseen.intersection(() if command.verb == "inventory" else held)
            names = [self.engine.world.things[thing].name for thing in held if thing not in self._unseen]
            self._known = inventory, "".join(map(self.vocabulary.phrase, names))
        return self._known[1]

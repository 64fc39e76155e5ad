"""`TW/QuestChoice-v0` and `TW/QuestWords-v0`."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

import numpy as np

from ..common.checks import Between, Count, NonNegative, UsageError, checked
from ..core.base_env import Action, ActionLike, Info
from ..core.choice_env import ChoiceEnv
from ..core.commands import command_words
from ..core.spaces import ActionSpace, ChoiceSpace, WordSpace
from ..core.world_env import Backend, Pool, Split, WorldEnv
from ..text.vocabulary import Packed
from ..vector.batch import Batch
from ..vector.tabulated import MOST_CELLS
from ..world.description import World
from . import catalogue, moves
from .catalogue import CHOICES, DECORS, END, LAST_MOVES, LONGEST_COMMAND, WORDS
from .generator import QuestWorld, commands_of, generate, vocabulary
from .table import ChoiceTable, WordsTable

Quest = Annotated[int, Between(0, len(LAST_MOVES) - 1)] | None


class QuestEnv(WorldEnv):
    """Carry out a quest of 1 to 11 commands in a house of two rooms and two locked chests.

    Observation: the room's description alone, so only memory tells some states apart. The goal spells
        out the quest.
    Reward: 1 on completion, and `bonus` for first entering the second room.
    Ending: completion terminates the game; `max_steps` truncates it.
    """

    lengths: dict[str, int] = {"goal": 304, "text": 384}  # noqa: RUF012
    world_arguments = ("quest",)

    def __init__(self, action_space: ActionSpace, quest: int | None, **shared: Any) -> None:
        self.quest = quest
        super().__init__(vocabulary(), action_space, **shared)

    @abstractmethod
    def offer_actions(self) -> None: ...

    def pool_sizes(self) -> tuple[int, int]:
        size = len(DECORS[self.split]) * (len(LAST_MOVES) if self.quest is None else 1)
        return size, size

    def _fits_a_table(self, size: int) -> bool:
        return self.backend == "native" and size * self.step_limit <= MOST_CELLS

    def make_world(self, game: int) -> World:
        decor, quest = divmod(game, len(LAST_MOVES)) if self.quest is None else (game, self.quest)
        # Stepping by 21 visits every decor, and gives even a small pool varied colours and materials.
        return generate(self.split, quest, decor * 21 % len(DECORS[self.split]))

    def begin_episode(self) -> None:
        world = self.engine.world
        assert isinstance(world, QuestWorld)
        self.goal, self._names, self._last = world.goal, world.names, LAST_MOVES[world.quest]
        self._moves = moves.commands_for(world.names)
        self.text = self.engine.description
        self.offer_actions()

    def take_turn(self, action: list[int]) -> tuple[float, bool]:
        command, had_stayed = self.command_of(action), len(self.engine.trail) == 1
        if command in self._moves:  # anything else reaches neither engine
            self.engine.play(moves.engine_command(command))
        self.text = self.engine.description
        self.offer_actions()
        won = moves.is_achieved(self._last, self.engine.state)
        return won + self.bonus * (had_stayed and len(self.engine.trail) > 1), won

    def save_play(self) -> Any:
        return self.engine.save(), self.goal, self.text, self.mask, self._names, self._last, self._moves

    def restore_play(self, saved: Any) -> None:
        engine, self.goal, self.text, self.mask, self._names, self._last, self._moves = saved
        self.engine.restore(engine)

    @abstractmethod
    def command_of(self, action: list[int]) -> str: ...

    def outcome(self) -> Info:
        return {"is_success": moves.is_achieved(self._last, self.engine.state)}

    def oracle_command(self) -> str:
        self.require_reset()
        state = self.engine.state
        done = moves.is_achieved(self._last, state)
        return moves.spell(
            catalogue.Move("go", 1 - state.room) if done else moves.next_move(self._last, state), self._names
        )

    def oracle_action(self) -> Action:
        return self.action_from(self.oracle_command())

    def oracle_obstacle(self) -> str | None:
        self.require_reset()
        needed, steps_left = len(moves.solution(self._last, self.engine.state)), self.step_limit - self.steps
        return (
            None
            if needed <= steps_left
            else f"The quest needs {needed} more commands, and {steps_left} steps are left."
        )


class QuestChoiceEnv(ChoiceEnv, QuestEnv):
    """The action picks one of ten candidates: the `admissible` commands, padded and masked.

    :param quest: The number of one quest, or None for all.
    :param candidates: `admissible`; or `sampled` for the oracle's command and nine others of the split, as the paper
        does for likelihood training. That list leaks the oracle, so it is not for reinforcement learning.
        `all-splits` draws the nine from the commands of all three splits, which is another reading of the paper.

    The other arguments are those of `WorldEnv`.
    """

    lengths: dict[str, int] = {**QuestEnv.lengths, "candidates": CHOICES * LONGEST_COMMAND}  # noqa: RUF012
    teaching_arguments = ("candidates",)

    @checked
    def __init__(
        self,
        quest: Quest = None,
        candidates: Literal["admissible", "sampled", "all-splits"] = "admissible",
        max_steps: Count = 50,
        split: Split = "train",
        games: Pool = None,
        backend: Backend = "native",
        bonus: NonNegative = 0.0,
        render_mode: str | None = None,
    ) -> None:
        self._drawn_from = {"admissible": (), "sampled": (split,), "all-splits": tuple(DECORS)}[candidates]
        shared = {"split": split, "games": games, "backend": backend, "bonus": bonus, "render_mode": render_mode}
        super().__init__(ChoiceSpace(CHOICES, LONGEST_COMMAND), quest, max_steps=max_steps, **shared)

    def fast_batch(self, make_env: Callable[[], Self], size: int) -> Batch:
        """A batch of `size` envs like this one that looks its transitions up, unless it draws its candidates."""
        return (
            ChoiceTable(make_env, size) if self._fits_a_table(size) and not self._drawn_from else Batch(make_env, size)
        )

    def offer_actions(self) -> None:
        if self._drawn_from:
            expert = self.oracle_command()
            others = [command for command in commands_of(self._drawn_from) if command != expert]
            commands = [others[index] for index in self.np_random.choice(len(others), CHOICES - 1, replace=False)]
            commands.insert(int(self.np_random.integers(CHOICES)), expert)
        else:
            commands = [
                command for command, move in self._moves.items() if moves.is_admissible(move, self.engine.state)
            ]
        self.offer(commands, [self.vocabulary.phrase(command) for command in commands])

    def save_play(self) -> Any:
        draws = self.np_random.bit_generator.state if self._drawn_from else None
        return super().save_play(), self.commands[:], self.candidates, draws

    def restore_play(self, saved: Any) -> None:
        quest, commands, self.candidates, draws = saved
        super().restore_play(quest)
        self.commands = commands[:]
        if draws:
            self.np_random.bit_generator.state = draws

    def command_of(self, action: list[int]) -> str:
        return self.command_from(action[0])

    def idle_action(self) -> Action:
        self.require_reset()
        offered = [self._moves.get(self.command_of([index])) for index in range(CHOICES)]
        # A bare `take` can succeed without being admissible.
        works = [move and (move.verb == "take" or moves.is_admissible(move, self.engine.state)) for move in offered]
        return np.int64(next((index for index, could in enumerate(works) if not could), 0))


class QuestWordsEnv(QuestEnv):
    """The action writes a command of up to six words, and `<end>` after a shorter one.

    The masks offer the verbs first, then the other command words and the colours and materials that the goal
    or the room names. Words that make no full command cost a turn.

    :param quest: The number of one quest, or None for all.

    The other arguments are those of `WorldEnv`.
    """

    action_space: WordSpace

    @checked
    def __init__(
        self,
        quest: Quest = None,
        max_steps: Count = 50,
        split: Split = "train",
        games: Pool = None,
        backend: Backend = "native",
        bonus: NonNegative = 0.0,
        render_mode: str | None = None,
    ) -> None:
        space = WordSpace({"verb": WORDS} | {f"word {place}": WORDS for place in range(2, LONGEST_COMMAND + 1)})
        shared = {"split": split, "games": games, "backend": backend, "bonus": bonus, "render_mode": render_mode}
        super().__init__(space, quest, max_steps=max_steps, **shared)
        self._verb_mask = bytes(word in catalogue.VERBS for word in WORDS)
        self._entities = {
            word: self.vocabulary.pack(word) for word in (*catalogue.ALL_COLOURS, *catalogue.ALL_MATERIALS)
        }
        self._plain_mask = bytes(word not in (catalogue.START, *catalogue.VERBS, *self._entities) for word in WORDS)

    def fast_batch(self, make_env: Callable[[], Self], size: int) -> Batch:
        """A batch of `size` envs like this one that looks its transitions up."""
        return WordsTable(make_env, size) if self._fits_a_table(size) else Batch(make_env, size)

    def offer_actions(self) -> None:
        self.mask = self.mask_for(self._names, self.goal + self.text)

    def mask_for(self, names: tuple[str, ...], shown: Packed) -> bytes:
        """The mask in a house whose things have these `names`, where the goal and the room are `shown`."""
        mask = bytearray(self._plain_mask)
        for word in {name.split()[0] for name in names} & self._entities.keys():
            mask[WORDS.index(word)] = self._entities[word] in shown
        return self._verb_mask + bytes(mask) * (LONGEST_COMMAND - 1)

    def working_commands(self) -> list[str]:
        return [command for command, move in self._moves.items() if moves.is_admissible(move, self.engine.state)]

    def command_of(self, action: list[int]) -> str:
        return " ".join(WORDS[index] for index in action).partition(END)[0].strip()

    def action_from(self, command: str) -> Action:
        words = command_words(command)
        if not 2 <= len(words) <= LONGEST_COMMAND:
            raise UsageError(f"The command {command!r} has no action: give 2 to {LONGEST_COMMAND} words.")
        padded = zip(self.action_space.slots, [*words, *[END] * LONGEST_COMMAND], strict=False)
        return np.array([self.action_space.index_of(slot, word, command) for slot, word in padded])

    def command_from(self, action: ActionLike) -> str:
        return self.command_of(self.action_space.indices(action))

    def idle_action(self) -> Action:
        return np.zeros(LONGEST_COMMAND, np.int64)

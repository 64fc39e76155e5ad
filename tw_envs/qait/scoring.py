"""The sufficient-information score: has the player seen enough to answer?"""

from typing import Any, NamedTuple, Self

from ..engines.interface import Command, WorldEngine
from ..text.vocabulary import Packed
from ..world.description import CONTAINERS, floor_of
from . import evidence
from .actions import RESTART
from .questions import Question

_SEARCHING = frozenset({RESTART.verb, "go", "enter", "open"})


class Progress(NamedTuple):
    """How far an episode has come, by the strict variant's rules. For shaping rewards; not for policies.

    :param seen: The thing in question has been seen.
    :param named: A command has named it by its one word while it was at hand.
    :param examined: One such command was `examine`.
    :param settled: Enough has been seen to answer.
    :param coverage: The share of rooms and containers looked into.
    """

    seen: bool
    named: bool
    examined: bool
    settled: bool
    coverage: float


class StrictScore:
    """Evidence is matched by thing, and counts whenever it was seen."""

    searched_kinds = CONTAINERS

    def __init__(self, engine: WorldEngine, question: Question) -> None:
        self.question = question
        self.seen = False
        self._verbs_tried: set[str] = set()  # on the thing in question
        self.evidence_step: int | None = None  # of the first evidence for an attribute
        self._engine = engine
        self._name = engine.vocabulary.phrase(question.name)
        self._words = (question.name,)
        self._feedback: Packed = ""
        self._steps = -1

        world, kinds = engine.world, self.searched_kinds
        containers = [index for index, thing in enumerate(world.things) if thing.kind in kinds]
        floors = range(floor_of(0), floor_of(len(world.exits)), -1)
        self.unsearched = {*floors, *containers} - world.veiled  # places
        self._before = engine.state.copy() if question.attribute else engine.state
        self.note(RESTART, "")
        self._unsearched_at_start = len(self.unsearched)

    def copy(self, engine: Any) -> Self:
        """This score as it stands, following another `engine`, or None while it is only kept."""
        score = object.__new__(type(self))
        score.__dict__ = self.__dict__.copy()
        score._engine, score._verbs_tried, score.unsearched = engine, self._verbs_tried.copy(), self.unsearched.copy()
        return score

    def note(self, command: Command, feedback: Packed) -> None:
        """Take in a turn that the engine has just played."""
        state, thing = self._engine.state, self.question.thing
        self._steps += 1
        self._feedback = feedback
        self._progress: Progress | None = None  # kept until the next note
        if command.verb in _SEARCHING:
            floor = floor_of(state.room)
            self.unsearched.discard(floor)
            for fixture in self._engine.world.contents.get(floor, ()):  # containers never move
                if fixture not in state.closed:
                    self.unsearched.discard(fixture)
        if thing is None:
            return
        self.seen = self.seen or self._sees(thing)
        if command.words == self._words and state.is_at_hand(thing):
            self._verbs_tried.add(command.verb)
        if self.question.attribute and self.evidence_step is None and self._has_evidence(thing, command):
            self.evidence_step = self._steps

    def could_learn_from(self, command: Command, feedback: Packed) -> bool:
        """Whether a turn that changed nothing needs to be noted, by this score or by one of a subclass."""
        thing = self.question.thing
        if thing is None:
            return False
        if self._name in feedback or command.words == self._words:
            return True
        return bool(self.question.attribute) and self._engine.state.is_at_hand(thing)

    def pass_turn(self, feedback: Packed) -> None:
        """In place of `note`, where there is nothing to learn."""
        self._steps += 1
        self._feedback = feedback

    def coverage(self) -> float:
        return 1 - len(self.unsearched) / self._unsearched_at_start

    def is_settled(self) -> bool:
        """Whether waiting now would earn the full point."""
        if self.question.thing is None:
            return not self.unsearched
        return self.evidence_step is not None if self.question.attribute else self.seen

    def value(self) -> float:
        if self.question.thing is None:
            return self.coverage()
        if self.question.attribute:
            return self.is_settled() + 0.1 * self.coverage() + 0.1 * self.seen
        return float(self.is_settled())

    def progress(self) -> Progress:
        if self._progress is None:
            tried = self._verbs_tried
            self._progress = Progress(self.seen, bool(tried), "examine" in tried, self.is_settled(), self.coverage())
        return self._progress

    def _sees(self, thing: int) -> bool:
        return self._name in self._feedback or self._is_described(thing)

    def _is_described(self, thing: int) -> bool:
        return self._engine.state.is_at_hand(thing) and not self._engine.state.holds(thing)

    def _has_evidence(self, thing: int, command: Command) -> bool:
        """Whether the turn just played, which must be the one after the last call's, settles the attribute."""
        before, state = self._before, self._engine.state
        if state != before:
            self._before = state.copy()
        in_view = self.seen and (before.is_at_hand(thing) or state.is_at_hand(thing))
        return in_view and self._is_evidence(evidence.Turn(self._engine.world, thing, command, before, state))

    def _is_evidence(self, turn: evidence.Turn) -> bool:
        attribute = self.question.attribute
        if evidence.is_telling(turn, attribute):
            return True
        if self.question.answer == "no":
            return evidence.shows_lack(turn, attribute, by_full_name=False)
        # With two knives in hand, only the one that the reply names has shown itself sharp.
        return evidence.shows_attribute(turn, attribute) and (attribute != "sharp" or self._name in self._feedback)


class OriginalScore(StrictScore):
    """The published score: it tests words in the last observation, and wants evidence just before `wait`."""

    searched_kinds = frozenset({"container"})

    def note(self, command: Command, feedback: Packed) -> None:
        if self.question.thing is None or self.question.attribute:
            super().note(command, feedback)
        else:  # only the last observation counts
            self._feedback = feedback

    def is_settled(self) -> bool:
        question = self.question
        if question.thing is None:
            return not self.unsearched
        if question.attribute:
            return self.evidence_step == self._steps
        wanted = (
            self._name if question.answer == "yes" else self._name + self._engine.vocabulary.phrase(question.answer)
        )
        # The echoed command is left out, or typing a name would be paid as finding it.
        shown = self._engine.description + self._feedback
        return all(word in shown for word in wanted)

    def _sees(self, thing: int) -> bool:
        return self._is_described(thing)  # the original learns nothing from `inventory`

    def _is_evidence(self, turn: evidence.Turn) -> bool:
        if self.question.answer == "no":
            return evidence.shows_lack(turn, self.question.attribute, by_full_name=True)
        return evidence.shows_attribute(turn, self.question.attribute)

"""A game as pure functions from one immutable state to the next."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ...common.checks import UsageError
from .grammar import DENIED
from .queries import Compiled, Fact, Fluents, Tables, function
from .rules import Rules
from .syntax import Case, Unplayable

NOTHING_HAPPENS = "Nothing happens."


class State(NamedTuple):
    """Plain data that is never changed, so a state is its own copy."""

    fluents: Fluents
    feedback: str  # the reply to the latest command, or the opening
    commands: Mapping[str, tuple[int, Fact]]  # the admissible ones in sorted order, each with its action and things
    won: bool
    moves: int  # the commands so far that were admissible


class NamedFact(NamedTuple):
    predicate: str
    arguments: tuple[tuple[str, str], ...]  # the name and type of each


@dataclass(frozen=True, eq=False, repr=False)
class PddlGame:
    """What `load_game` gives. Play begins at `start`, and goes on with `play`."""

    path: Path
    digest: str  # of the file's content
    walkthrough: Sequence[str] | None  # if the file has one
    rules: Rules
    tables: Tables
    initial: Fluents
    goal: list[Case]
    load: Callable[[Path, str], "PddlGame"]  # how a pickle gets the game back
    _is_won: Compiled = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_is_won", function(self.rules.compiler.holds(self.goal)))

    @cached_property
    def start(self) -> State:
        return self._state(self.initial, self.rules.intro, (), 0)

    @cached_property
    def objective(self) -> str:
        """The sentence of the opening that gives the task."""
        return self.rules.objective(self.initial, self.tables)

    @property
    def names(self) -> Sequence[str]:
        """What the game calls each thing."""
        return self.tables[". name"]

    def play(self, state: State, command: str) -> State:
        """Only spaces around a command are forgiven. Any text that is not admissible changes nothing."""
        chosen = state.commands.get(command.strip())
        if chosen is None:
            return State(state.fluents, NOTHING_HAPPENS, state.commands, state.won, state.moves)
        action, things = self.rules.actions[chosen[0]], chosen[1]
        fluents = action.successor(state.fluents, self.tables, *things)
        return self._state(fluents, action.feedback, things, state.moves + 1, state if action.keeps_offers else None)

    def facts_of(self, state: State, predicate: str) -> frozenset[Fact]:
        slot = self.rules.slots.get(predicate)
        return self.tables[predicate] if slot is None else state.fluents[slot]

    def achievers(self, predicate: str, fact: Fact) -> list[Fact]:
        """For each way in which an action might ever add the fact, the things that it needs."""
        return self.rules.achievers(predicate)(self.initial, self.tables, *fact)

    def lasting_facts(self) -> Iterator[NamedFact]:
        """The facts that no action changes."""
        for predicate in self.rules.domain.predicates:
            if predicate not in self.rules.slots:
                yield from (self._named(predicate, fact) for fact in sorted(self.tables[predicate]))

    def changing_facts(self, state: State) -> Iterator[NamedFact]:
        """The other facts, as TextWorld reports them. One that was made false is there too, as `not_` and its name."""
        for slot, predicate in enumerate(self.rules.domain.fluents):
            denied = self.facts_of(state, DENIED + predicate)
            yield from (self._named(predicate, fact) for fact in sorted(state.fluents[slot] - denied))
            for fact in sorted(denied):
                if fact in self.initial[slot] or self.achievers(predicate, fact):  # or the planner never knew of it
                    yield self._named(DENIED + predicate, fact)

    def _named(self, predicate: str, fact: Fact) -> NamedFact:
        names, types = self.names, self.tables[". type"]
        return NamedFact(predicate, tuple([(names[thing], types[thing]) for thing in fact]))

    def _state(self, fluents: Fluents, wording: Compiled, things: Fact, moves: int, like: State | None = None) -> State:
        tables = self.tables
        try:
            feedback = wording(fluents, tables, *things)
            commands = like.commands if like else dict(self.rules.offers(fluents, tables))
        except Unplayable as error:
            raise UsageError(f"{self.path} {error}.") from None
        return State(fluents, feedback, commands, self._is_won(fluents, tables), moves)

    def __repr__(self) -> str:
        return f"PddlGame({str(self.path)!r})"

    # Compiled code cannot be pickled, and need not be copied.
    def __reduce__(self) -> tuple[Any, ...]:
        return self.load, (self.path.absolute(), self.digest)

    def __deepcopy__(self, memo: object) -> "PddlGame":
        return self

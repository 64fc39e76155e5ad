"""The native engine for the games of `tw-make`."""

from typing import Any, NamedTuple, Protocol, Self

from ..interface import Engine
from .admissible import admissible_commands
from .game import Action, Game
from .nouns import PREPOSITIONS, called, clarification
from .rules import perform
from .scoring import end_turn
from .state import State
from .wording import describe_inventory, describe_room


class Turn(NamedTuple):
    """What either engine shows after a command: whole texts, with their lines, capitals and punctuation."""

    feedback: str
    description: str
    inventory: str
    commands: list[str]  # the admissible ones, in alphabetical order
    score: int
    won: bool
    lost: bool


class OtherEngine(Engine[str], Protocol):
    """Plays one game in the native engine's place: TextWorld's interpreter, or the engine of another kind of file."""

    turn: Turn
    objective: str

    def restart(self) -> None: ...

    def winning_commands(self) -> list[str] | None: ...


class TwMakeEngine(Engine[str]):
    """One episode of a game. `turn` is the latest."""

    turn: Turn

    def __init__(self, game: Game) -> None:
        self.state = State(game)
        self._show("", describe_room(self.state))

    def play(self, command: str) -> None:
        """Play one of the admissible commands."""
        action = Action(*self.actions[command])
        state = self.state
        preface = "" if state.game.confusable.isdisjoint(action) else self._clarification(action)
        reply = self.turn.description if action.verb == "look" else perform(state, action)
        has_changed = bool(state.changed)
        feedback = preface + reply + end_turn(state)
        if has_changed:
            self._show(feedback, reply if action.verb == "go" else describe_room(state))
        else:
            self.turn = Turn(feedback, *self.turn[1:])

    def save(self) -> tuple[Any, ...]:
        """The episode without its game. Later play leaves it as it is."""
        return self.state.saved(), self.actions, self.turn

    @classmethod
    def restored(cls, game: Game, saved: tuple[Any, ...]) -> Self:
        engine = object.__new__(cls)
        engine._resume(game, saved)
        return engine

    def restore(self, saved: tuple[Any, ...]) -> None:
        self._resume(self.state.game, saved)

    def close(self) -> None:
        pass

    def _resume(self, game: Game, saved: tuple[Any, ...]) -> None:
        state, self.actions, self.turn = saved
        self.state = State.restored(game, state)

    def _clarification(self, action: Action) -> str:
        """The compiled game parses even its own commands, and says what it chose where a name fits two things."""
        things = list(filter(None, action[1:]))
        matches = [called(self.state, self.state.game.things[thing].name) for thing in things]
        if action.verb == "take" and action.second:  # the parser looks nowhere else
            matches[0] = [thing for thing in matches[0] if self.state.places[thing] == action.second]
        return clarification(self.state, matches, things, PREPOSITIONS.get(action.verb, "with"))

    def _show(self, feedback: str, description: str) -> None:
        state = self.state
        self.actions = admissible_commands(state)
        commands = sorted(self.actions)
        if state.lost:  # the compiled game stops before it tells TextWorld of the room, the inventory or the score
            self.turn = self.turn._replace(feedback=feedback, commands=commands, lost=True)
        else:
            self.turn = Turn(feedback, description, describe_inventory(state), commands, state.score, state.won, False)

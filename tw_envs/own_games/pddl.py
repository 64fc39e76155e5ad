"""A `.tw-pddl` game behind the interface of the other games' engines."""

from pathlib import Path

from ..engines.pddl.game import State
from ..engines.pddl.loading import load_game
from ..engines.pddl.planning import winning_commands
from ..engines.tw_make.engine import Turn


class PddlPlay:
    """Such a game prints no room or inventory unasked. Its opening stands as the first room, and winning scores 1."""

    turn: Turn

    def __init__(self, path: Path, digest: str) -> None:
        self.game = load_game(path, digest)
        self.objective = self.game.objective

    def restart(self) -> None:
        self._show(self.game.start, "", self.game.start.feedback.replace(self.objective, "").strip())

    def play(self, command: str) -> None:
        state = self.game.play(self.state, command)
        self._show(state, state.feedback, "")

    def save(self) -> tuple[State, Turn]:
        return self.state, self.turn

    def restore(self, saved: tuple[State, Turn]) -> None:
        self.state, self.turn = saved

    def winning_commands(self) -> list[str] | None:
        return winning_commands(self.game, self.state)

    def close(self) -> None:
        pass

    def _show(self, state: State, feedback: str, description: str) -> None:
        self.state = state
        self.turn = Turn(feedback, description, "", list(state.commands), int(state.won), state.won, False)

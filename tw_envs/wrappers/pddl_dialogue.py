"""The dialogue with a `.tw-pddl` game, such as ALFWorld's."""

from ..core.pddl_env import PddlEnv
from ..engines.pddl.game import NOTHING_HAPPENS
from ..text.replies import bare
from .dialogue import Dialogue, Reading


class PddlDialogue(Dialogue):
    """The game has no parser, and gets none here: its texts stay those that published scores were earned on."""

    game: PddlEnv

    def opening(self) -> str:
        return self.game.pddl_game.start.feedback

    def reply(self) -> str:
        return self.game.state.feedback

    def help(self) -> str:
        return f"Type one command a turn. {self.offer()}"

    def read(self, command: str) -> Reading:
        lower = bare(command).lower().removeprefix("answer ")
        return self._literally(command, lower) or Reading(None, NOTHING_HAPPENS, understood=False)

"""The compiled game in TextWorld's interpreter, behind the native engine's interface."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..textworld.cache import compiled_game
from ..textworld.interpreter import TEXTWORLD_LOCK
from .engine import Turn
from .loading import Json, digest_of, objective_of

# What follows the prompt is the status line, and what follows the ending is a menu.
_NOT_FEEDBACK = re.compile(r"\n>.*|Would you like to (?:RESTART|RESTORE|QUIT|UNDO).*", re.DOTALL)


@contextmanager
def _lock() -> Iterator[None]:
    with TEXTWORLD_LOCK:
        yield


def compiled(data: Json) -> Path:
    """The `.z8` file that TextWorld makes of a `.json`. It is kept in the cache."""

    def compile_to(path: Path) -> None:
        import textworld
        from textworld.generator.inform7 import compile_inform7_game, generate_inform7_source

        game = textworld.Game.deserialize(data)
        compile_inform7_game(generate_inform7_source(game), str(path))
        game.save(path.with_suffix(".json"))

    # The order of the facts is that in which the game lists things.
    return compiled_game(f"{digest_of(data)} {data['world']} {data['infos']}", compile_to)


class Interpreter:
    """One game, which can be restarted. `turn` is the latest.

    TextWorld follows the game by reading its trace. Twice it loses track, and goes on offering commands for food
    that is gone: after a drink, and after a meal that is prepared with overfull hands. Both are mended here.
    """

    @_lock()
    def __init__(self, story: Path, data: Json) -> None:
        import textworld
        from textworld.envs import JerichoEnv, TWInform7
        from textworld.generator.inform7 import Inform7Game

        self.objective = objective_of(data)
        self._commands: tuple[str, ...] = ()
        game = textworld.Game.deserialize(data)
        if "Drinking carried thing" in game.kb.inform7_addons_code:
            game.kb.inform7_events["drink"] = "drinking carried thing the {f}"
        self._word = Inform7Game(game).gen_commands_from_actions
        self._ingredients = {fact.arguments[0] for fact in game.world.facts if fact.name == "base"}
        self._like_articles = [name for name in game.objects_names if re.fullmatch(r"(?i)(an?|some) [\w '-]+", name)]
        machine = JerichoEnv(textworld.EnvInfos(description=True, inventory=True, admissible_commands=True))
        machine._game = game  # or TextWorld would read the `.json` itself, in the locale's encoding
        self._env = TWInform7()(machine)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Game .* is not fully supported")  # said of all but the classic games
            self._env.load(str(story))

    @_lock()
    def restart(self) -> None:
        self._commands = ()
        self._show(self._env.reset(), "")  # the opening feedback is a banner, the objective and the room

    @_lock()
    def play(self, command: str) -> None:
        self._commands += (command,)
        for name in self._like_articles:  # the parser skips an article, but takes a name's words in any order
            first, _, rest = name.partition(" ")
            command = re.sub(rf"(^\w+| from| into| on| with) {re.escape(name)}\b", rf"\1 {rest} {first}", command)
        state = self._env.step(command)[0]
        self._show(state, _NOT_FEEDBACK.sub("", state.feedback).strip())

    def save(self) -> tuple[str, ...]:
        return self._commands

    def restore(self, saved: tuple[str, ...]) -> None:
        """The game is deterministic, so it is played again."""
        self.restart()
        for command in saved:
            self.play(command)

    def winning_commands(self) -> None:
        """It knows none."""

    def close(self) -> None:
        self._env.close()

    def _show(self, state: Any, feedback: str) -> None:
        commands = state.admissible_commands
        if any(fact.name == "used" and fact.arguments[0] in self._ingredients for fact in state["_facts"]):
            actions = (each for each in state["_valid_actions"] if self._ingredients.isdisjoint(each.variables))
            commands = sorted(set(self._word(actions)))
        self.turn = Turn(feedback, state.description, state.inventory, commands, state.score, state.won, state.lost)

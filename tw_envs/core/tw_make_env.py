"""The base of the envs that play the games of `tw-make`, on either engine."""

import re
import warnings
from abc import abstractmethod
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ..common.checks import GameWarning, UsageError
from ..engines.tw_make.engine import NativeEngine, Turn
from ..engines.tw_make.game import Game
from ..engines.tw_make.interpreter import Interpreter
from ..engines.tw_make.map import map_of
from ..engines.tw_make.planning import winning_commands
from ..text.tokenizer import tokenize
from ..text.vocabulary import Packed, Vocabulary
from .base_env import SEPARATOR, Action, Info
from .choice_env import ChoiceEnv
from .spaces import ChoiceSpace
from .world_env import CACHED_WORLDS

_UNKNOWN = chr(Vocabulary.unknown_id)


class TwMakeEnv(ChoiceEnv):
    """`turn` has the latest texts as the game prints them, and `objective` and `max_score` belong to the game in play.

    The native engine follows every game that it knows, since the oracle and the pictures need its state.
    Under `backend="textworld"`, all that the agent sees and earns comes from the interpreter.
    """

    metadata: dict[str, Any] = {**ChoiceEnv.metadata, "render_modes": ["ansi", "human", "rgb_array"]}  # noqa: RUF012
    keeps_score = True
    split: str
    backend: str
    bonus = 0.0

    turn: Turn
    objective: str
    max_score: float

    def __init__(
        self, vocabulary: Vocabulary, action_space: ChoiceSpace, games: int, max_steps: int, render_mode: str | None
    ) -> None:
        super().__init__(vocabulary, action_space, games, max_steps, render_mode)
        self.engine: NativeEngine | None = None
        self._interpreter: Interpreter | None = None
        self._interpreted: str | None = None  # the game that the interpreter has open
        self._history: list[str] = []
        self._trail: list[str] = []
        self._plan: list[str] | None = None  # what is left of the oracle's, for as long as it is followed
        self._reported: set[str] = set()
        self._pack_piece = _packer(vocabulary)

    @abstractmethod
    def load_game(self, game: int) -> Game | None:
        """The game for the native engine, or None if only the interpreter can play it."""

    @abstractmethod
    def open_interpreter(self, game: int) -> Interpreter: ...

    @abstractmethod
    def title(self, game: int) -> str:
        """What warnings and errors call the game. No other game has the same."""

    @abstractmethod
    def choose_commands(self, admissible: list[str]) -> list[str]:
        """The commands to offer."""

    def open_game(self, game: int) -> None:
        title = self.title(game)
        known = self.cache.get(title) or self.load_game(game)
        if known and self.games <= CACHED_WORLDS:
            self.cache[title] = known
        self.engine = NativeEngine(known) if known else None
        if known:
            self.objective, self.max_score = known.objective, known.max_score
        self._history, self._trail, self._plan = [], [], None
        if title != self._interpreted:
            self._close_interpreter()
        if self.backend == "textworld":
            self._replay()
        self.goal = self._pack(self.objective, "goal_length", self.lengths["goal"])
        self._show("restart")

    def take_turn(self, action: list[int]) -> tuple[float, bool]:
        if action[0] >= len(self.commands):
            self._show("")
            return 0.0, False
        command, score = self.commands[action[0]], self.turn.score
        self._history.append(command)
        self._plan = self._plan[1:] if self._plan and self._plan[0] == command else None
        if self._interpreter:
            self._interpreter.play(command)
            if self._interpreter.turn.feedback.startswith("Which do you mean"):
                self._report("parser", f"was compiled with a parser that cannot follow {command!r}: rename the thing")
        if self.engine and command in self.engine.actions:
            self.engine.play(command)
        else:
            self.engine = None
        visits = len(self._trail)
        self._show(command)
        is_new_room = len(self._trail) > visits and self._trail.count(self._trail[-1]) == 1
        return self.turn.score - score + self.bonus * is_new_room, self.turn.won or self.turn.lost

    def outcome(self) -> Info:
        return {"is_success": self.turn.won, "score": self.turn.score, "max_score": self.max_score}

    def idle_action(self) -> Action:
        return np.int64(self.action_space.n - 1)

    def oracle_action(self) -> Action:
        """The next action of an expert who knows the game, and who plans anew after a detour."""
        if not self._winning_plan() and not self._history:
            raise UsageError(f"{self.title(self.game)} has no oracle: {self.oracle_obstacle()}")
        return self.ceiling_action()

    def ceiling_action(self) -> Action:
        """The oracle's action, or a harmless one where it finds no way."""
        wanted = (*self._winning_plan()[:1], "inventory", "look", *self.commands)
        return next(
            (np.int64(self.commands.index(each)) for each in wanted if each in self.commands), self.idle_action()
        )

    def oracle_obstacle(self) -> str | None:
        """Why the oracle can no longer win, or None if it can."""
        plan, left = self._winning_plan(), self.step_limit - self.steps
        if self.turn.won:
            return None
        if not self.engine:
            return "Only the interpreter can play the game."
        if not plan:
            return "The oracle finds no way to win."
        if plan[0] not in self.commands:
            return f"The command {plan[0]!r} is not on offer."
        return f"Winning takes {len(plan)} more steps, and {left} are left." if len(plan) > left else None

    def engine_state(self) -> tuple[object, ...]:
        """Inform's blank lines and indents follow no rule, so texts are compared without them."""
        return tuple(" ".join(part.split()) if isinstance(part, str) else part for part in self.turn)

    def render(self) -> Any:
        if self.render_mode != "rgb_array":
            return super().render()
        from ..world.picture import draw

        page = self.page(with_goal=True)
        return draw(*map_of(self.engine.state.game if self.engine else None, self._trail), page)

    def close(self) -> None:
        super().close()
        self._close_interpreter()

    def _winning_plan(self) -> list[str]:
        self.require_reset()
        if self._plan is None and self.engine and not self.turn.lost:
            state = self.engine.state
            plan = winning_commands(state, read_recipe="examine cookbook" not in self._history)
            if plan and len(plan) > self.step_limit - self.steps:  # no time to read
                plan = winning_commands(state)
            self._plan = plan or []
        return self._plan or []

    def _show(self, command: str) -> None:
        """With no command, the turn was idle."""
        engine = self._interpreter or self.engine
        assert engine
        turn = engine.turn
        has_same_commands = bool(self._history) and turn.commands is self.turn.commands
        self.turn = turn
        if self.engine and self._trail[-1:] != [self.engine.state.room]:
            self._trail.append(self.engine.state.room)
        room, feedback = self._pack(turn.description), self._pack(self._readable(turn)) if command else ""
        text = f"{self._pack(command)}{SEPARATOR}{room}{self._pack(turn.inventory)}{SEPARATOR}"
        self.text = self._clip(text if feedback == room else text + feedback, "text_length", self.lengths["text"])
        if not has_same_commands:
            self._offer(self.choose_commands(turn.commands))

    def _offer(self, commands: list[str]) -> None:
        length = self.action_space.command_length
        packed = list(map(self._pack_piece, commands))
        if max(map(len, packed), default=0) > length or _UNKNOWN in "".join(packed):
            packed = [self._pack(each, "command_length", length) for each in commands]
        self.offer(commands, packed)

    def _readable(self, turn: Turn) -> str:
        """The released vocabulary lacks the singular of "turns", and adding it would unfit the models saved with it."""
        if (turn.won or turn.lost) and "turn" not in self.vocabulary.ids:
            return re.sub(r"(?<=\d turn)(\(s\))?\.$", "s.", turn.feedback)
        return turn.feedback

    def _pack(self, text: str, limit: str = "", length: int = 0) -> Packed:
        packed = self._pack_piece(".").join(map(self._pack_piece, text.split(".")))  # sentences recur more than texts
        if _UNKNOWN in packed:
            words = tokenize(text)
            if unknown := sorted({word for word in words if word not in self.vocabulary.ids} - self._reported):
                self._reported.update(unknown)
                self._report(
                    str(unknown),
                    f"has words that the vocabulary lacks, read as <unk>: {', '.join(unknown)}. To have them read, "
                    "train with vocabulary=tw_envs.complete_vocabulary(files), where files includes this game",
                )
        return self._clip(packed, limit, length) if limit else packed

    def _clip(self, packed: Packed, limit: str, length: int) -> Packed:
        if len(packed) > length:
            self._report(limit, f"has a text of {len(packed)} tokens, which is clipped to {length}: raise {limit}")
        return packed[:length]

    def _report(self, key: str, problem: str) -> None:
        if key not in self._reported:
            self._reported.add(key)
            warnings.warn(f"{self.title(self.game)} {problem}.", GameWarning, stacklevel=2)

    def _replay(self) -> None:
        if not self._interpreter:
            self._interpreter, self._interpreted = self.open_interpreter(self.game), self.title(self.game)
        self._interpreter.restart()
        for command in self._history:
            self._interpreter.play(command)

    def _close_interpreter(self) -> None:
        if self._interpreter:
            self._interpreter.close()
        self._interpreter = self._interpreted = None

    # An interpreter cannot be copied or pickled, but the game is deterministic: a copy replays it.
    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_interpreter": None, "_interpreted": None, "_pack_piece": None, "cache": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._pack_piece = _packer(self.vocabulary)
        if self.playing and self.backend == "textworld":
            self._replay()


@lru_cache(maxsize=4)
def _packer(vocabulary: Vocabulary) -> Callable[[str], Packed]:
    return lru_cache(maxsize=8192)(partial(vocabulary.pack, warn=False))

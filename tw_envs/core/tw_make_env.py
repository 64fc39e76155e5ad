"""The base of the envs that play the games of `tw-make`, on either engine."""

import warnings
from abc import abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import Any, cast

import numpy as np

from ..common.checks import GameWarning, UsageError
from ..engines.tw_make.engine import OtherEngine, Turn, TwMakeEngine
from ..engines.tw_make.game import Game
from ..engines.tw_make.map import map_of
from ..engines.tw_make.planning import winning_commands
from ..text.tokenizer import tokenize
from ..text.vocabulary import Packed, Vocabulary
from .base_env import SEPARATOR, Action, Info
from .choice_env import ChoiceEnv, Sizes
from .game_state import GameState

_UNKNOWN = chr(Vocabulary.unknown_id)


class TwMakeEnv(ChoiceEnv):
    """`turn` has the latest texts as the game prints them, and `objective` and `max_score` belong to the game in play.

    The native engine follows every game that it knows, since the oracle and the pictures need its state.
    Under `backend="textworld"`, all that the agent sees and earns comes from the interpreter.
    """

    keeps_score = True
    empty_places = 1  # for a turn that does nothing
    split: str
    backend: str
    bonus = 0.0

    turn: Turn
    objective: str
    max_score: float

    def __init__(
        self, vocabulary: Vocabulary, sizes: Sizes, games: int, max_steps: int, render_mode: str | None
    ) -> None:
        self.lengths = sizes.lengths()
        super().__init__(vocabulary, sizes.action_space(), games, max_steps, render_mode)
        self.engine: TwMakeEngine | None = None
        self._other: OtherEngine | None = None
        self._chosen: tuple[int, str, str] | None = None  # tells which game `_known` and `_other` have
        self._known: Game | None = None
        self._history: list[str] = []
        self._trail: list[str] = []
        self._plan: list[str] | None = None  # what is left of the oracle's, for as long as it is followed
        self._reported: set[str] = set()
        self._pack_piece = _packer(vocabulary)

    @abstractmethod
    def load_game(self, game: int) -> Game | None:
        """The game for the native engine, or None if only another can play it."""

    @abstractmethod
    def open_other_engine(self, game: int) -> OtherEngine:
        """For a game that the native engine does not know, and for `backend="textworld"`."""

    @abstractmethod
    def title(self, game: int) -> str:
        """What warnings and errors call the game. No other game has the same."""

    @abstractmethod
    def game_digest(self, game: int) -> str:
        """Tells games apart by what is in them, whatever their number or their file's name."""

    @abstractmethod
    def ample_sizes(self) -> Sizes:
        """Sizes that hold any state of the games."""

    def choose_commands(self, admissible: list[str]) -> list[str]:
        """The commands to offer."""
        return admissible

    def open_game(self, game: int) -> None:
        self._choose_game(game)
        self.engine = TwMakeEngine(self._known) if self._known else None
        self._history, self._trail, self._plan = [], [], None
        if other := self._other_engine():
            other.restart()
            self.objective = other.objective
        self.goal = self._pack(self.objective)
        if len(self.goal) > self.lengths["goal"] and self.sizes_bind:
            raise self._too_small("goal_length", len(self.goal), self.lengths["goal"])
        self._show("restart")

    def take_turn(self, action: list[int]) -> tuple[float, bool]:
        if action[0] >= len(self.commands):
            self._show("")
            return 0.0, False
        command, score = self.commands[action[0]], self.turn.score
        self._history.append(command)
        self._plan = self._plan[1:] if self._plan and self._plan[0] == command else None
        if self._other:
            self._other.play(command)
            if self._other.turn.feedback.startswith("Which do you mean"):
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

    def too_many(self, commands: int, longest: int) -> UsageError:
        space = self.action_space
        if commands >= space.sizes[0]:
            return self._too_small("max_commands", commands, space.sizes[0] - 1)
        return self._too_small("command_length", longest, space.command_length)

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
        if not self.engine and self.backend == "textworld":
            return "Only the interpreter can play the game."
        if not plan:
            return "The oracle finds no way to win."
        if plan[0] not in self.commands:
            return f"The command {plan[0]!r} is not on offer."
        return f"Winning takes {len(plan)} more steps, and {left} are left." if len(plan) > left else None

    def save_play(self) -> Any:
        engines = self.engine and self.engine.save(), self._other and self._other.save()
        tokens = self.goal, self.text, self.commands, self.candidates, self.mask
        path = tuple(self._history), tuple(self._trail), self._plan
        return self.game_digest(self.game), engines, path, self.turn, self.objective, tokens

    def set_state(self, state: GameState) -> None:
        """Also refuses a state whose game's file is not the one that this env has under that number."""
        is_ours = isinstance(state, GameState) and self._saves_itself and state.origin == self._arguments.origin
        if is_ours and (state.game >= self.games or cast(Any, state.play)[0] != self.game_digest(state.game)):
            raise UsageError("This state is from another game: restore it in an env that has the same files.")
        super().set_state(state)

    def restore_play(self, saved: Any) -> None:
        _, (engine, other), (history, trail, plan), self.turn, objective, tokens = saved
        self._choose_game(self.game)
        if engine and self.engine and self.engine.state.game is self._known:
            self.engine.restore(engine)
        else:
            self.engine = TwMakeEngine.restored(self._known, engine) if self._known and engine else None
        self._history, self._trail, self._plan = list(history), list(trail), plan
        self.objective = objective
        self.goal, self.text, self.commands, self.candidates, self.mask = tokens
        space = self.action_space
        if len(self.mask) != space.sizes[0] or len(self.candidates) != len(self.commands) * space.command_length:
            self._offer(self.commands)  # the spaces of one of the two envs have grown
        if other_engine := self._other_engine():
            other_engine.restore(other)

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
        self._close_other()

    def _choose_game(self, game: int) -> None:
        if (wanted := (game, self.game_digest(game), self.backend)) != self._chosen:
            self._close_other()
            self._known, self._chosen = self.load_game(game), wanted
        if self._known:
            self.objective, self.max_score = self._known.objective, self._known.max_score

    def _other_engine(self) -> OtherEngine | None:
        if not self._other and (self.backend == "textworld" or not self._known):
            self._other = self.open_other_engine(self.game)
        return self._other

    def _winning_plan(self) -> list[str]:
        self.require_reset()
        if self._plan is None and self.engine and not self.turn.lost:
            state = self.engine.state
            plan = winning_commands(state, read_recipe="examine cookbook" not in self._history)
            if plan and len(plan) > self.step_limit - self.steps:  # no time to read
                plan = winning_commands(state)
            self._plan = plan or []
        elif self._plan is None and self._other and not self.engine:
            self._plan = self._other.winning_commands() or []
        return self._plan or []

    def _show(self, command: str) -> None:
        """With no command, the turn was idle."""
        engine = self._other or self.engine
        assert engine
        turn = engine.turn
        has_same_commands = bool(self._history) and turn.commands is self.turn.commands
        self.turn = turn
        if self.engine and self._trail[-1:] != [self.engine.state.room]:
            self._trail.append(self.engine.state.room)
        room, feedback = self._pack(turn.description), self._pack(turn.feedback) if command else ""
        text = f"{self._pack(command)}{SEPARATOR}{room}{self._pack(turn.inventory)}{SEPARATOR}"
        self.text = text if feedback == room else text + feedback
        if len(self.text) > self.lengths["text"] and self.sizes_bind:
            raise self._too_small("text_length", len(self.text), self.lengths["text"])
        if not has_same_commands:
            self._offer(self.choose_commands(turn.commands))

    def _offer(self, commands: list[str]) -> None:
        packed = list(map(self._pack_piece, commands))
        if _UNKNOWN in "".join(packed):
            self._report_unknown_words(" ".join(commands))
        self.offer(commands, packed)

    def _pack(self, text: str) -> Packed:
        packed = self._pack_piece(".").join(map(self._pack_piece, text.split(".")))  # sentences recur more than texts
        if _UNKNOWN in packed:
            self._report_unknown_words(text)
        return packed

    def _too_small(self, name: str, needed: int, size: int) -> UsageError:
        self.playing = False
        ample = max(needed, getattr(self.ample_sizes(), name))
        what = "commands on offer" if name == "max_commands" else f"tokens in a {name.removesuffix('_length')}"
        return UsageError(
            f"{name}={size} is too small, as {self.title(self.game)} has {needed} {what}: give {name}={ample}, "
            "and train an agent with that size."
        )

    def _report_unknown_words(self, text: str) -> None:
        unknown = sorted({word for word in tokenize(text) if _UNKNOWN in self._pack_piece(word)} - self._reported)
        if unknown and self.sizes_bind:
            self._reported.update(unknown)
            self._report(
                str(unknown),
                f"has words that the vocabulary lacks, read as <unk>: {', '.join(unknown)}. To have them read, "
                "train with vocabulary=tw_envs.complete_vocabulary(files), where files includes this game",
            )

    def _report(self, key: str, problem: str) -> None:
        if key not in self._reported:
            self._reported.add(key)
            warnings.warn(f"{self.title(self.game)} {problem}.", GameWarning, stacklevel=2)

    def _close_other(self) -> None:
        if self._other:
            self._other.close()
        self._other = None

    # An interpreter cannot be copied or pickled, so a copy opens its own.
    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_other": self._other and self._other.save(), "_pack_piece": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if hasattr(self, "_other"):  # a subclass's `set_state` comes here
            self._close_other()
        vars(self).update(state, _other=None)
        self._pack_piece = _packer(self.vocabulary)
        if state["_other"] is not None and (other := self._other_engine()):
            other.restore(state["_other"])


@lru_cache(maxsize=4)
def _packer(vocabulary: Vocabulary) -> Callable[[str], Packed]:
    @lru_cache(maxsize=8192)
    def pack(text: str) -> Packed:
        packed = vocabulary.pack(text, warn=False)
        if _UNKNOWN not in packed:
            return packed
        # No vocabulary has every score and count of turns, so a number that it lacks is read digit by digit.
        words = (" ".join(word) if word.isdecimal() and word not in vocabulary.ids else word for word in tokenize(text))
        return vocabulary.pack(" ".join(words), warn=False)

    return pack

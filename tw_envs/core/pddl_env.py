"""The base of the envs that play `.tw-pddl` games."""

import warnings
from abc import abstractmethod
from functools import lru_cache
from typing import Any, cast

import numpy as np

from ..common.checks import GameWarning, UsageError
from ..engines.pddl.game import PddlGame, State
from ..engines.pddl.planning import knows_rules, winning_commands
from ..text.tokenizer import tokenize
from ..text.vocabulary import Packed, Vocabulary
from .base_env import Action, Info
from .choice_env import ChoiceEnv, Sizes
from .game_state import GameState

_UNKNOWN = chr(Vocabulary.unknown_id)
_MOST_KEPT = 100_000  # commands


class PddlEnv(ChoiceEnv):
    """`pddl_game` is the game in play, and `state.feedback` its latest text as the game prints it.

    The observation holds what the game printed and no more: `restart <|> opening <|>` at first, and then
    `previous command <|> <|> feedback`. An empty place is a turn in which nothing happens.
    """

    empty_places = 1
    pddl_game: PddlGame
    state: State

    def __init__(
        self, vocabulary: Vocabulary, sizes: Sizes, games: int, max_steps: int, render_mode: str | None
    ) -> None:
        self.lengths = sizes.lengths()
        super().__init__(vocabulary, sizes.action_space(), games, max_steps, render_mode)
        self._packer = _packer(vocabulary, sizes.command_length)
        self._command = ""
        self._plan: tuple[str, ...] | None = None  # what is left of the oracle's, for as long as it is followed

    @abstractmethod
    def load_game(self, game: int) -> PddlGame: ...

    def game_digest(self, game: int) -> str:
        """Tells games apart by what is in them, whatever their number or their file's name."""
        return self.load_game(game).digest

    @property
    def objective(self) -> str:
        return self.pddl_game.objective

    def open_game(self, game: int) -> None:
        self.pddl_game = self.load_game(game)
        self.state, self._command, self._plan = self.pddl_game.start, "", None
        self.goal = self._fitted(self.objective, "goal")
        opening = self.state.feedback.replace(self.objective, "")
        self.text = self._fitted(f"restart <|> {opening} <|>", "text")
        self._offer()

    def take_turn(self, action: list[int]) -> tuple[float, bool]:
        command = self._command = self.commands[action[0]] if action[0] < len(self.commands) else ""
        offered = self.state.commands
        state = self.state = self.pddl_game.play(self.state, command)
        self.text = self._fitted(f"{command} <|> <|> {state.feedback}", "text")
        if state.commands is not offered:
            self._offer()
        if self._plan is not None:
            self._plan = (self._plan[1:] or None) if self._plan[:1] == (command,) else None
        return float(state.won), state.won

    def outcome(self) -> Info:
        return {"is_success": self.state.won}

    def idle_action(self) -> Action:
        return np.int64(self.action_space.n - 1)

    def oracle_action(self) -> Action:
        """The next action of an expert who knows where everything is, and who plans anew after a detour."""
        if not self._next_commands() and not self.steps:
            raise UsageError(f"{self.pddl_game.path} has no oracle: {self.oracle_obstacle()}")
        return self.ceiling_action()

    def ceiling_action(self) -> Action:
        """The oracle's action, or a harmless one where it finds no way."""
        wanted = (*self._next_commands()[:1], "inventory", "look", *self.commands)
        places = (np.int64(self.commands.index(each)) for each in wanted if each in self.state.commands)
        return next(places, self.idle_action())

    def expert_commands(self) -> list[str] | None:
        """The oracle's next commands. It is asked again when they are played, or when another is."""
        return winning_commands(self.pddl_game, self.state)

    def oracle_obstacle(self) -> str | None:
        """Why the oracle can no longer win, or None if it can."""
        self.require_reset()
        plan, left = winning_commands(self.pddl_game, self.state), self.step_limit - self.steps
        if self.state.won:
            return None
        if not plan:
            return "The oracle finds no way to win." if knows_rules(self.pddl_game) else "Its rules are not ALFWorld's."
        return f"Winning takes {len(plan)} more steps, and {left} are left." if len(plan) > left else None

    def too_many(self, commands: int, longest: int) -> UsageError:
        space = self.action_space
        if commands >= space.sizes[0]:
            return self._too_small("max_commands", commands, space.sizes[0] - 1)
        return self._too_small("command_length", longest, space.command_length)

    def sections(self) -> list[str]:
        self.require_reset()
        if self.steps == 0:
            return [self.objective, "", self.state.feedback.replace(self.objective, "").strip(), ""]
        return [self.objective, self._command, "", self.state.feedback]

    def save_play(self) -> Any:
        shown = self.goal, self.text, self.commands, self.candidates, self.mask
        return self.pddl_game.digest, self.state, self._command, self._plan, shown

    def set_state(self, state: GameState) -> None:
        """Also refuses a state whose game's file is not the one that this env has under that number."""
        if isinstance(state, GameState) and self._saves_itself and state.origin == self._arguments.origin:
            digest = cast(tuple[str, ...], state.play)[0]
            is_in_play = hasattr(self, "pddl_game") and digest == self.pddl_game.digest
            if not is_in_play and (state.game >= self.games or digest != self.game_digest(state.game)):
                raise UsageError("This state is from another game: restore it in an env that has the same files.")
        super().set_state(state)

    def restore_play(self, saved: Any) -> None:
        digest, self.state, self._command, self._plan, shown = saved
        self.goal, self.text, self.commands, self.candidates, self.mask = shown
        if not hasattr(self, "pddl_game") or self.pddl_game.digest != digest:
            self.pddl_game = self.load_game(self.game)

    def _next_commands(self) -> tuple[str, ...]:
        self.require_reset()
        if self._plan is None:
            self._plan = tuple(self.expert_commands() or ())
        return self._plan

    def _offer(self) -> None:
        commands, space = list(self.state.commands), self.action_space
        candidates = "".join(map(self._packer.__getitem__, commands))
        is_even = len(candidates) == len(commands) * space.command_length == len(commands) * self._packer.length
        if is_even and len(commands) < space.sizes[0] and _UNKNOWN not in candidates:
            self.commands, self.candidates = commands, candidates
            self.mask = (b"\1" * len(commands)).ljust(space.sizes[0], b"\0")
        else:
            self.offer(commands, list(map(self._packed, commands)))

    def _packed(self, text: str) -> Packed:
        packed = self._packer.pack(text)
        if _UNKNOWN in packed and self.sizes_bind:
            lacking = ", ".join(sorted(set(tokenize(text)) - self.vocabulary.ids.keys()))
            problem = f"The vocabulary that was given lacks words, which are read as <unk>: {lacking}."
            warnings.warn(f"{problem} Train with the vocabulary of these games.", GameWarning, stacklevel=2)
        return packed

    def _fitted(self, text: str, part: str) -> Packed:
        packed = self._packed(text)
        if len(packed) > self.lengths[part] and self.sizes_bind:
            raise self._too_small(f"{part}_length", len(packed), self.lengths[part])
        return packed

    def _too_small(self, name: str, needed: int, size: int) -> UsageError:
        self.playing = False
        return UsageError(f"{self.pddl_game.path} does not fit into {name}={size}: give {name}={needed} or more.")


class _Words(dict[str, Packed]):
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary

    def __missing__(self, word: str) -> Packed:
        return self.setdefault(word, self.vocabulary.pack(word, warn=False))


class _Packer(dict[str, Packed]):
    """Has each command's tokens, padded. No token spans a space, so a text is packed a word at a time."""

    def __init__(self, vocabulary: Vocabulary, length: int) -> None:
        self._words, self.length = _Words(vocabulary), length

    def pack(self, text: str) -> Packed:
        return "".join(map(self._words.__getitem__, text.split()))

    def __missing__(self, command: str) -> Packed:
        if len(self) >= _MOST_KEPT:
            self.clear()
        return self.setdefault(command, self.pack(command).ljust(self.length, "\0"))

    def __reduce__(self) -> tuple[Any, ...]:
        return _packer, (self._words.vocabulary, self.length)


@lru_cache(maxsize=4)
def _packer(vocabulary: Vocabulary, length: int) -> _Packer:
    return _Packer(vocabulary, length)

"""`TW/Game-v0`."""

import os
import re
import warnings
from typing import Any

import numpy as np

from ..common.checks import GameWarning, whole_number
from ..core.base_env import Action
from ..core.choice_env import ChoiceEnv
from ..core.spaces import ChoiceSpace
from ..engines.textworld.interpreter import start_game
from ..text.tokenizer import SEPARATOR, tokenize
from ..text.vocabulary import Packed, Vocabulary
from .files import Files, find_games, read_description
from .wording import vocabulary_for

# What follows the prompt is the status line, and what follows the ending is a menu.
_NOT_FEEDBACK = re.compile(r"\n>.*|Would you like to RESTART.*", re.DOTALL)


class OwnGameEnv(ChoiceEnv):
    """The user's own TextWorld games, as `tw-make` writes them.

    Actions: one of the admissible commands, which `candidates` lists in alphabetical order.
    Observation: `previous command <|> room and inventory <|> feedback`; the goal is the game's objective.
    Reward: the rise in the game's score.
    Ending: winning or losing terminates the game; `max_steps` truncates it.
    Unknown words, clipped text and commands past `max_commands` each give a `GameWarning`.
    """

    def __init__(
        self,
        files: Files | None = None,
        vocabulary: Vocabulary | str | os.PathLike[str] | None = None,
        max_steps: int = 100,
        max_commands: int = 64,
        command_length: int = 12,
        text_length: int = 512,
        goal_length: int = 256,
        render_mode: str | None = None,
    ) -> None:
        self.files = find_games(files)
        descriptions = [read_description(file) for file in self.files]
        if vocabulary is None:
            vocabulary = vocabulary_for(descriptions)
        elif not isinstance(vocabulary, Vocabulary):
            vocabulary = Vocabulary.load(vocabulary)
        # One place always stays empty, for a turn that does nothing.
        choices = whole_number("max_commands", max_commands, 1, 4096) + 1
        space = ChoiceSpace(choices, whole_number("command_length", command_length, 1, 256))
        self.lengths = {
            "candidates": choices * command_length,
            "goal": whole_number("goal_length", goal_length, 1, 65_536),
            "text": whole_number("text_length", text_length, 1, 65_536),
        }
        super().__init__(vocabulary, space, len(self.files), max_steps, render_mode)
        self._interpreter: Any = None
        self._loaded: int | None = None
        self._history: list[str] = []
        self._reported: set[str] = set()

    def open_game(self, game: int) -> None:
        self._load(game)
        self._state, self._history = self._interpreter.reset(), []
        self.goal = self._pack(self._state.objective, "goal_length", self.lengths["goal"])
        self._show("restart", "")  # the opening feedback is a banner, the objective and the room

    def take_turn(self, action: list[int]) -> tuple[float, bool]:
        command, score = self.command_from(action[0]), self._state.score
        if not command:
            self._show("", "")
            return 0.0, False
        self._history.append(command)
        self._state, _, over = self._interpreter.step(command)
        self._show(command, _NOT_FEEDBACK.sub("", self._state.feedback))
        return float(self._state.score - score), bool(over)

    def outcome(self) -> dict[str, Any]:
        return {"is_success": bool(self._state.won)}

    def idle_action(self) -> Action:
        return np.int64(self.action_space.n - 1)

    def close(self) -> None:
        super().close()
        self._unload()

    def _load(self, game: int) -> None:
        if game != self._loaded:
            self._unload()
            read_description(self.files[game])  # it may have changed on disk since
            wanted = ("description", "inventory", "objective", "admissible_commands", "score", "won")
            self._interpreter, self._loaded = start_game(self.files[game], *wanted), game

    def _unload(self) -> None:
        if self._interpreter is not None:
            self._interpreter.close()
        self._interpreter = self._loaded = None

    def _show(self, command: str, feedback: str) -> None:
        state, space = self._state, self.action_space
        if tokenize(feedback) == tokenize(state.description):
            feedback = ""
        parts = (command, f"{state.description} {state.inventory}", feedback)
        self.text = self._pack(f" {SEPARATOR} ".join(parts), "text_length", self.lengths["text"])
        commands, most = sorted(state.admissible_commands), space.sizes[0] - 1
        if len(commands) > most:
            self._report(
                "max_commands", f"has {len(commands)} commands, and only {most} are offered: raise max_commands"
            )
        commands = commands[:most]
        self.offer(commands, [self._pack(each, "command_length", space.command_length) for each in commands])

    def _pack(self, text: str, limit: str, length: int) -> Packed:
        packed = self.vocabulary.pack(text, warn=False)
        if chr(self.vocabulary.unknown_id) in packed:
            unknown = sorted(set(tokenize(text)) - self.vocabulary.ids.keys() - self._reported)
            self._reported.update(unknown)
            if unknown:
                self._report(str(unknown), f"has words that the vocabulary lacks, read as <unk>: {', '.join(unknown)}")
        if len(packed) > length:
            self._report(limit, f"has a text of {len(packed)} tokens, which is clipped to {length}: raise {limit}")
        return packed[:length]

    def _report(self, key: str, problem: str) -> None:
        if key not in self._reported:
            self._reported.add(key)
            warnings.warn(f"{self.files[self.game]} {problem}.", GameWarning, stacklevel=2)

    # An interpreter cannot be copied or pickled, but the game is deterministic: a copy replays it.
    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_interpreter": None, "_loaded": None, "_state": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self.playing:
            self._load(self.game)
            self._state = self._interpreter.reset()
            for command in self._history:
                self._state = self._interpreter.step(command)[0]

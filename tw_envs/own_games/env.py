"""`TW/Game-v0`."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

from ..common.checks import Between, Count, Described, FilePath, GameWarning, UsageError, checked
from ..core.spaces import ChoiceSpace
from ..core.tw_make_env import TwMakeEnv
from ..core.world_env import Split
from ..engines.tw_make.game import Game
from ..engines.tw_make.interpreter import Interpreter
from ..engines.tw_make.loading import load_game
from ..text.vocabulary import Vocabulary
from .files import KINDS_OF_FILES, Files, find_games, inspect_game, mismatch, read_json
from .vocabularies import complete_vocabulary, default_vocabulary

__all__ = ["GameWarning", "OwnGameEnv"]

# To the check, a list is any collection or iterator, such as `Path.glob` gives.
GivenFiles = Annotated[FilePath | Sequence[FilePath] | list[FilePath], Described(KINDS_OF_FILES)]
TextLength = Annotated[int, Between(1, 65_536)]


class OwnGameEnv(TwMakeEnv):
    """The user's own TextWorld games, as `tw-make` writes them.

    Actions: one of the admissible commands, which `candidates` lists in alphabetical order.
    Observation: `previous command <|> room and inventory <|> feedback`; the goal is the game's objective.
    Reward: the rise in the game's score.
    Ending: winning or losing terminates the game; `max_steps` truncates it.
    Unknown words, clipped text and commands past `max_commands` each give a `GameWarning`.

    :param files: A `.z8` file, a folder, a pattern, or a list of these. Each game needs its `.json` beside it.
    :param vocabulary: A `Vocabulary`, or a file that one saved. By default it is built from the games.
    :param max_steps: The game truncates here.
    :param max_commands: The action space has one place more, which is always empty and costs a turn.
    :param command_length: The tokens kept of each command.
    :param text_length: The tokens kept of the text.
    :param goal_length: The tokens kept of the objective.
    :param render_mode: "ansi", "human" or "rgb_array".
    :param valid_files: Games held out for validation. They are left out of training even if `files` has them.
    :param test_files: Games held out for the test, likewise.
    :param split: Which games to play. Where none are held out for it, the training games play, and `split` says so.
    :param games: Play at most this many of them.
    :param backend: "auto" plays natively each game that the native engine knows, and "native" refuses the others.
    """

    @checked
    def __init__(
        self,
        files: GivenFiles | None = None,
        vocabulary: Vocabulary | FilePath | None = None,
        max_steps: Count = 100,
        max_commands: Annotated[int, Between(1, 4096)] = 64,
        command_length: Annotated[int, Between(1, 256)] = 12,
        text_length: TextLength = 512,
        goal_length: TextLength = 256,
        render_mode: str | None = None,
        *,
        valid_files: GivenFiles | None = None,
        test_files: GivenFiles | None = None,
        split: Split = "train",
        games: Count | None = None,
        backend: Literal["auto", "native", "textworld"] = "auto",
    ) -> None:
        splits = _splits(files, valid_files, test_files)
        self.split = split if split in splits else "train"
        self.files = splits[self.split][:games]
        unknown = [(file, why) for file in self.files if (why := inspect_game(file).why_not_native)]
        if unknown and backend == "native":
            raise UsageError(
                "{} {}, so only the interpreter can play it: leave it out, or give backend='auto'.".format(*unknown[0])
            )
        if unknown and backend == "auto":
            _say_why_slow(*unknown[0], len(unknown))
        self.has_oracle = not unknown
        self._wanted_backend = backend
        if vocabulary is None:
            every_file = [file for each in splits.values() for file in each]
            vocabulary = complete_vocabulary(every_file) if len(splits) > 1 else default_vocabulary(every_file)
        elif not isinstance(vocabulary, Vocabulary):
            vocabulary = Vocabulary.load(vocabulary)
        choices = max_commands + 1  # one place always stays empty, for a turn that does nothing
        self.lengths = {"candidates": choices * command_length, "goal": goal_length, "text": text_length}
        super().__init__(vocabulary, ChoiceSpace(choices, command_length), len(self.files), max_steps, render_mode)
        self._prepare(0)

    def open_game(self, game: int) -> None:
        self._prepare(game)
        super().open_game(game)

    def load_game(self, game: int) -> Game | None:
        file = inspect_game(self.files[game])
        return None if file.why_not_native else load_game(read_json(self.files[game]), file.edition)

    def open_interpreter(self, game: int) -> Interpreter:
        story = self.files[game]
        expected = inspect_game(story).max_score
        interpreter = Interpreter(story, read_json(story))
        if (found := interpreter.max_score()) not in (None, expected):
            interpreter.close()
            raise mismatch(story, f"whose top score is {found}, not {expected}")
        return interpreter

    def title(self, game: int) -> str:
        return str(self.files[game])

    def choose_commands(self, admissible: list[str]) -> list[str]:
        most = self.action_space.sizes[0] - 1
        if len(admissible) > most:
            self._report(
                "max_commands", f"has {len(admissible)} commands, and only {most} are offered: raise max_commands"
            )
        return admissible[:most]

    def _prepare(self, game: int) -> None:
        is_known = self.title(game) in self.cache
        if not is_known:
            self.objective, self.max_score, why_not_native, *_ = inspect_game(self.files[game])
            is_known = not why_not_native
        self.backend = "native" if is_known and self._wanted_backend != "textworld" else "textworld"


def _splits(files: Files | None, valid_files: Files | None, test_files: Files | None) -> dict[str, list[Path]]:
    training = find_games(files)
    named = {"valid": valid_files, "test": test_files}
    held_out = {split: find_games(each, f"{split}_files") for split, each in named.items() if each is not None}
    valid, test = ({file.resolve() for file in held_out.get(split, ())} for split in named)
    if valid & test:
        raise UsageError(f"{min(valid & test)} is in both valid_files and test_files: keep it in one.")
    if held_out:
        taken = valid | test
        training = [file for file in training if file.resolve() not in taken]
    if not training:
        raise UsageError("Every game of files is held out: leave some for training.")
    return {"train": training, **held_out}


@lru_cache(maxsize=64)  # once, not for each env of a batch
def _say_why_slow(story: Path, reason: str, count: int) -> None:
    others = f" So do {count - 1} more of the games." if count > 1 else ""
    logging.getLogger(__name__).warning(f"{story} {reason}, and plays in TextWorld's slow interpreter.{others}")

"""`TW/Game-v0`."""

import logging
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from ..common.checks import Between, Count, Described, FilePath, UsageError, checked
from ..core.choice_env import Sizes
from ..core.tw_make_env import TwMakeEnv
from ..core.world_env import Split
from ..engines.tw_make.engine import OtherEngine
from ..engines.tw_make.game import Game
from ..engines.tw_make.interpreter import Interpreter, compiled
from ..text.vocabulary import Vocabulary
from .files import KINDS_OF_FILES, Files
from .pddl import PddlPlay
from .reading import GameFile, read_games, read_json
from .sizes import LARGEST, ample_for_all
from .vocabularies import vocabulary_for

# To the check, a list is any collection or iterator, such as `Path.glob` gives.
GivenFiles = Annotated[FilePath | Sequence[FilePath] | list[FilePath], Described(KINDS_OF_FILES)]
TextLength = Annotated[int, Between(1, LARGEST.text_length)]
Games = tuple[GameFile, ...]


class OwnGameEnv(TwMakeEnv):
    """The user's own TextWorld games.

    Actions: one of the admissible commands, which `candidates` lists in alphabetical order.
    Observation: `previous command <|> room and inventory <|> feedback`; the goal is the game's objective.
    Reward: the rise in the game's score.
    Ending: winning or losing terminates the game; `max_steps` truncates it.

    By default the four sizes hold any state of the games. With a size that you name, a state that does not fit is
    an error. With a vocabulary that you name, a word that it lacks gives a `GameWarning`.

    :param files: A `.z8` or `.ulx` file with its `.json`, a bare `.json`, a `.tw-pddl` file, a folder, a pattern,
        or a list of these.
    :param vocabulary: A `Vocabulary`, or a file that one saved. By default it is built from the games.
    :param max_steps: The game truncates here.
    :param max_commands: The action space has one place more, which is always empty and costs a turn.
    :param command_length: The most tokens in a command.
    :param text_length: The most tokens in the text.
    :param goal_length: The most tokens in the objective.
    :param render_mode: "ansi", "human" or "rgb_array".
    :param valid_files: Games held out for validation. They and their copies are left out of training.
    :param test_files: Games held out for the test, likewise.
    :param split: Which games to play. With `files` alone those play whatever is asked, and `split` is "train".
    :param games: Play at most this many of them.
    :param backend: "auto" plays natively each game that the native engine knows, and "native" refuses the others.
    """

    file_arguments = ("files", "valid_files", "test_files")  # they say only where the games are

    @checked
    def __init__(
        self,
        files: GivenFiles | None = None,
        vocabulary: Vocabulary | FilePath | None = None,
        max_steps: Count = 100,
        max_commands: Annotated[int, Between(1, LARGEST.max_commands)] | None = None,
        command_length: Annotated[int, Between(1, LARGEST.command_length)] | None = None,
        text_length: TextLength | None = None,
        goal_length: TextLength | None = None,
        render_mode: str | None = None,
        *,
        valid_files: GivenFiles | None = None,
        test_files: GivenFiles | None = None,
        split: Split = "train",
        games: Count | None = None,
        backend: Literal["auto", "native", "textworld"] = "auto",
    ) -> None:
        valid, test = _held_out(valid_files, "valid"), _held_out(test_files, "test")
        splits = _splits(read_games(files, elsewhere=valid + test), valid, test)
        if split not in splits and len(splits) > 1:
            raise UsageError(f"No games are held out for split={split!r}: give {split}_files, or another split.")
        self.split = split if split in splits else "train"
        self._pool = _Pool(splits[self.split][:games])
        unknown = [game for game in self._pool.games if game.why_not_native]
        if unknown and backend == "native":
            raise UsageError(
                f"{unknown[0].path} {unknown[0].why_not_native}, so only the interpreter can play it: "
                "leave it out, or give backend='auto'."
            )
        if unknown and backend == "auto":
            _say_why_slow(unknown[0], len(unknown))
        if backend == "textworld" and (pddl := next((game for game in self._pool.games if game.is_pddl), None)):
            raise UsageError(f"{pddl.path} plays on the native engine only: leave it out, or give backend='auto'.")
        self.has_oracle = not unknown
        self._wanted_backend = backend
        every_game = sum(splits.values(), ())
        if vocabulary is None:
            vocabulary = vocabulary_for(every_game)
        elif not isinstance(vocabulary, Vocabulary):
            vocabulary = Vocabulary.load(vocabulary)
        self._ample = _ample_sizes(every_game)
        named = (max_commands, command_length, text_length, goal_length)
        sizes = Sizes(*(size or ample for size, ample in zip(named, self._ample, strict=True)))
        super().__init__(vocabulary, sizes, len(self._pool.games), max_steps, render_mode)
        self._prepare(0)

    @property
    def files(self) -> list[Path]:
        """The file of each game that is played."""
        return [game.path for game in self._pool.games]

    def load_game(self, game: int) -> Game | None:
        return self._pool.games[game].native

    def open_other_engine(self, game: int) -> OtherEngine:
        path = self._pool.games[game].path
        if self._pool.games[game].is_pddl:
            return PddlPlay(path, self.game_digest(game))
        data = read_json(path)
        try:
            return Interpreter(path if path.suffix == ".z8" else compiled(data), data)
        except OSError:
            raise
        except Exception as error:  # TextWorld's errors have no common base
            raise UsageError(f"TextWorld cannot open {path} ({str(error)[:500]}): leave it out.") from error

    def title(self, game: int) -> str:
        return str(self._pool.games[game].path)

    def game_digest(self, game: int) -> str:
        return self._pool.games[game].digest

    def ample_sizes(self) -> Sizes:
        return self._ample

    def _choose_game(self, game: int) -> None:
        self._prepare(game)
        super()._choose_game(game)

    def _prepare(self, game: int) -> None:
        file = self._pool.games[game]
        self.objective, self.max_score = file.objective, file.max_score
        self.backend = "textworld" if file.why_not_native or self._wanted_backend == "textworld" else "native"


class _Pool:
    """The games in play. Copies share them, and a pickle holds only their paths and digests."""

    def __init__(self, games: Games) -> None:
        self.games = games

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _read_again, self._names

    @cached_property
    def _names(self) -> tuple[list[str], list[str]]:
        return [str(game.path) for game in self.games], [game.digest for game in self.games]


def _read_again(paths: list[str], digests: list[str]) -> _Pool:
    games = read_games(paths)
    for game, digest in zip(games, digests, strict=True):
        if game.digest != digest:
            raise UsageError(f"{game.path} has changed since the env was pickled: put back the game that was there.")
    return _Pool(games)


def _held_out(files: Files | None, split: str) -> Games:
    return () if files is None else read_games(files, f"{split}_files")


def _splits(given: Games, valid: Games, test: Games) -> dict[str, Games]:
    validated = {game.digest: game.path for game in valid}
    for game in test:
        if twin := validated.get(game.digest):
            named = f"{twin} is" if twin == game.path else f"{twin} and {game.path} are the same game, which is"
            raise UsageError(f"{named} in both valid_files and test_files: keep it in one.")
    taken = validated.keys() | {game.digest for game in test}
    training = tuple(game for game in given if game.digest not in taken)
    if not training:
        raise UsageError("Every game of files is held out: leave some for training.")
    return {split: games for split, games in (("train", training), ("valid", valid), ("test", test)) if games}


@lru_cache(maxsize=16)
def _ample_sizes(games: Games) -> Sizes:
    return ample_for_all(game.sizes for game in games)


@lru_cache(maxsize=64)  # once, not for each env of a batch
def _say_why_slow(game: GameFile, count: int) -> None:
    others = f" So do {count - 1} more of the games." if count > 1 else ""
    message = f"{game.path} {game.why_not_native}, and plays in TextWorld's slow interpreter.{others}"
    logging.getLogger(__name__).warning(message)

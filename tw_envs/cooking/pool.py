"""The numbered cooking games of one setting and split, made when they are first needed and kept on disk."""

import gzip
import json
import zlib
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock
from tqdm import tqdm

from ..common.checks import UsageError
from ..common.files import write_atomically
from ..engines.textworld.cache import cache_folder
from ..engines.tw_make.game import INVENTORY, Game, UnknownGame
from ..engines.tw_make.interpreter import compiled
from ..engines.tw_make.loading import Json, load_game
from .generator import Skills, generate

MOST_GAMES = 1_000_000
_FIRST_SEEDS = {"train": 0, "valid": 10**9, "test": 2 * 10**9}
_MOST_SEEDS = 200  # that are tried for one game
_FEW, _MANY = 20, 10_000  # after a few games one by one, the rest of a pool of up to many is made at once
_DAMAGE: tuple[type[Exception], ...] = (FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error)
_DAMAGE += (ValueError, LookupError, TypeError, AttributeError, RecursionError, UnknownGame)

_made: Counter["Pool"] = Counter()  # by this process


@dataclass(frozen=True)
class Pool:
    skills: Skills
    split: str
    size: int

    def json(self, game: int) -> Json:
        """What `tw-make` would write beside the compiled game. Its `metadata` has the `seed`."""
        return self._fetch(game)[0]

    def game(self, game: int) -> Game:
        """The same for the native engine."""
        return self._fetch(game)[1]

    def make_all(self) -> None:
        """Make the games that the cache lacks, behind a progress bar. Processes take turns, and share the result."""
        self._file(0).parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self._file(0).with_name("making.lock")):
            missing = [game for game in range(self.size) if not self._file(game).exists()]
            for game in tqdm(missing, f"Making {self.split} games, once", unit="game", leave=False, delay=1):
                self._make(game)

    def story(self, game: int) -> Path:
        """The compiled game."""
        return compiled(self.json(game))

    def _fetch(self, game: int) -> tuple[Json, Game]:
        """A file of the cache that is damaged, or holds another game, is made anew."""
        with suppress(*_DAMAGE):
            data = json.loads(gzip.decompress(self._file(game).read_bytes()))
            seed, settings = data["metadata"]["seed"], data["metadata"]["settings"]
            wanted = {**self.skills._asdict(), "split": self.split}
            if seed in self._seeds(game) and wanted.items() <= settings.items():
                return data, load_game(data)
        _made[self] += 1
        if _made[self] == _FEW and self.size <= _MANY:
            self.make_all()
        return self._make(game)

    def _seeds(self, game: int) -> range:
        first = _FIRST_SEEDS[self.split] + game
        return range(first, first + _MOST_SEEDS * MOST_GAMES, MOST_GAMES)

    def _file(self, game: int) -> Path:
        folder = cache_folder().with_name(f"cooking-v1-{_textworld_version()}")
        return folder / self.skills.name / self.split / f"{game}.json.gz"

    def _make(self, game: int) -> tuple[Json, Game]:
        for seed in self._seeds(game):
            try:
                made = generate(self.skills, self.split, seed)
            except ValueError:  # it drew a food that cannot be prepared as the settings ask
                continue
            made.metadata["seed"] = seed
            content = json.dumps(made.serialize()).encode()
            data: Json = json.loads(content)
            if _can_be_won(loaded := load_game(data)):
                self._file(game).parent.mkdir(parents=True, exist_ok=True)
                write_atomically(self._file(game), gzip.compress(content, 3))
                return data, loaded
        raise UsageError(f"TextWorld makes no {self.split} game with {self.skills}: ask for a shorter recipe.")


def _can_be_won(game: Game) -> bool:
    """TextWorld admits no more drops than there are slots, so hands that start twice full never get room."""
    return len(game.contents[INVENTORY]) < 2 * game.capacity


@cache
def _textworld_version() -> str:
    return version("textworld")

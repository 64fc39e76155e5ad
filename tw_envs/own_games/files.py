"""Finds the user's game files, and checks them before either engine can choke on one."""

import glob
import json
import os
import sys
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ..common.checks import UsageError, refusal
from ..engines.textworld.cache import is_sound
from ..engines.tw_make.game import Edition, UnknownGame
from ..engines.tw_make.loading import Json, load_game, max_score_of, objective_of
from ..engines.tw_make.story_file import StoryFile
from .wording import own_words, released_words

Files = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
KINDS_OF_FILES = "a folder, a .z8 file, a pattern, or a list of these"


class GameFile(NamedTuple):
    """What is kept of a game that has passed the checks."""

    objective: str
    max_score: float
    why_not_native: str | None  # continues a sentence that starts with the file's name
    edition: Edition | None
    released_words: tuple[str, ...]
    own_words: tuple[str, ...]


def find_games(files: Files | None, argument: str = "files") -> list[Path]:
    """Each entry is a `.z8` file, a folder of them, or a pattern."""
    if not files:
        raise UsageError(
            f"TW/Game-v0 plays your own games: give {argument}='games/', a .z8 file, a pattern, or a list."
        )
    games: list[Path] = []
    for entry in files if isinstance(files, Iterable) and not isinstance(files, str) else [files]:
        if not isinstance(entry, str | os.PathLike):
            raise refusal(argument, files, f"give {KINDS_OF_FILES}")
        path = Path(entry).expanduser()
        if path.is_file():
            found = [path]
        else:
            matches = path.iterdir() if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))
            # An archive from macOS has a `._game.z8` of metadata beside each game.
            found = sorted(match for match in matches if match.suffix == ".z8" and not match.name.startswith("._"))
        if not found:
            raise FileNotFoundError(
                f"{os.fspath(entry)!r} has no .z8 game: make one with `tw-make ... --output game.z8`."
            )
        games += found
    return list(dict.fromkeys(game.absolute() for game in games))


def inspect_game(story: Path) -> GameFile:
    """Checks the story and the `.json` beside it, again whenever either has changed."""
    if story.suffix != ".z8" or not story.is_file():
        raise _unsound(story)
    beside = story.with_suffix(".json")
    if not beside.is_file():
        raise FileNotFoundError(f"{beside} is missing: keep the .json that tw-make wrote beside {story.name}.")
    return _inspect(story, *[(stat.st_size, stat.st_ctime_ns) for stat in (story.stat(), beside.stat())])


def read_json(story: Path) -> Json:
    data: Json = json.loads(story.with_suffix(".json").read_bytes())
    return data


def mismatch(story: Path, evidence: str) -> UsageError:
    return UsageError(
        f"{story.with_suffix('.json')} describes another game than {story} ({evidence}): "
        "put the two files that tw-make wrote together side by side."
    )


@lru_cache(maxsize=2**16)  # each env of a batch asks again
def _inspect(story: Path, *stamps: object) -> GameFile:
    if not is_sound(story):
        raise _unsound(story)
    compiled = StoryFile(story.read_bytes())
    try:
        data = read_json(story)
        missing, edition = compiled.missing_text(data), compiled.edition()
        words = (tuple(map(sys.intern, each)) for each in (released_words(data), own_words(data)))
        game = GameFile(objective_of(data), max_score_of(data), _why_not_native(data, edition), edition, *words)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        beside = story.with_suffix(".json")
        raise UsageError(f"{beside} is damaged, or does not describe a TextWorld game ({error!r}).") from error
    if missing:
        raise mismatch(story, f"which never says {missing!r}")
    return game


def _why_not_native(data: Json, edition: Edition | None) -> str | None:
    try:
        load_game(data, edition)
    except UnknownGame as reason:
        return str(reason)
    return None


def _unsound(story: Path) -> UsageError:
    return UsageError(f"{story} is cut short, or is no .z8 game: copy it again, or make it anew with tw-make.")

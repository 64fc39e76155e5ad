"""Reads each of the user's games once, and checks it before either engine can choke on it."""

import json
import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tqdm import tqdm

from ..common.checks import UsageError
from ..core.choice_env import Sizes
from ..engines.pddl.loading import read_file
from ..engines.pddl.survey import survey
from ..engines.tw_make import source_file
from ..engines.tw_make.game import Edition, Game, UnknownGame
from ..engines.tw_make.loading import Json, digest_of, load_game, max_score_of, objective_of
from ..engines.tw_make.story_file import GlulxStory, Story, ZStory
from .files import LISTED_SUFFIXES, PDDL, SUFFIXES, Files, find_files, say_left_out, suffix_of
from .sizes import LARGEST, sizes_for
from .wording import own_words, written_words

_STORIES: dict[str, type[Story]] = {".z8": ZStory, ".ulx": GlulxStory}
_MOST_BYTES, _MOST_ENTITIES = 32 * 2**20, 4_000
_PARTS_OF_A_GAME = {"world", "quests", "infos", "KB"}

Stamp = tuple[int, ...]  # changes whenever a game's files do


@dataclass(frozen=True, eq=False)
class GameFile:
    """A game that has passed the checks."""

    path: Path
    digest: str
    objective: str  # that of a `.tw-pddl` game is known only in play
    max_score: float
    native: Game | None
    why_not_native: str | None  # continues a sentence that starts with the file's name
    sizes: Sizes
    written_words: tuple[str, ...]
    printed_words: tuple[str, ...]

    @property
    def is_pddl(self) -> bool:
        return not (self.native or self.why_not_native)


class _NoGameError(UsageError):
    """A sound `.json` that holds something else."""


def read_games(
    files: Files | None, argument: str = "files", elsewhere: Iterable[GameFile] = ()
) -> tuple[GameFile, ...]:
    """A file is read again only when it has changed."""
    found = find_files(files, argument, [str(game.path) for game in elsewhere])
    games, others = _read_all(tuple((path, is_named, _stamp(path)) for path, is_named in found.items()))
    if not games:
        raise _no_game(Path(others[0]))
    say_left_out(others, "it describes no TextWorld game")
    return games


def read_json(path: Path) -> Json:
    """The `.json` of a game, given any of its files."""
    data: Json = json.loads(_content(_json_of(path)))
    return data


@lru_cache(maxsize=16)  # each env of a batch asks again
def _read_all(stamped: tuple[tuple[str, bool, Stamp], ...]) -> tuple[tuple[GameFile, ...], list[str]]:
    games, others = [], []
    for path, is_named, stamp in tqdm(stamped, "Reading games", unit="game", leave=False, delay=1):
        try:
            games.append(_read(Path(path), stamp))
        except _NoGameError:
            if is_named or suffix_of(path) != ".json":
                raise
            others.append(path)
    return tuple(games), others


def _stamp(path: str) -> Stamp:
    stem, suffix = os.path.splitext(path)
    if suffix.lower() not in SUFFIXES:
        raise UsageError(f"{path} is no game that can be played: give a {LISTED_SUFFIXES} file that TextWorld made.")
    own = os.stat(path)
    try:
        beside = os.stat(f"{stem}.json") if suffix.lower() in _STORIES else own
    except FileNotFoundError:
        _story(Path(path))  # a foreign file is called so first
        raise FileNotFoundError(f"{stem}.json is missing: keep the .json that TextWorld wrote beside {path}.") from None
    return own.st_size, own.st_ctime_ns, beside.st_size, beside.st_ctime_ns


@lru_cache(maxsize=2**14)
def _read(path: Path, stamp: Stamp) -> GameFile:
    if path.suffix.lower() == PDDL:
        content, digest = read_file(path)
        needs = survey(path, content)
        sizes = Sizes(needs.max_commands, needs.command_length, needs.text_length, needs.goal_length)
        return GameFile(path, digest, "", 1, None, None, sizes, (), tuple(map(sys.intern, needs.words | needs.names)))
    return _read_tw_make(path)


def _read_tw_make(path: Path) -> GameFile:
    story, beside = _story(path), _json_of(path)
    try:
        data = read_json(path)
        if not isinstance(data, dict) or len(_PARTS_OF_A_GAME & data.keys()) < 2:
            raise _no_game(beside)
        if len(data["infos"]) > _MOST_ENTITIES:
            raise UsageError(f"{beside} is too large: it has {len(data['infos'])} things, of {_MOST_ENTITIES} at most.")
        native, why_not = _native(data, story.edition() if story else Edition.CURRENT)
        if story and (difference := story.difference(data, has_known_rules=bool(native))):
            raise UsageError(
                f"{beside} describes another game than {path} ({difference}): "
                "put the two files that TextWorld wrote together side by side, or name the .json alone to play that."
            )
        if native and isinstance(story, ZStory) and (edit := _edit_in_source(path.with_suffix(".ni"), data)):
            native, why_not = None, f"has an Inform source and a .json that disagree on {edit!r}"
        sizes = sizes_for(data, native)
        for name, size, largest in zip(Sizes._fields, sizes, LARGEST, strict=True):
            if size > largest and (native or name != "max_commands"):
                raise UsageError(f"{beside} is too large: it needs {name}={size}, of {largest} at most.")
        words = (tuple(map(sys.intern, each)) for each in (written_words(data), own_words(data)))
        return GameFile(path, digest_of(data), objective_of(data), max_score_of(data), native, why_not, sizes, *words)
    except UsageError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        problem = f"{type(error).__name__}: {str(error)[:200]}"
        raise UsageError(f"{beside} is damaged or cut short ({problem}): copy it again, or make it anew.") from error


def _story(path: Path) -> Story | None:
    if path.suffix.lower() not in _STORIES:
        return None
    story = _STORIES[path.suffix.lower()](_content(path))
    if not story.is_whole():
        raise UsageError(f"{path} is cut short, or is no {path.suffix} game: copy it again, or make it anew.")
    return story


def _native(data: Json, edition: Edition | None) -> tuple[Game | None, str | None]:
    try:
        return load_game(data, edition), None
    except UnknownGame as reason:
        return None, str(reason)


def _edit_in_source(source: Path, data: Json) -> str | None:
    if not source.is_file():
        return None
    return source_file.difference("\n".join(_content(source).decode(errors="replace").splitlines()), data)


def _json_of(path: Path) -> Path:
    return path.with_suffix(".json") if path.suffix.lower() in _STORIES else path


def _content(path: Path) -> bytes:
    if not path.is_file():
        raise UsageError(f"{path} is no ordinary file: leave it out.")
    if (size := path.stat().st_size) > _MOST_BYTES:
        raise UsageError(f"{path} is too large for a game: it has {size:,} bytes, of {_MOST_BYTES:,} at most.")
    return path.read_bytes()


def _no_game(path: Path) -> UsageError:
    return _NoGameError(f"{path} is damaged, or describes no TextWorld game: give the .json that TextWorld wrote.")

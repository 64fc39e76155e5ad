"""Finds the user's game files."""

import glob
import os
import re
import warnings
from collections.abc import Collection, Iterable
from itertools import compress, islice
from pathlib import Path

from ..common.checks import GameWarning, UsageError, refusal

Files = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
KINDS_OF_FILES = "a folder, a game file, a pattern, or a list of these"
PDDL = ".tw-pddl"
SUFFIXES, LISTED_SUFFIXES = (".z8", ".ulx", ".json", PDDL), ".z8, .ulx, .json or .tw-pddl"
_RANKS = {".z8": 0, ".ulx": 1, ".json": 2}  # of one name's files, the first stands for the game
_RECORDS = (f"{os.sep}traj_data.json", f"{os.sep}receps.json")  # which ALFWorld keeps beside each game
_OTHER_GAMES = re.compile(r"\.(z[1-7]|[zg]?blorb|blb|zip|gz|xz|tgz|tar)$", re.IGNORECASE)


def find_files(files: Files | None, argument: str = "files", elsewhere: Collection[str] = ()) -> dict[str, bool]:
    """The absolute path of each file that may be a game, and whether it was named itself.

    A warning names the likely games that are passed over, unless they are among the paths played `elsewhere`.
    """
    if not files:
        raise UsageError(f"TW/Game-v0 plays your own games: give {argument}='games/', or {KINDS_OF_FILES}.")
    found: dict[str, bool] = {}
    passed_over: list[str] = []
    for entry in files if isinstance(files, Iterable) and not isinstance(files, str | bytes) else [files]:
        if not isinstance(entry, str | os.PathLike) or not os.fspath(entry):
            raise refusal(argument, files, f"give {KINDS_OF_FILES}")
        path = os.path.expanduser(entry)
        if os.path.isfile(path):
            found[os.path.abspath(path)] = True
            continue
        matches = [path] if os.path.isdir(path) else sorted(glob.glob(path, recursive=True))
        paths = _files_among(list(map(os.path.abspath, matches)), passed_over)
        if not (games := list(filter(_may_be_a_game, paths))):
            raise FileNotFoundError(
                f"{os.fspath(entry)!r} has no {LISTED_SUFFIXES} game: make one with `tw-make ... --output game.z8`."
            )
        found |= {game: found.get(game, False) for game in games}
        say_left_out([each for each in paths if _OTHER_GAMES.search(each)], f"a game is a {LISTED_SUFFIXES} file")
    played = {os.path.splitext(path)[0] for path in (*found, *elsewhere)} if passed_over else set()
    unplayed = (
        path for folder in passed_over for path in _sample_of(folder) if os.path.splitext(path)[0] not in played
    )
    say_left_out(list(filter(_is_plainly_a_game, unplayed)), "it is in a folder beside other games, so name that too")
    return _one_for_each_game(found)


def say_left_out(paths: list[str], reason: str) -> None:
    if paths:
        others = " So are others like it." if paths[1:] else ""
        warnings.warn(f"{paths[0]} is left out: {reason}.{others}", GameWarning, stacklevel=2)


def suffix_of(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _may_be_a_game(path: str) -> bool:
    return path.lower().endswith(SUFFIXES) and not path.endswith(_RECORDS)


def _files_among(paths: list[str], passed_over: list[str]) -> list[str]:
    """Folders stand for what is in them, unless games lie beside them: then they often hold the test's games."""
    are_folders = list(map(os.path.isdir, paths))
    files = [path for path, is_folder in zip(paths, are_folders, strict=True) if not is_folder]
    folders = [path for path in compress(paths, are_folders) if not _leads_back(path)]
    if any(map(_is_plainly_a_game, files)):
        passed_over += folders
        return files
    return files + [path for folder in folders for path in _files_among(_listing(folder), passed_over)]


def _listing(folder: str) -> list[str]:
    """Without hidden files: an archive from macOS has a `._game.z8` of metadata beside each game."""
    return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if not name.startswith(".")]


def _sample_of(folder: str) -> list[str]:
    """The files of its first few folders. It may be as large as a whole home."""
    tree = islice(os.walk(folder), 100)
    return [os.path.join(root, name) for root, _, names in tree for name in sorted(names) if not name.startswith(".")]


def _leads_back(folder: str) -> bool:
    """Whether it is a link to a folder that it lies in."""
    return os.path.islink(folder) and any(os.path.samefile(folder, parent) for parent in Path(folder).parents)


def _is_plainly_a_game(path: str) -> bool:
    """Without reading all of it. A `.json` may as well hold settings or a vocabulary."""
    if suffix_of(path) != ".json" or path.endswith(_RECORDS) or not os.path.isfile(path):
        return _may_be_a_game(path)
    with open(path, "rb") as file:
        return re.search(rb'"(world|KB)"\s*:', file.read(256)) is not None


def _one_for_each_game(found: dict[str, bool]) -> dict[str, bool]:
    """`game.z8`, `game.ulx` and `game.json` are one game."""
    by_stem: dict[str, list[str]] = {}
    for path in found:
        stem, suffix = os.path.splitext(path)
        by_stem.setdefault(stem if suffix.lower() in _RANKS else path, []).append(path)
    firsts = (min(paths, key=lambda path: _RANKS.get(suffix_of(path), 0)) for paths in by_stem.values())
    return {path: found[path] for path in firsts}

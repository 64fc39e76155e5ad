"""Finds the user's game files."""

import glob
import os
import re
import warnings
from collections.abc import Iterable

from ..common.checks import GameWarning, UsageError, refusal

Files = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
KINDS_OF_FILES = "a folder, a game file, a pattern, or a list of these"
PDDL = ".tw-pddl"
SUFFIXES, LISTED_SUFFIXES = (".z8", ".ulx", ".json", PDDL), ".z8, .ulx, .json or .tw-pddl"
_RANKS = {".z8": 0, ".ulx": 1, ".json": 2}  # of one name's files, the first stands for the game
_RECORDS = (f"{os.sep}traj_data.json", f"{os.sep}receps.json")  # which ALFWorld keeps beside each game
_OTHER_GAMES = re.compile(r"\.(z[1-7]|[zg]?blorb|blb|zip|gz|xz|tgz|tar)$", re.IGNORECASE)


def find_files(files: Files | None, argument: str = "files") -> dict[str, bool]:
    """The absolute path of each file that may be a game, and whether it was named itself."""
    if not files:
        raise UsageError(f"TW/Game-v0 plays your own games: give {argument}='games/', or {KINDS_OF_FILES}.")
    found: dict[str, bool] = {}
    for entry in files if isinstance(files, Iterable) and not isinstance(files, str | bytes) else [files]:
        if not isinstance(entry, str | os.PathLike) or not os.fspath(entry):
            raise refusal(argument, files, f"give {KINDS_OF_FILES}")
        path = os.path.expanduser(entry)
        if os.path.isfile(path):
            found[os.path.abspath(path)] = True
            continue
        matches = [path] if os.path.isdir(path) else sorted(glob.glob(path, recursive=True))
        paths = [each for match in matches for each in (_in_folder(match) if os.path.isdir(match) else [match])]
        if not (games := [os.path.abspath(each) for each in paths if _may_be_a_game(each)]):
            raise FileNotFoundError(
                f"{os.fspath(entry)!r} has no {LISTED_SUFFIXES} game: make one with `tw-make ... --output game.z8`."
            )
        found |= {game: found.get(game, False) for game in games}
        say_left_out([each for each in paths if _OTHER_GAMES.search(each)], f"a game is a {LISTED_SUFFIXES} file")
    return _one_for_each_game(found)


def say_left_out(paths: list[str], reason: str) -> None:
    if paths:
        others = f" and {len(paths) - 1} more are" if paths[1:] else " is"
        warnings.warn(f"{paths[0]}{others} left out: {reason}.", GameWarning, stacklevel=2)


def suffix_of(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _may_be_a_game(path: str) -> bool:
    return path.lower().endswith(SUFFIXES) and not path.endswith(_RECORDS)


def _in_folder(folder: str) -> list[str]:
    """A folder with no game of its own stands for the folders inside it."""
    with os.scandir(folder) as listing:  # an archive from macOS has a hidden `._game.z8` beside each game
        entries = sorted((each for each in listing if not each.name.startswith(".")), key=lambda each: each.name)
    own = [each.path for each in entries if not each.is_dir()]
    folders = (each for each in entries if each.is_dir() and not _leads_back(each))
    inside = [path for each in folders for path in _in_folder(each.path)]
    if not any(map(_is_plainly_a_game, own)):
        return own + inside
    # These are often the games that are held out, so they must not slip into training.
    pattern = os.path.join(folder, "**", "*.*")
    say_left_out(list(filter(_is_plainly_a_game, inside)), f"{folder} has games of its own; {pattern} takes them all")
    return own


def _leads_back(folder: os.DirEntry[str]) -> bool:
    if not folder.is_symlink():
        return False
    target, parts = os.path.realpath(folder), os.path.abspath(folder).split(os.sep)
    return any(os.path.realpath(os.sep.join(parts[:end]) or os.sep) == target for end in range(1, len(parts)))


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

"""Finds the user's game files, and checks them before the interpreter can choke on one."""

import glob
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..engines.textworld.cache import is_sound

Files = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def find_games(files: Files | None) -> list[Path]:
    """Each entry is a `.z8` file, a folder of them, or a pattern."""
    if not files:
        raise ValueError("TW/Game-v0 plays your own games: give files='games/', a .z8 file, a pattern, or a list.")
    games: list[Path] = []
    for entry in [files] if isinstance(files, str | os.PathLike) else files:
        path = Path(entry).expanduser()
        if path.is_file():
            found = [path]
        else:
            matches = path.iterdir() if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))
            found = sorted(match for match in matches if match.suffix == ".z8")
        if not found:
            raise FileNotFoundError(
                f"{os.fspath(entry)!r} has no .z8 game: make one with `tw-make ... --output game.z8`."
            )
        games += found
    return list(dict.fromkeys(game.absolute() for game in games))


def read_description(game: Path) -> dict[str, Any]:
    """The `.json` that tw-make writes beside a game."""
    if game.suffix != ".z8" or not is_sound(game):
        raise ValueError(f"{game} is cut short, or is no .z8 game: copy it again, or make it anew with tw-make.")
    beside = game.with_suffix(".json")
    if not beside.is_file():
        raise FileNotFoundError(f"{beside} is missing: keep the .json that tw-make wrote beside {game.name}.")
    try:
        description = json.loads(beside.read_bytes())
        return {"infos": dict(description["infos"]), "objective": description["objective"]}
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{beside} is damaged, or does not describe a TextWorld game ({error!r}).") from error

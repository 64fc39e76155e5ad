"""Compiled games on disk, safe with several processes and after a crash."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from .interpreter import TEXTWORLD_LOCK


def cache_folder() -> Path:
    return Path(os.environ.get("TW_ENVS_CACHE") or user_cache_path("tw-envs")).expanduser() / "games-v1"


def compiled_game(identity: str, compile_to: Callable[[Path], None]) -> Path:
    """The game file for `identity`, compiled now unless a sound one is there.

    Whatever else `compile_to` writes beside the file, under the same stem, is kept if it is JSON.
    """
    key = hashlib.sha256(f"{version('textworld')} {identity}".encode()).hexdigest()[:32]
    game = cache_folder() / f"{key}.z8"
    if is_sound(game):
        return game
    game.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(game.with_suffix(".lock")):
        if not is_sound(game):
            with tempfile.TemporaryDirectory(dir=game.parent) as private:
                draft = Path(private) / game.name
                with TEXTWORLD_LOCK:
                    compile_to(draft)
                for file in (*draft.parent.glob("*.json"), draft):
                    file.replace(game.parent / file.name)
    return game


def is_sound(game: Path) -> bool:
    """Check the length and checksum in the Z-machine header: the interpreter exits on a cut-off file."""
    if not game.is_file():
        return False
    story = game.read_bytes()
    length, checksum = 8 * int.from_bytes(story[0x1A:0x1C]), int.from_bytes(story[0x1C:0x1E])
    return story[:1] == b"\x08" and 0x40 < length <= len(story) and sum(story[0x40:length]) % 0x10000 == checksum

"""A player's finished games as JSON Lines: a first line that says what was played, and then a line for each game."""

import json
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..common.checks import UsageError, plain
from ..common.files import write_atomically
from ..core.base_env import Info
from ..registry import default_arguments

FORMAT = 1
_GAME_KEYS = {"game", "is_success", "steps", "return", "not_understood", "messages"}


def as_stored(record: Info) -> Info:
    """What a record is once it has been written and read."""
    return dict(json.loads(_line(record)))


def _line(record: Info) -> bytes:
    return json.dumps(plain(record), default=str).encode() + b"\n"


class TranscriptFile(ExitStack):
    """Open for adding games. A file of another player or other games is refused, and left as it is."""

    def __init__(self, path: Path, about: Info) -> None:
        super().__init__()
        self._path, about = path, as_stored({"format": FORMAT, **about})
        path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as opened:
            try:
                opened.enter_context(FileLock(path.with_name(f".{path.name}.lock"), timeout=0))
            except Timeout:
                raise UsageError(f"Another process is writing {path}: wait for it, or name another file.") from None
            if not (path.exists() and path.read_bytes().strip()):
                write_atomically(path, _line(about))
            self.games = self._read(about)
            self._file = opened.enter_context(path.open("ab"))
            self.push(opened.pop_all())

    def add(self, record: Info) -> None:
        self._file.write(_line(record))
        self._file.flush()
        os.fsync(self._file.fileno())

    def _read(self, about: Info) -> dict[int, Info]:
        content = self._path.read_bytes()
        first, *lines = content.split(b"\n")
        self._check(_parsed(first), about)
        # A kill or a full disk can cut the last line short, and that game is then played again.
        torn = lines.pop() if lines and _parsed(lines[-1]) is None else b""
        games = {}
        for number, line in enumerate(lines, 2):
            if line.strip():
                record = _parsed(line)
                if record is None or not record.keys() >= _GAME_KEYS or not isinstance(record["game"], int):
                    raise UsageError(f"Line {number} of {self._path} is damaged: delete it to play that game again.")
                games[record["game"]] = record
        if not content.endswith(b"\n"):
            write_atomically(self._path, content.removesuffix(torn).rstrip() + b"\n")
        return games

    def _check(self, stored: Info | None, about: Info) -> None:
        if stored is None or not isinstance(stored.get("arguments"), dict) or "player" not in stored:
            raise UsageError(f"{self._path} holds no transcripts in UTF-8: name another file.")
        if stored.get("format") != FORMAT:
            raise UsageError(f"{self._path} has format {stored.get('format')!r}: open it with a newer tw-envs.")
        defaults = as_stored(default_arguments(about["id"]))
        # Game i is the same in a pool of any size, so a file can be given more games.
        then, now = (defaults | each["arguments"] | each | {"arguments": 0, "games": 0} for each in (stored, about))
        for key in {**about, **now, **then}:
            if then.get(key) != now.get(key):
                raise UsageError(
                    f"{self._path} was played with {key}={then.get(key)!r}, not {now.get(key)!r}: name another file."
                )


def _parsed(line: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line.decode("utf-8-sig"))
    except ValueError:
        return None
    return record if isinstance(record, dict) else None

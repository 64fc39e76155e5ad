"""Where the shipped data lies, and how records are written."""

import csv
import io
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

from PIL import Image

from tw_envs.common.checks import UsageError
from tw_envs.common.files import drafting, write_atomically

DATA = Path(str(resources.files("tw_agents.data")))


def write_json(path: Path, record: Mapping[str, object]) -> None:
    """One line for each top-level key: easy to read and to diff, without a line for every number."""
    lines = ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
    write_atomically(path, f"{{\n{lines}\n}}\n".encode())


def write_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """A name that begins like a formula gets a leading `'`, or a spreadsheet would run it."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows({key: as_text(cell) for key, cell in row.items()} for row in rows)
    write_atomically(path, text.getvalue().encode())


def save_gif(pictures: Sequence[Any], path: Path, seconds_per_step: float) -> None:
    first, *rest = map(Image.fromarray, pictures)
    durations = [1000 * seconds_per_step] * len(rest) + [2500]
    with drafting(path) as draft:
        first.save(draft, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)


def check_writable(path: Path) -> None:
    """So that a mistyped path is refused before the work, and not after it."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder: name a file in it.")
    if not path.parent.is_dir():
        raise UsageError(f"{path} cannot be written, since there is no folder {path.parent}: make it first.")


def check_inside(folder: Path, paths: Iterable[Path]) -> None:
    """A folder that someone sent may hold links, and writing through one would change what lies elsewhere."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file: name a folder.")
    home = folder.resolve()
    for path in paths:
        if path.is_symlink() and not path.resolve().is_relative_to(home):
            raise UsageError(f"{path} is a link that leads out of {folder}: remove it, or put a copy in its place.")


def find_own_modules(home: Path) -> None:
    """Let `module:Class` and `module:Id` name the user's files in this folder."""
    if str(home) not in sys.path:
        sys.path.append(str(home))

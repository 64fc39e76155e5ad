"""Finds the official games in a user's ALFWorld data."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple, Self

from ..common.checks import FilePath, UsageError
from ..core.choice_env import Sizes
from ..engines.pddl.loading import read_file
from ..engines.pddl.survey import survey
from ..text.vocabulary import Vocabulary
from .tasks import TASKS

FOLDERS = ("train", "valid_train", "valid_seen", "valid_unseen")
HOW_TO_GET = "run `pip install alfworld` and `alfworld-download`, or point data= or $ALFWORLD_DATA at your copy"

_TASK_OF = {folder: task for task, folder in TASKS.items()}
_LEAST = Sizes(max_commands=143, command_length=8, text_length=384, goal_length=32)  # they hold the published games


class Entry(NamedTuple):
    path: str
    task: str


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The games of each folder, and the token spaces that hold them all."""

    root: Path
    games: Mapping[str, tuple[Entry, ...]]
    vocabulary: Vocabulary
    sizes: Sizes

    def of_folder(self, folder: str) -> tuple[Entry, ...]:
        if self.games[folder]:
            return self.games[folder]
        has_stand_in = folder == "train" and self.games["valid_train"]
        stand_in = ". With train_on='valid_train', that smaller set serves for training" if has_stand_in else ""
        raise UsageError(f"{self.root / folder} has no solvable <task>/<trial>/game.tw-pddl: {HOW_TO_GET}{stand_in}.")

    def pool(self, folder: str, task: str | None) -> tuple[Entry, ...]:
        return _pool(self, folder, task)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return catalogue_of, (self.root,)


def catalogue_of(data: FilePath | None) -> Catalogue:
    """It is read once, and again if a task's folder is added or removed."""
    given = Path(data or os.environ.get("ALFWORLD_DATA") or "~/.cache/alfworld").expanduser().absolute()
    for root in (given / "json_2.1.1", given):
        if changed := tuple((root / name).stat().st_mtime_ns for name in FOLDERS if (root / name).is_dir()):
            return _read(root, changed)
    if given.name in FOLDERS and given.is_dir():
        raise UsageError(f"{given} is one split of ALFWorld's data: give the folder above it, and choose with split=.")
    raise UsageError(f"{given} has no ALFWorld data, which is a folder json_2.1.1 of splits: {HOW_TO_GET}.")


@lru_cache(maxsize=64)
def _pool(catalogue: Catalogue, folder: str, task: str | None) -> tuple[Entry, ...]:
    pool = tuple(entry for entry in catalogue.of_folder(folder) if task in (None, entry.task))
    if not pool:
        raise UsageError(f"{catalogue.root / folder} has no game of task={task!r}: choose another.")
    return pool


@lru_cache(maxsize=8)
def _read(root: Path, changed: tuple[int, ...]) -> Catalogue:
    games: dict[str, list[Entry]] = {folder: [] for folder in FOLDERS}
    words: set[str] = set()
    names: set[str] = set()
    sizes = _LEAST
    for folder in FOLDERS:
        for path in sorted((root / folder).glob("*/*/game.tw-pddl"), key=_shuffled):
            # As in ALFWorld itself, the six types count, less the games that need slicing or cannot be solved.
            task = _TASK_OF.get(path.parts[-3].partition("-")[0])
            if task and "Sliced" not in path.parts[-3] and (data := read_file(path)[0]).get("solvable"):
                games[folder].append(Entry(str(path), task))
                needs = survey(path, data)
                words |= needs.words
                names |= needs.names
                sizes = Sizes(*map(max, sizes, needs[2:]))
    vocabulary = _vocabulary(words, names)
    return Catalogue(root, {folder: tuple(entries) for folder, entries in games.items()}, vocabulary, sizes)


def _vocabulary(words: set[str], names: set[str]) -> Vocabulary:
    """ALFWorld's own words come first, so that every copy of the published games gives the same vocabulary."""
    wording, nouns = (
        resources.files(__package__).joinpath(name).read_text("utf-8").split() for name in ("wording.txt", "nouns.txt")
    )
    nouns += sorted(name for name in names.difference(nouns) if not name.isdecimal())
    return Vocabulary([*wording, *map(str, range(1, 100)), *nouns, *sorted(words | names)], {"noun": nouns})


def _shuffled(path: Path) -> bytes:
    """One order for every copy of the data, in which the first few games are a fair sample."""
    return hashlib.sha256(os.fsencode("/".join(path.parts[-3:-1]))).digest()

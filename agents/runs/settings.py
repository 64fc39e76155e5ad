"""Everything that decides a run, as plain data."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, Literal

import numpy as np

import tw_envs
from tw_envs.common.checks import Between, Count, Described, UsageError, checked, refusal

WAYS_TO_PLAY = {"usual": None, "greedy": True, "sampled": False}  # as `deterministic`
COMPONENTS = ("wrappers", "callbacks", "auxiliary_losses")

Table = dict[str, Any]
Component = Table  # `class`, as "module:Class", and beside it the class's arguments

_A_TABLE = Described("a table of names and values")
_Table = Annotated[Table, _A_TABLE]
_Budget = Annotated[int, Between(1, 10**12)]


@checked
@dataclass(frozen=True)
class Settings:
    """Making one checks each value's type and range. The game and the learner check theirs when they are built."""

    env: str
    algorithm: str  # a key of `learners.LEARNERS`, or "module:Class"
    preset: str  # the preset that these settings began from
    steps: _Budget
    n_envs: Annotated[int, Between(1, 65_536)]
    seed: Annotated[int, Between(0, 2**31)] = 0
    episodes: Count | None = None  # stop at this many, if the steps have not run out first
    env_arguments: _Table = field(default_factory=dict)
    options: _Table = field(default_factory=dict)  # the learner's arguments
    shaping: Annotated[dict[str, float], Described("a table of weights")] | None = None  # those of ShapedReward
    answerer: _Table | None = None  # the arguments of Answerer
    start_from: Annotated[str, Described("a run's folder or name")] | None = None  # training begins with its weights
    validation: _Table = field(default_factory=dict)  # env arguments that differ on validation
    validations: Annotated[int, Between(1, 100_000)] = 10  # how many times during training
    # More sets to validate on, by name.
    curves: Annotated[dict[str, Table], Described("a table for each set, as in curves.hard.level=30")] = field(
        default_factory=dict
    )
    wrappers: Any = field(default_factory=list)  # each of these three becomes a list of components
    callbacks: Any = field(default_factory=list)
    auxiliary_losses: Any = field(default_factory=list)
    keep: Literal["last", "best"] = "last"  # the weights to play with; the best is chosen on validation

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            object.__setattr__(self, name, components(name, plain(value)) if name in COMPONENTS else plain(value))

    def digest(self) -> str:
        """Names this run in its files. Settings that JSON cannot hold are refused here."""
        return digest(asdict(self))

    def split_argument(self, split: str) -> dict[str, str]:
        """Nothing, for a game without splits."""
        return {"split": split} if "split" in tw_envs.default_arguments(self.env) else {}

    def validation_sets(self) -> dict[str, Table]:
        sets = {name: self.held_out_arguments() | each for name, each in {"valid": {}, **self.curves}.items()}
        return {name: _on_training_files("valid", each) | each for name, each in sets.items()}

    def differences(self, stored: Mapping[str, Any]) -> list[str]:
        """The settings that a stored record has other values for."""
        return [name for name, value in vars(Settings(**stored)).items() if getattr(self, name) != value]

    def is_like(self, other: "Settings") -> bool:
        """Whether both name the same game, learner and classes, and so import the same code."""
        return (self.env, _classes_in(asdict(self))) == (other.env, _classes_in(asdict(other)))

    def held_out_arguments(self) -> Table:
        """The game to score on. The training pool is not passed on, and the engines give the same games."""
        dropped = ("games", "split", "backend", *(["valid_files"] if "files" in self.validation else []))
        return {key: value for key, value in self.env_arguments.items() if key not in dropped} | self.validation

    def test_arguments(self) -> Table:
        """What an evaluation starts from: validation's game, but never its split or its size."""
        game = {key: value for key, value in self.held_out_arguments().items() if key != "games"}
        return game | self.split_argument("test")


def _classes_in(settings: Table) -> set[str]:
    return set(re.findall(r'"([\w.]+:[\w./-]+)"', json.dumps(settings)))


def _on_training_files(split: str, arguments: Table) -> Table:
    """A run on files that holds out another split, but not this one, is scored on its training games and says so."""
    holds_out = arguments.get("valid_files") or arguments.get("test_files")
    return {"split": "train"} if holds_out and not arguments.get(f"{split}_files") else {}


def components(name: str, given: object) -> list[Component]:
    """One or several of "module:Class" and `{class = "module:Class", weight = 0.1}`, all in the second form."""
    if given is None or given is False:
        return []
    found = []
    for each in given if isinstance(given, list | tuple) else [given]:
        table: Table = dict(each) if isinstance(each, Mapping) else {"class": each}
        if not (isinstance(table.get("class"), str) and re.fullmatch(r"\w[\w.]*:\w[\w.]*", table["class"].strip())):
            raise refusal(name, given, 'list each as "module:Class", or as { class = "module:Class", NAME = VALUE }')
        found.append(table | {"class": table["class"].strip()})
    return found


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Table:
    """`base` with `changes` laid over it, table by table. `wrappers.0.weight` changes one argument of a component."""
    result = dict(base)
    for key, value in changes.items():
        if key in COMPONENTS and _is_by_position(value) and key in result and not _is_by_position(result[key]):
            listed = {str(index): each for index, each in enumerate(components(key, result[key]))}
            if beyond := value.keys() - listed.keys():
                raise UsageError(f"{key}.{min(beyond)} is not valid: there are {len(listed)} {key}, counted from 0.")
            result[key] = list(merged(listed, value).values())
        elif key in COMPONENTS and not _is_by_position(value):
            result[key] = value
        else:
            both_tables = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
            result[key] = merged(result[key], value) if both_tables else value
    return result


def _is_by_position(value: object) -> bool:
    return isinstance(value, Mapping) and bool(value) and all(str(key).isdigit() for key in value)


def nested(path: str, value: object) -> Table:
    """`options.gamma` and its value, as tables within tables."""
    first, dot, rest = path.partition(".")
    return {first.strip(): nested(rest, value) if dot else value}


def plain(value: Any) -> Any:
    """As JSON would give it back, so that settings equal their stored copy."""
    if isinstance(value, Mapping):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, np.generic):
        return value.item()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def digest(table: Table) -> str:
    def refuse(value: object) -> None:
        raise UsageError(f"{value!r} cannot be stored with a run: give a number, a string, a list or module:Class.")

    return hashlib.sha256(json.dumps(table, sort_keys=True, default=refuse).encode()).hexdigest()[:16]

"""Everything that decides a run, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import tw_envs
from tw_envs.common.checks import whole_number

WAYS_TO_PLAY = {"usual": None, "greedy": True, "sampled": False}  # as `deterministic`


@dataclass(frozen=True)
class Settings:
    env: str
    algorithm: str  # a key of `learners.LEARNERS`, or "module:Class"
    preset: str  # the preset that these settings began from
    steps: int
    n_envs: int
    seed: int = 0
    episodes: int | None = None  # stop at this many, if the steps have not run out first
    env_arguments: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)  # the learner's arguments
    shaping: dict[str, float] | None = None  # the weights of ShapedReward
    answerer: dict[str, Any] | None = None  # the arguments of Answerer
    start_from: str | None = None  # a run whose weights training begins with
    validation: dict[str, Any] = field(default_factory=dict)  # env arguments that differ on validation
    validations: int = 10  # how many times during training
    curves: dict[str, dict[str, Any]] = field(default_factory=dict)  # more sets to validate on, by name

    def __post_init__(self) -> None:
        whole_number("steps", self.steps, 1)
        whole_number("n_envs", self.n_envs, 1, 65_536)
        whole_number("seed", self.seed, 0, 2**31)
        whole_number("validations", self.validations, 1)
        if self.episodes is not None:
            whole_number("episodes", self.episodes, 1)
        for name in ("env_arguments", "options", "shaping", "answerer", "validation", "curves"):
            value = getattr(self, name)
            if not isinstance(value, dict) and (value is not None or name not in ("shaping", "answerer")):
                raise ValueError(f"{name}={value!r} is not valid: give a table, as in {name}.NAME=VALUE.")
        tw_envs.env_maker(self.env, **self.env_arguments)()
        for arguments in self.validation_sets().values():
            tw_envs.env_maker(self.env, **arguments)()

    def split_argument(self, split: str) -> dict[str, str]:
        """Users' own games have no splits: they hold games out by naming other files."""
        return {"split": split} if "split" in tw_envs.default_arguments(self.env) else {}

    def validation_sets(self) -> dict[str, dict[str, Any]]:
        return {name: self.held_out_arguments() | each for name, each in {"valid": {}, **self.curves}.items()}

    def differences(self, stored: Mapping[str, Any]) -> list[str]:
        """The settings that a stored record has other values for."""
        return [name for name, value in vars(Settings(**stored)).items() if getattr(self, name) != value]

    def held_out_arguments(self) -> dict[str, Any]:
        """The game to score on. The training pool is not passed on, and the engines give the same games."""
        kept = {key: value for key, value in self.env_arguments.items() if key not in ("games", "split", "backend")}
        return kept | self.validation


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, table by table."""
    result = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both_tables else value
    return result

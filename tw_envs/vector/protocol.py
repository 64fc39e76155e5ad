"""What steps many games at once. Vector envs and evaluation are thin layers over this."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, runtime_checkable

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..common.checks import UsageError, refusal, whole_number
from ..core.base_env import AnyEnv, Info, Observation

MOST_ENVS = 65_536

Flags = NDArray[np.bool_]
Transitions = tuple[NDArray[np.float64], Flags, Flags]  # rewards, terminations and truncations


@runtime_checkable
class BatchProtocol(Protocol):
    """Games that are stepped together, and restarted only when told. `tw_envs.make_batch` picks the implementation."""

    size: int
    observation_space: gym.Space[Any]  # of one env
    action_space: gym.Space[Any]
    informs_each_step: bool  # if not, an env's `info` is empty until its last step

    @property
    def envs(self) -> Sequence[AnyEnv]:
        """The envs, for reading their settings. Only those that `env` gives are sure to be up to date."""

    def seed(self, seeds: Iterable[int | None]) -> None:
        """Give each env the seed for its next start, or None to leave it."""

    def start(self, indices: list[int], options: Info | None = None, seeds: Sequence[int] | None = None) -> list[int]:
        """Reset the envs at `indices`, with `options` and each with one of `seeds`, and tell their games."""

    def step(self, actions: ArrayLike, resting: Flags | None = None) -> Transitions:
        """Play a row of `actions` in each env. One that is `resting` ignores its action, and must start next."""

    def observe(self, indices: list[int] | None = None) -> Observation:
        """The current observations in new arrays, with a row for each env, or for each of some `indices`."""

    def first_infos(self, indices: list[int]) -> list[Info]:
        """The `info` of the latest start of the envs at `indices`."""

    def last_infos(self, indices: list[int]) -> list[Info]:
        """The `info` of their latest step, which must have been an episode's last unless `informs_each_step`."""

    def env(self, index: int) -> AnyEnv:
        """The env at `index`, as it stands. What is done to it before the next start or step holds for the batch."""

    def close(self) -> None: ...


def checked_size(size: int) -> int:
    return whole_number("the number of envs", size, 1, MOST_ENVS)


def seeds_by_env(seeds: Iterable[int | None], size: int) -> dict[int, int]:
    seeds = list(seeds)
    if len(seeds) != size:
        raise refusal("seed", seeds, f"give one for each of the {size} envs")
    return {index: whole_number("seed", seed, 0) for index, seed in enumerate(seeds) if seed is not None}


def checked_actions(actions: ArrayLike, size: int, space: gym.Space[Any]) -> NDArray[Any]:
    array, shape = np.asarray(actions), (size, *(space.shape or ()))
    if array.shape != shape:
        raise UsageError(f"Actions of shape {array.shape} do not fit: give {shape}, a row for each env.")
    return array

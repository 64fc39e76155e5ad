"""What steps many games at once. Vector envs and evaluation are thin layers over this."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Protocol, runtime_checkable

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..common.checks import UsageError, plain, refusal, whole_number
from ..core.base_env import AnyEnv, Info, Observation

MOST_ENVS = 65_536
MOST_BYTES = 2**28  # of one step's observations; the spaces and the copies take several times as much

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
        """Reset the envs at `indices`, with `options` and each with one of `seeds`, and tell their games.

        The option `game` is one for them all, or a list with one for each index.
        """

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

    def ask(self, method: str) -> Any:
        """A row for each env, with what its `method` gives, which takes no arguments and changes nothing.

        A fast batch answers `action_masks`, `steps_left` and QAit's `progress` as arrays, and keeps its speed.
        """

    def close(self) -> None: ...


def checked_size(size: int) -> int:
    return whole_number("the number of envs", size, 1, MOST_ENVS)


def check_memory(size: int, space: gym.Space[Any]) -> None:
    parts = space.values() if isinstance(space, gym.spaces.Dict) else [space]
    each = sum(math.prod(part.shape) * part.dtype.itemsize for part in parts if part.shape and part.dtype)
    if size * each > MOST_BYTES:
        raise UsageError(
            f"{size:,} envs would make {size * each >> 20:,} MB of observations at each step, and the limit is "
            f"{MOST_BYTES >> 20} MB: take at most {MOST_BYTES // each:,} envs, or give the game smaller sizes."
        )


def names_a_game_for_each(options: Info | None) -> bool:
    game = options.get("game") if isinstance(options, dict) else None
    return isinstance(game, list | tuple | range) or getattr(game, "ndim", 0) > 0


def options_by_env(options: Info | None, size: int) -> list[Info | None]:
    if not (options and names_a_game_for_each(options)):
        return [options or None] * size
    if len(options["game"]) != size:
        raise refusal("game", options["game"], f"give one number, or one for each of the {size} envs")
    return [options | {"game": game} for game in plain(np.asarray(options["game"], object).tolist())]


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

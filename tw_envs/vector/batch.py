"""Steps many games at once. Gymnasium's and SB3's vector envs are thin layers over this."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from gymnasium.utils.seeding import np_random
from numpy.typing import NDArray

from ..common.checks import whole_number
from ..core.base_env import Observation, TextGameEnv, token_array

Flags = NDArray[np.bool_]


class Batch:
    """Plays each game in an env of its own, and builds one array for each part of the observation."""

    def __init__(self, make_env: Callable[[], TextGameEnv], size: int) -> None:
        self.size = whole_number("the number of envs", size, 1)
        self.envs = [make_env() for _ in range(size)]
        for env in self.envs:
            env.cache = self.envs[0].cache

    def seed(self, seeds: Iterable[int | None]) -> None:
        for env, seed in zip(self.envs, seeds, strict=True):
            if seed is not None:
                env.np_random, env._np_random_seed = np_random(seed)

    def start(self, indices: list[int], options: dict[str, Any] | None = None) -> list[int]:
        """Begin a game in each of these envs, as `reset(options=options)` would, and tell which."""
        requested = self.envs[0].requested_game(options)
        games = [self.envs[index].draw_game() if requested is None else requested for index in indices]
        self._start_games(indices, games)
        return games

    def step(self, actions: Any, resting: Flags | None = None) -> tuple[NDArray[np.float64], Flags, Flags]:
        """Rewards, terminations and truncations. A `resting` env ignores its action and must start next."""
        space = self.envs[0].action_space
        actions = np.asarray(actions)
        shape = (self.size, *(space.shape or ()))
        if actions.shape != shape:
            raise ValueError(f"Actions of shape {actions.shape} do not fit: give {shape}, a row for each env.")
        rows = actions.reshape(self.size, -1)
        if rows.dtype.kind not in "iu" or rows.min() < 0 or (rows >= space.sizes).any():
            for action in actions:
                space.indices(action)  # raises, naming the action
        return self._advance(rows, resting)

    def observe(self) -> Observation:
        parts: Observation = {"action_mask": np.frombuffer(bytearray().join([env.mask for env in self.envs]), np.int8)}
        for key, length in sorted(self.envs[0].lengths.items()):
            parts[key] = token_array("".join([getattr(env, key).ljust(length, "\0") for env in self.envs]))
        return {key: part.reshape(self.size, -1) for key, part in parts.items()}

    def last_infos(self, indices: list[int]) -> list[dict[str, Any]]:
        return [self.envs[index].last_info() for index in indices]

    def env(self, index: int) -> TextGameEnv:
        """A single env that stands where game `index` does."""
        return self.envs[index]

    def close(self) -> None:
        for env in self.envs:
            env.close()

    def _start_games(self, indices: list[int], games: list[int]) -> None:
        for index, game in zip(indices, games, strict=True):
            self.envs[index].start(game)

    def _advance(self, actions: NDArray[Any], resting: Flags | None) -> tuple[NDArray[np.float64], Flags, Flags]:
        skipped = [False] * self.size if resting is None else resting.tolist()
        results = [
            (0.0, False, False) if skip else env.advance(action)
            for env, action, skip in zip(self.envs, actions.tolist(), skipped, strict=True)
        ]
        rewards, terminated, truncated = zip(*results, strict=True)
        return np.array(rewards), np.array(terminated), np.array(truncated)

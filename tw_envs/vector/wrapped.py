"""The batch for wrapped games, which goes through each env's `reset` and `step`."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array
from numpy.typing import ArrayLike

from ..core.base_env import AnyEnv, Info, Observation, TextGameEnv
from .protocol import Flags, Transitions, checked_actions, checked_size, options_by_env, seeds_by_env


class WrappedBatch:
    """An implementation of `BatchProtocol` for any Gymnasium env. Observations take the form that the wrappers give."""

    informs_each_step = True

    def __init__(self, make_env: Callable[[], AnyEnv], size: int) -> None:
        self.size = checked_size(size)
        self.envs = [make_env() for _ in range(size)]
        self.observation_space, self.action_space = self.envs[0].observation_space, self.envs[0].action_space
        self._seeds: dict[int, int] = {}
        self._observations: list[Any] = [None] * size
        self._first_infos: list[Info] = [{} for _ in range(size)]
        self._last_infos: list[Info] = [{} for _ in range(size)]
        self._playing = np.zeros(size, np.bool_)

    def seed(self, seeds: Iterable[int | None]) -> None:
        self._seeds |= seeds_by_env(seeds, self.size)

    def start(self, indices: list[int], options: Info | None = None, seeds: Sequence[int] | None = None) -> list[int]:
        if seeds is not None:
            self._seeds.update(zip(indices, seeds, strict=True))
        for index, own in zip(indices, options_by_env(options, len(indices)), strict=True):
            first = self.envs[index].reset(seed=self._seeds.pop(index, None), options=own)
            self._observations[index], self._first_infos[index] = first
            self._playing[index] = True
        return [getattr(self.envs[index].unwrapped, "game", 0) for index in indices]

    def step(self, actions: ArrayLike, resting: Flags | None = None) -> Transitions:
        actions = checked_actions(actions, self.size, self.action_space)
        moving = np.ones(self.size, np.bool_) if resting is None else ~resting
        if (moving & ~self._playing).any():
            raise gym.error.ResetNeeded("No game is in play: call reset() before step().")
        rewards, terminated, truncated = np.zeros(self.size), np.zeros_like(moving), np.zeros_like(moving)
        self._last_infos = [{} for _ in range(self.size)]
        for index in np.flatnonzero(moving).tolist():
            env = self.envs[index]
            self._observations[index], rewards[index], over, cut, info = env.step(actions[index])
            if over or cut:
                terminated[index], truncated[index], self._playing[index] = over, cut, False
                if isinstance(game := env.unwrapped, TextGameEnv) and game.playing:  # a wrapper ended it
                    info = game.last_info() | info
            self._last_infos[index] = info
        return rewards, terminated, truncated

    def observe(self, indices: list[int] | None = None) -> Observation:
        if any(observation is None for observation in self._observations):
            raise gym.error.ResetNeeded("No game has begun: call reset() first.")
        rows = self._observations if indices is None else [self._observations[index] for index in indices]
        stacked: Any = create_empty_array(self.observation_space, len(rows), np.empty)
        stacked = concatenate(self.observation_space, rows, stacked)
        return stacked

    def first_infos(self, indices: list[int]) -> list[Info]:
        return [self._first_infos[index] for index in indices]

    def last_infos(self, indices: list[int]) -> list[Info]:
        return [self._last_infos[index] for index in indices]

    def env(self, index: int) -> AnyEnv:
        return self.envs[index]

    def ask(self, method: str) -> Any:
        return [env.get_wrapper_attr(method)() for env in self.envs]

    def close(self) -> None:
        for env in self.envs:
            env.close()

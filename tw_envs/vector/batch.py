"""The plain batch: an env for each game, and one array for each part of the observation."""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils.seeding import np_random
from numpy.typing import ArrayLike, NDArray

from ..core.base_env import Info, Observation, TextGameEnv, padded_rows
from .protocol import Flags, Transitions, checked_actions, checked_size, options_by_env, seeds_by_env


class Batch:
    """The plain implementation of `BatchProtocol`, which goes round `reset` and `step` and so takes no wrappers.

    A game's own `fast_batch` subclasses it, and replaces `observe`, `last_infos`, `env`, `_start_games` and `_advance`.

    :param make_env: Makes one game, as `tw_envs.env_maker` does.
    :param size: The number of envs, up to 65,536.
    """

    informs_each_step = False

    def __init__(self, make_env: Callable[[], TextGameEnv], size: int) -> None:
        self.size = checked_size(size)
        self.envs = [make_env() for _ in range(size)]
        self.observation_space: gym.Space[Any] = self.envs[0].observation_space
        self.action_space: gym.Space[Any] = self.envs[0].action_space
        self._seeds: dict[int, int] = {}

    def seed(self, seeds: Iterable[int | None]) -> None:
        self._seeds |= seeds_by_env(seeds, self.size)

    def start(self, indices: list[int], options: Info | None = None, seeds: Sequence[int] | None = None) -> list[int]:
        self._apply_arguments(indices)
        envs, wanted = [self.envs[index] for index in indices], options_by_env(options, len(indices))
        requested = [env.requested_game(each) if each else None for env, each in zip(envs, wanted, strict=True)]
        if seeds is not None:
            self._seeds.update(zip(indices, seeds, strict=True))
        for index in self._seeds.keys() & indices if self._seeds else ():
            self.envs[index].np_random, self.envs[index]._np_random_seed = np_random(self._seeds.pop(index))
        games = [env.draw_game() if game is None else game for env, game in zip(envs, requested, strict=True)]
        self._start_games(indices, games)
        return games

    def step(self, actions: ArrayLike, resting: Flags | None = None) -> Transitions:
        space = self.envs[0].action_space
        actions = checked_actions(actions, self.size, space)
        rows = actions.reshape(self.size, -1)
        if rows.dtype.kind not in "iu" or rows.min() < 0 or (rows >= space.sizes).any():
            for action in actions:
                space.indices(action)  # raises, naming the action
        return self._advance(rows, resting)

    def observe(self, indices: list[int] | None = None) -> Observation:
        envs = self.envs if indices is None else [self.envs[index] for index in indices]
        masks = np.frombuffer(bytearray().join([env.mask for env in envs]), np.int8)
        parts: Observation = {"action_mask": masks.reshape(len(envs), -1)}
        for key, length in sorted(self.envs[0].lengths.items()):
            try:
                parts[key] = padded_rows(list(map(attrgetter(key), envs)), length)
            except AttributeError:
                for env in envs:
                    env.require_reset()
                raise
        return parts

    def first_infos(self, indices: list[int]) -> list[Info]:
        return [{"game": self.envs[index].game} for index in indices]

    def last_infos(self, indices: list[int]) -> list[Info]:
        return [self.envs[index].last_info() for index in indices]

    def env(self, index: int) -> TextGameEnv:
        return self.envs[index]

    def ask(self, method: str) -> Any:
        if method == "action_masks":
            return self.observe()["action_mask"] != 0
        return [getattr(self.env(index), method)() for index in range(self.size)]

    def close(self) -> None:
        for env in self.envs:
            env.close()

    def _apply_arguments(self, indices: list[int]) -> bool:
        return bool([index for index in indices if self.envs[index].apply_arguments()])

    def _start_games(self, indices: list[int], games: list[int]) -> None:
        for index, game in zip(indices, games, strict=True):
            self.envs[index].start(game)

    def _advance(self, actions: NDArray[Any], resting: Flags | None) -> Transitions:
        skipped = [False] * self.size if resting is None else resting.tolist()
        results = [
            (0.0, False, False) if skip else env.advance(action)
            for env, action, skip in zip(self.envs, actions.tolist(), skipped, strict=True)
        ]
        rewards, terminated, truncated = zip(*results, strict=True)
        return np.array(rewards, np.float64), np.array(terminated, np.bool_), np.array(truncated, np.bool_)

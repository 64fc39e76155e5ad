"""Batched Coin Collector as array look-ups, for pools small enough to tabulate."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ..core.base_env import Observation, TextGameEnv, padded_array, token_array
from ..vector.batch import Batch, Flags
from .env import CoinCollectorEnv
from .wording import NOUNS, VERBS

MAX_TABULATED_ROOMS = 50_000  # about 200 MB, once every game has been drawn
_ACTIONS = [[verb, noun] for verb in range(len(VERBS)) for noun in range(len(NOUNS))]
_ROWS_PER_ROOM = len(_ACTIONS) + 1  # the last row is the room as a game's first observation


def make_batch(make_env: Callable[[], CoinCollectorEnv], size: int) -> Batch:
    env = make_env()
    fits = env.backend == "native" and env.games * env.rooms <= MAX_TABULATED_ROOMS
    return TableBatch(make_env, size) if fits else Batch(make_env, size)


class TableBatch(Batch):
    """A game's state is just its room, so a single env can work out each transition once, in advance."""

    def __init__(self, make_env: Callable[[], CoinCollectorEnv], size: int) -> None:
        super().__init__(make_env, size)
        env = self._probe = make_env()
        env.cache = self.envs[0].cache
        rows = env.games * env.rooms * _ROWS_PER_ROOM
        self._texts = np.zeros((rows, env.lengths["text"]), np.int16)
        self._next_room = np.zeros(rows, np.intp)
        self._wins = np.zeros(rows, np.bool_)
        self._tabulated: set[int] = set()

        self._games, self._rows, self._steps = (np.zeros(size, np.intp) for _ in range(3))
        self._seen = np.zeros((size, env.rooms), np.bool_)
        self._seen_offsets = np.arange(size) * env.rooms
        self._recent_actions: deque[NDArray[np.intp]] = deque(maxlen=env.max_steps)
        self._goals = np.tile(padded_array(env.goal, env.lengths["goal"]), (size, 1))
        self._masks = np.ones((size, len(env.mask)), np.int8)

    def observe(self) -> Observation:
        texts = self._texts.take(self._rows, axis=0)
        return {"action_mask": self._masks.copy(), "goal": self._goals.copy(), "text": texts}

    def last_infos(self, indices: list[int]) -> list[dict[str, Any]]:
        games, wins = self._games[indices].tolist(), self._wins[self._rows[indices]].tolist()
        return [{"game": game, "is_success": won} for game, won in zip(games, wins, strict=True)]

    def env(self, index: int) -> TextGameEnv:
        env = self.envs[index]
        if self._tabulated:
            env.start(int(self._games[index]))
            for steps_ago in range(self._steps[index], 0, -1):
                env.advance(_ACTIONS[self._recent_actions[-steps_ago][index]])
        return env

    def _start_games(self, indices: list[int], games: list[int]) -> None:
        for game in set(games) - self._tabulated:
            self._tabulate(game)
        where = np.array(indices)
        self._games[where] = games
        self._rows[where] = self._games[where] * self._probe.rooms * _ROWS_PER_ROOM + len(_ACTIONS)
        self._steps[where] = 0
        self._seen[where] = False
        self._seen[where, 0] = True

    def _advance(self, actions: NDArray[Any], resting: Flags | None) -> tuple[NDArray[np.float64], Flags, Flags]:
        if not self._tabulated:
            raise gym.error.ResetNeeded("No game is in play: call reset() before step().")
        env = self._probe
        choices = (actions[:, 0] * len(NOUNS) + actions[:, 1]).astype(np.intp, copy=False)
        self._recent_actions.append(choices)
        self._rows = (self._games * env.rooms + self._next_room[self._rows]) * _ROWS_PER_ROOM + choices
        self._steps += 1
        seen, entered = self._seen.reshape(-1), self._seen_offsets + self._next_room[self._rows]
        terminated = self._wins[self._rows]
        rewards = np.where(seen[entered], terminated, env.bonus)
        seen[entered] = True
        truncated = (self._steps >= env.max_steps) & ~terminated
        if resting is not None:
            rewards[resting] = terminated[resting] = truncated[resting] = 0
        return rewards, terminated, truncated

    def _tabulate(self, game: int) -> None:
        env, world = self._probe, self._probe.world(game)
        row = game * env.rooms * _ROWS_PER_ROOM
        for room in range(env.rooms):
            from_here = replace(world, start=room)
            for action in (*_ACTIONS, None):
                env.start_world(from_here)
                if action is not None:
                    self._wins[row] = env.advance(action)[1]
                self._texts[row, : len(env.text)] = token_array(env.text)
                self._next_room[row] = env.engine.state.room
                row += 1
        self._tabulated.add(game)

"""Batched Coin Collector as array look-ups, for pools small enough to tabulate."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ..core.base_env import Info, Observation, TextGameEnv, padded_array, token_array
from ..vector.batch import Batch
from ..vector.protocol import Flags, Transitions
from .wording import NOUNS, VERBS

if TYPE_CHECKING:
    from .env import CoinCollectorEnv

MAX_TABULATED_ROOMS = 50_000  # about 200 MB, once every game has been drawn
_MOST_CELLS = 2**24  # in the rooms seen and in the recent actions, which have a row for each env
_ACTIONS = [[verb, noun] for verb in range(len(VERBS)) for noun in range(len(NOUNS))]
_ROWS_PER_ROOM = len(_ACTIONS) + 1  # the last row is the room as a game's first observation
_NOT_TABULATED = ("_np_random", "_np_random_seed")  # the table draws from the envs' own generators


def make_batch(make_env: Callable[[], "CoinCollectorEnv"], size: int) -> Batch:
    env = make_env()
    is_small = env.games * env.rooms <= MAX_TABULATED_ROOMS and size * max(env.rooms, env.step_limit) <= _MOST_CELLS
    return TableBatch(make_env, size) if is_small and env.backend == "native" else Batch(make_env, size)


class TableBatch(Batch):
    """A game's state is just its room, so a single env can work out each transition once, in advance.

    `env` lends an env that has replayed the game so far. If the borrower changes it, the table no longer
    holds, and the batch goes on as a plain one.
    """

    def __init__(self, make_env: Callable[[], "CoinCollectorEnv"], size: int) -> None:
        super().__init__(make_env, size)
        env = self._probe = make_env()
        rows = env.games * env.rooms * _ROWS_PER_ROOM
        self._texts = np.zeros((rows, env.lengths["text"]), np.int16)
        self._next_room = np.zeros(rows, np.intp)
        self._wins = np.zeros(rows, np.bool_)
        self._tabulated: set[int] = set()

        self._games, self._rows, self._steps = (np.zeros(size, np.intp) for _ in range(3))
        self._begun, self._stopped = np.zeros(size, np.bool_), np.ones(size, np.bool_)
        self._seen = np.zeros((size, env.rooms), np.bool_)
        self._seen_offsets = np.arange(size) * env.rooms
        self._limit = env.step_limit
        self._recent_actions: deque[NDArray[np.intp]] = deque(maxlen=self._limit)
        self._goals = np.tile(padded_array(env.goal, env.lengths["goal"]), (size, 1))
        self._masks = np.ones((size, len(env.mask)), np.int8)
        self._lent: dict[int, dict[str, object]] = {}  # each such env's attributes when it was lent
        self._is_plain = False

    def observe(self, indices: list[int] | None = None) -> Observation:
        if self._has_gone_plain():
            return super().observe(indices)
        if not self._tabulated:
            raise gym.error.ResetNeeded("No game has begun: call reset() first.")
        rows = self._rows if indices is None else self._rows[indices]
        masks, goals = self._masks[: len(rows)].copy(), self._goals[: len(rows)].copy()
        return {"action_mask": masks, "goal": goals, "text": self._texts.take(rows, axis=0)}

    def first_infos(self, indices: list[int]) -> list[Info]:
        if self._has_gone_plain():
            return super().first_infos(indices)
        return [{"game": game} for game in self._games[indices].tolist()]

    def last_infos(self, indices: list[int]) -> list[Info]:
        if self._has_gone_plain():
            return super().last_infos(indices)
        games, wins = self._games[indices].tolist(), self._wins[self._rows[indices]].tolist()
        return [{"game": game, "is_success": won} for game, won in zip(games, wins, strict=True)]

    def env(self, index: int) -> TextGameEnv:
        env, index = self.envs[index], index % self.size
        if not self._is_plain and index not in self._lent:
            if self._begun[index]:
                env.start(int(self._games[index]))
                for steps_ago in range(self._steps[index], 0, -1):
                    if env.playing:
                        env.advance(_ACTIONS[self._recent_actions[-steps_ago][index]])
            self._lent[index] = dict(vars(env))
        return env

    def close(self) -> None:
        super().close()
        self._stopped[:] = True

    def _has_gone_plain(self) -> bool:
        if self._lent and any(map(self._was_changed, self._lent)):
            for index in range(self.size):
                self.env(index)
            self._is_plain, self._lent = True, {}
        return self._is_plain

    def _was_changed(self, index: int) -> bool:
        then = self._lent[index]
        now = vars(self.envs[index]).items()
        return any(name not in _NOT_TABULATED and then.get(name, then) is not value for name, value in now)

    def _start_games(self, indices: list[int], games: list[int]) -> None:
        if self._has_gone_plain():
            return super()._start_games(indices, games)
        self._lent.clear()
        for game in set(games) - self._tabulated:
            self._tabulate(game)
        where = np.array(indices, np.intp)
        self._games[where] = games
        self._rows[where] = self._games[where] * self._probe.rooms * _ROWS_PER_ROOM + len(_ACTIONS)
        self._steps[where] = 0
        self._begun[where], self._stopped[where] = True, False
        self._seen[where] = False
        self._seen[where, 0] = True

    def _advance(self, actions: NDArray[Any], resting: Flags | None) -> Transitions:
        if self._has_gone_plain():
            return super()._advance(actions, resting)
        if np.count_nonzero(self._stopped if resting is None else self._stopped > resting):
            raise gym.error.ResetNeeded("No game is in play: call reset() before step().")
        self._lent.clear()
        env = self._probe
        choices = (actions[:, 0] * len(NOUNS) + actions[:, 1]).astype(np.intp, copy=False)
        self._recent_actions.append(choices)
        rows = (self._games * env.rooms + self._next_room[self._rows]) * _ROWS_PER_ROOM + choices
        self._steps += 1
        seen, entered = self._seen.reshape(-1), self._seen_offsets + self._next_room[rows]
        terminated = self._wins[rows]
        rewards = np.where(seen[entered], terminated, env.bonus).astype(np.float64, copy=False)
        seen[entered] = True
        self._stopped = truncated = self._steps >= self._limit
        truncated = truncated.copy() if self._limit == env.max_episode_steps else truncated > terminated
        self._stopped |= terminated
        if resting is not None:
            rewards[resting] = terminated[resting] = truncated[resting] = 0
            self._stopped |= resting
            np.copyto(rows, self._rows, where=resting)
        self._rows = rows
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

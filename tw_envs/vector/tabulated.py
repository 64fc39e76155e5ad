"""What batches share that look each transition up, and leave their envs behind."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ..core.base_env import Info, Observation, TextGameEnv
from .batch import Batch
from .protocol import Flags, Transitions

MOST_CELLS = 2**24  # in an array that has a row for each env, such as the recent actions
_NOT_TABULATED = ("_np_random", "_np_random_seed")  # the table draws from the envs' own generators

Numbers = NDArray[np.intp]


class TabulatedBatch(Batch, ABC):
    """For a game that terminates only when it is won, and in which a number tells the state of play.

    `env` lends an env that has replayed the game so far. If the borrower changes it, the table no longer
    holds, and the batch goes on as a plain one.
    """

    def __init__(self, make_env: Callable[[], TextGameEnv], size: int) -> None:
        super().__init__(make_env, size)
        self._games, self._states, self._steps = (np.zeros(size, np.intp) for _ in range(3))
        self._begun, self._won, self._stopped = (np.full(size, flag) for flag in (False, False, True))
        self._limit = self.envs[0].step_limit
        self._limit_truncates_a_win = self._limit == self.envs[0].max_episode_steps
        self._recent_actions: deque[NDArray[np.uint16]] = deque(maxlen=self._limit)
        self._replayed = np.full(size, -1)  # the steps of its episode that each env has had; -1 before its start
        self._lent: dict[int, dict[str, object]] = {}  # each such env's attributes when it was lent
        self._is_plain = False

    @abstractmethod
    def _first_states(self, where: Numbers, games: list[int]) -> Numbers | int:
        """Prepare the envs at `where` for these `games`."""

    @abstractmethod
    def _transitions(self, actions: NDArray[Any]) -> tuple[Numbers, NDArray[np.float64], Flags]:
        """Each env's next state, its reward, and whether it has won, in new arrays."""

    @abstractmethod
    def _observations(self, games: Numbers, states: Numbers) -> Observation: ...

    def observe(self, indices: list[int] | None = None) -> Observation:
        if self._has_gone_plain():
            return super().observe(indices)
        where = slice(None) if indices is None else np.array(indices, np.intp)
        if not self._begun[where].all():
            raise gym.error.ResetNeeded("No game has begun: call reset() first.")
        return self._observations(self._games[where], self._states[where])

    def first_infos(self, indices: list[int]) -> list[Info]:
        if self._has_gone_plain():
            return super().first_infos(indices)
        return [{"game": game} for game in self._games[indices].tolist()]

    def last_infos(self, indices: list[int]) -> list[Info]:
        if self._has_gone_plain():
            return super().last_infos(indices)
        games, wins = self._games[indices].tolist(), self._won[indices].tolist()
        return [{"game": game, "is_success": won} for game, won in zip(games, wins, strict=True)]

    def env(self, index: int) -> TextGameEnv:
        env, index = self.envs[index], index % self.size
        if not self._is_plain and index not in self._lent:
            if self._begun[index]:
                self._replay(index)
            self._lent[index] = dict(vars(env))
        return env

    def ask(self, method: str) -> Any:
        if method == "steps_left" and not self._has_gone_plain():
            return self._limit - self._steps
        return super().ask(method)

    def close(self) -> None:
        super().close()
        self._stopped[:] = True

    def _replay(self, index: int) -> None:
        env = self.envs[index]
        if self._replayed[index] < 0:
            env.start(int(self._games[index]))
        for steps_ago in range(self._steps[index] - max(self._replayed[index], 0), 0, -1):
            if env.playing:
                env.advance(self._recent_actions[-steps_ago][index].tolist())
        self._replayed[index] = self._steps[index]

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

    def _apply_arguments(self, indices: list[int]) -> bool:
        return self._has_gone_plain() and super()._apply_arguments(indices)

    def _start_games(self, indices: list[int], games: list[int]) -> None:
        if self._has_gone_plain():
            return super()._start_games(indices, games)
        self._lent.clear()
        where = np.array(indices, np.intp)
        self._games[where] = games
        self._states[where] = self._first_states(where, games)
        self._steps[where], self._replayed[where] = 0, -1
        self._begun[where], self._won[where], self._stopped[where] = True, False, False

    def _advance(self, actions: NDArray[Any], resting: Flags | None) -> Transitions:
        if self._has_gone_plain():
            return super()._advance(actions, resting)
        if np.count_nonzero(self._stopped if resting is None else self._stopped > resting):
            raise gym.error.ResetNeeded("No game is in play: call reset() before step().")
        self._lent.clear()
        self._recent_actions.append(actions.astype(np.uint16))
        states, rewards, terminated = self._transitions(actions.astype(np.intp, copy=False))
        self._steps += 1
        self._stopped = truncated = self._steps >= self._limit
        truncated = truncated.copy() if self._limit_truncates_a_win else truncated > terminated
        self._stopped |= terminated
        if resting is not None:
            rewards[resting] = terminated[resting] = truncated[resting] = 0
            self._stopped |= resting
            np.copyto(states, self._states, where=resting)
        self._states = states
        self._won |= terminated
        return rewards, terminated, truncated

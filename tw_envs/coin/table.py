"""Batched Coin Collector as array look-ups, for pools small enough to tabulate."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.base_env import Observation, padded_array, token_array
from ..vector.batch import Batch
from ..vector.protocol import Flags
from ..vector.tabulated import MOST_CELLS, Numbers, TabulatedBatch
from .wording import NOUNS, VERBS

MAX_TABULATED_ROOMS = 50_000  # about 200 MB, once every game has been drawn
_ACTIONS = [[verb, noun] for verb in range(len(VERBS)) for noun in range(len(NOUNS))]
_ROWS_PER_ROOM = len(_ACTIONS) + 1  # the last row is the room as a game's first observation


def make_batch(make_env: Callable[[], Any], size: int) -> Batch:
    env = make_env()
    is_small = env.games * env.rooms <= MAX_TABULATED_ROOMS and size * max(env.rooms, env.step_limit) <= MOST_CELLS
    return TableBatch(make_env, size) if is_small and env.backend == "native" else Batch(make_env, size)


class TableBatch(TabulatedBatch):
    """A game's state is its room and the latest command, so a single env can work out each once, in advance."""

    def __init__(self, make_env: Callable[[], Any], size: int) -> None:
        super().__init__(make_env, size)
        env = self._probe = make_env()
        self._forget_games()
        self._seen = np.zeros((size, env.rooms), np.bool_)
        self._seen_offsets = np.arange(size) * env.rooms
        self._goals = np.tile(padded_array(env.goal, env.lengths["goal"]), (size, 1))
        self._masks = np.ones((size, len(env.mask)), np.int8)

    def __getstate__(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if name not in ("_texts", "_next_room", "_wins")}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self._forget_games()
        for game in set(self._games.tolist()):
            self._tabulate(game)

    def _forget_games(self) -> None:
        rows = self._probe.games * self._probe.rooms * _ROWS_PER_ROOM
        self._texts = np.zeros((rows, self._probe.lengths["text"]), np.int16)
        self._next_room = np.zeros(rows, np.intp)
        self._wins = np.zeros(rows, np.bool_)
        self._tabulated: set[int] = set()

    def _observations(self, games: Numbers, states: Numbers) -> Observation:
        masks, goals = self._masks[: len(games)].copy(), self._goals[: len(games)].copy()
        return {"action_mask": masks, "goal": goals, "text": self._texts.take(states, axis=0)}

    def _first_states(self, where: Numbers, games: list[int]) -> Numbers:
        for game in set(games) - self._tabulated:
            self._tabulate(game)
        self._seen[where] = False
        self._seen[where, 0] = True
        return self._games[where] * self._probe.rooms * _ROWS_PER_ROOM + len(_ACTIONS)

    def _transitions(self, actions: NDArray[Any]) -> tuple[Numbers, NDArray[np.float64], Flags]:
        env, choices = self._probe, actions[:, 0] * len(NOUNS) + actions[:, 1]
        rows = (self._games * env.rooms + self._next_room[self._states]) * _ROWS_PER_ROOM + choices
        seen, entered = self._seen.reshape(-1), self._seen_offsets + self._next_room[rows]
        won = self._wins[rows]
        rewards = np.where(seen[entered], won * env.coin_reward, env.bonus).astype(np.float64, copy=False)
        seen[entered] = True
        return rows, rewards, won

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

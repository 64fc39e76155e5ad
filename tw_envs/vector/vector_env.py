"""Batched stepping as a Gymnasium vector env: what `gym.make_vec` returns."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, iterate
from numpy.typing import NDArray

from ..common.checks import one_of, refusal, whole_number
from ..core.base_env import Info, Observation
from ..core.spaces import vocabulary_of
from .protocol import BatchProtocol, Flags, names_a_game_for_each, options_by_env


class BatchVectorEnv(VectorEnv[Observation, NDArray[Any], NDArray[Any]]):
    """Gives what `SyncVectorEnv` would for the same seeds and actions.

    :param batch: What `tw_envs.make_batch` gives.
    :param autoreset_mode: Any of Gymnasium's three.
    """

    def __init__(self, batch: BatchProtocol, autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP) -> None:
        modes = [mode.value for mode in AutoresetMode]
        mode = one_of("autoreset_mode", getattr(autoreset_mode, "value", autoreset_mode), modes)
        env = batch.envs[0]
        self.batch = batch
        self.num_envs = batch.size
        self.autoreset_mode = AutoresetMode(mode)
        self.metadata = {**env.metadata, "autoreset_mode": self.autoreset_mode}
        self.render_mode = env.render_mode
        self.vocabulary = vocabulary_of(env.unwrapped.observation_space)
        self.single_observation_space, self.single_action_space = batch.observation_space, batch.action_space
        self.observation_space = batch_space(batch.observation_space, batch.size)
        self.action_space = batch_space(batch.action_space, batch.size)
        self._ended: Flags | None = None  # the envs that spend the next step on a reset

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        """Reset every env, or those that `options["reset_mask"]` marks. Env i gets `seed + i`, or its own of a list.

        `options["game"]` may list a game for each env. Each then starts as a single env does with that game and
        `seed`, so envs with one game form a group with one start. Without a seed, one is drawn for each group.
        """
        options = dict(options or {})
        chosen = options.pop("reset_mask", np.ones(self.num_envs, np.bool_))
        if not (isinstance(chosen, np.ndarray) and (chosen.dtype, chosen.shape) == (np.bool_, (self.num_envs,))):
            raise refusal("reset_mask", chosen, f"give an array of {self.num_envs} booleans")
        if seed is not None and not np.iterable(seed):
            seed = whole_number("seed", seed, 0)
            super().reset(seed=seed)
        indices: list[int] = np.flatnonzero(chosen).tolist()
        forms_groups = names_a_game_for_each(options) and not np.iterable(seed)
        if names_a_game_for_each(options):
            games = [whole_number("game", (each or {})["game"], 0) for each in options_by_env(options, self.num_envs)]
            options["game"] = [games[index] for index in indices]
        if forms_groups:
            drawn = dict(zip(games, self._draw_seeds(), strict=True))
            self._seed([drawn[game] if seed is None else seed for game in games], chosen)
        elif seed is not None:
            self._seed(range(seed, seed + self.num_envs) if isinstance(seed, int) else seed, chosen)
        infos: Info = {}
        self._start(indices, infos, options)
        if forms_groups:  # or a group would go on drawing the same games
            self._seed(self._draw_seeds(), chosen)
        if self._ended is not None:
            self._ended = self._ended & ~chosen
        return self.batch.observe(), infos

    def step(self, actions: NDArray[Any]) -> tuple[Observation, NDArray[Any], Flags, Flags, Info]:
        resting = self._ended
        rewards, terminated, truncated = self.batch.step(actions, resting)
        infos: Info = {}
        self._ended = None
        if resting is not None:
            self._start(resting.nonzero()[0].tolist(), infos)
        ended = terminated | truncated
        if self.batch.informs_each_step:
            going = (~ended).nonzero()[0].tolist()
            self._add_columns(infos, going, self.batch.last_infos(going))
        if indices := ended.nonzero()[0].tolist():
            if self.autoreset_mode is AutoresetMode.SAME_STEP:
                self._keep_endings(infos, indices, ended)
                self._start(indices, infos)
            else:
                self._add_columns(infos, indices, self.batch.last_infos(indices))
                self._ended = ended if self.autoreset_mode is AutoresetMode.NEXT_STEP else None
        return self.batch.observe(), rewards, terminated, truncated, infos

    def call(self, name: str, *args: object, **kwargs: object) -> tuple[Any, ...]:
        """Call the method `name` of each env, or read the attribute, as `SyncVectorEnv.call` does."""
        found = (self.batch.env(index).get_wrapper_attr(name) for index in range(self.num_envs))
        return tuple(member(*args, **kwargs) if callable(member) else member for member in found)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: object) -> None:
        """Set the attribute `name` of each env: to its own of `values` if that is a list or a tuple.

        One of the game's arguments takes effect at each env's next reset, or is refused.
        """
        each = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(each) != self.num_envs:
            raise refusal("values", values, f"give one for each of the {self.num_envs} envs")
        for index, value in enumerate(each):
            self.batch.env(index).set_wrapper_attr(name, value)

    def render(self) -> tuple[Any, ...]:
        return self.call("render")

    def close_extras(self, **kwargs: object) -> None:
        self.batch.close()

    def _draw_seeds(self) -> list[int]:
        seeds: list[int] = self.np_random.integers(2**63, size=self.num_envs).tolist()
        return seeds

    def _seed(self, seeds: Iterable[Any], chosen: Flags) -> None:
        left_alone = set(np.flatnonzero(~chosen).tolist())
        self.batch.seed(None if index in left_alone else each for index, each in enumerate(seeds))

    def _start(self, indices: list[int], infos: Info, options: Info | None = None) -> None:
        if not indices:
            return
        games = self.batch.start(indices, options)
        if self.batch.informs_each_step:
            self._add_columns(infos, indices, self.batch.first_infos(indices))
        else:
            self._add_column(infos, np.array(indices), "game", games)

    def _keep_endings(self, infos: Info, indices: list[int], ended: Flags) -> None:
        observations: Any = self.batch.observe()
        if self.batch.informs_each_step:
            rows = list(iterate(self.observation_space, observations))
            last = [rows[index] for index in indices]
        else:
            last = [{key: part[index] for key, part in observations.items()} for index in indices]
        infos["final_obs"], infos["_final_obs"] = np.full(self.num_envs, None), ended.copy()
        for index, observation in zip(indices, last, strict=True):
            infos["final_obs"][index] = observation
        infos["final_info"], infos["_final_info"] = {}, ended
        self._add_columns(infos["final_info"], indices, self.batch.last_infos(indices))

    def _add_columns(self, infos: Info, indices: list[int], rows: list[Info]) -> None:
        """`VectorEnv._add_info` for many envs, and in one go where the rows are numbers under the same keys."""
        keys = rows[0].keys() if rows else {}.keys()
        if any(row.keys() != keys for row in rows) or any(type(rows[0][key]) not in (int, float, bool) for key in keys):
            for index, row in zip(indices, rows, strict=True):
                self._add_info(infos, row, index)
            return
        where = np.array(indices)
        for key in keys:
            self._add_column(infos, where, key, [row[key] for row in rows])

    def _add_column(self, infos: Info, where: NDArray[np.intp], key: str, values: Sequence[float]) -> None:
        if key not in infos:
            infos[key], infos[f"_{key}"] = np.zeros(self.num_envs, type(values[0])), np.zeros(self.num_envs, np.bool_)
        infos[key][where], infos[f"_{key}"][where] = values, True

"""Batched stepping as a Gymnasium vector env: what `gym.make_vec` returns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from ..common.checks import one_of
from ..core.base_env import Observation
from .batch import Batch, Flags


class BatchVectorEnv(VectorEnv[Observation, NDArray[Any], NDArray[Any]]):
    """Gives what `SyncVectorEnv` would for the same seeds and actions, in either autoreset mode."""

    def __init__(self, batch: Batch, autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP) -> None:
        modes = [AutoresetMode.NEXT_STEP.value, AutoresetMode.SAME_STEP.value]
        mode = one_of("autoreset_mode", getattr(autoreset_mode, "value", autoreset_mode), modes)
        env = batch.envs[0]
        self.batch = batch
        self.num_envs = batch.size
        self.metadata = {**env.metadata, "autoreset_mode": AutoresetMode(mode)}
        self.render_mode = env.render_mode
        self.vocabulary = env.vocabulary
        self.single_observation_space, self.single_action_space = env.observation_space, env.action_space
        self.observation_space = batch_space(env.observation_space, batch.size)
        self.action_space = batch_space(env.action_space, batch.size)
        self._ended: Flags | None = None  # the envs that spend the next step on a reset

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        if isinstance(seed, int):
            super().reset(seed=seed)
            seed = range(seed, seed + self.num_envs)
        if seed is not None:
            self.batch.seed(seed)
        self._ended = None
        infos: dict[str, Any] = {}
        self._start(list(range(self.num_envs)), infos, options)
        return self.batch.observe(), infos

    def step(self, actions: NDArray[Any]) -> tuple[Observation, NDArray[Any], Flags, Flags, dict[str, Any]]:
        rewards, terminated, truncated = self.batch.step(actions, self._ended)
        infos: dict[str, Any] = {}
        if self._ended is not None:
            self._start(np.flatnonzero(self._ended).tolist(), infos)
            self._ended = None
        ended = terminated | truncated
        if ended.any():
            indices = np.flatnonzero(ended).tolist()
            if self.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP:
                self._add_columns(infos, indices, self.batch.last_infos(indices))
                self._ended = ended
            else:
                self._keep_endings(infos, indices, ended)
                self._start(indices, infos)
        return self.batch.observe(), rewards, terminated, truncated, infos

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of each env, or read an attribute, as `SyncVectorEnv.call` does."""
        found = (getattr(self.batch.env(index), name) for index in range(self.num_envs))
        return tuple(member(*args, **kwargs) if callable(member) else member for member in found)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def render(self) -> tuple[Any, ...]:
        return self.call("render")

    def close_extras(self, **kwargs: Any) -> None:
        self.batch.close()

    def _start(self, indices: list[int], infos: dict[str, Any], options: dict[str, Any] | None = None) -> None:
        self._add_columns(infos, indices, [{"game": game} for game in self.batch.start(indices, options)])

    def _keep_endings(self, infos: dict[str, Any], indices: list[int], ended: Flags) -> None:
        observations = self.batch.observe()
        last = [{"final_obs": {key: part[index] for key, part in observations.items()}} for index in indices]
        self._add_columns(infos, indices, last)
        infos["final_info"], infos["_final_info"] = {}, ended
        self._add_columns(infos["final_info"], indices, self.batch.last_infos(indices))

    def _add_columns(self, infos: dict[str, Any], indices: list[int], rows: list[dict[str, Any]]) -> None:
        """`VectorEnv._add_info` for many envs in one go."""
        for key, example in rows[0].items():
            if key not in infos:
                numeric = isinstance(example, int | float)
                infos[key] = np.zeros(self.num_envs, type(example)) if numeric else np.full(self.num_envs, None)
                infos[f"_{key}"] = np.zeros(self.num_envs, np.bool_)
            infos[key][indices] = [row[key] for row in rows]
            infos[f"_{key}"][indices] = True

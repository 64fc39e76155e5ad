"""Our batched stepping as an SB3 VecEnv."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv, VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

import tw_envs


def make_vec_env(id: str, n_envs: int = 1, seed: int | None = None, **arguments: Any) -> VecEnv:
    """Gives the transitions of SB3's `make_vec_env`, faster. `arguments` go to the game."""
    envs = VecMonitor(BatchVecEnv(tw_envs.make_batch(id, n_envs, **{**arguments.pop("env_kwargs", {}), **arguments})))
    if seed is not None:
        envs.seed(seed)
    return envs


class BatchVecEnv(VecEnv):
    def __init__(self, batch: tw_envs.BatchProtocol) -> None:
        self.batch = batch
        super().__init__(batch.size, batch.envs[0].observation_space, batch.envs[0].action_space)
        self.metadata = batch.envs[0].metadata

    def reset(self) -> VecEnvObs:
        self.batch.seed(self._seeds)
        for index, options in enumerate(self._options):
            self._start([index], options)
        self._reset_seeds()
        self._reset_options()
        return self.batch.observe()

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        rewards, terminated, truncated = self.batch.step(self._actions)
        observations, dones = self.batch.observe(), terminated | truncated
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": cut} for cut in truncated.tolist()]
        if ended := np.flatnonzero(dones).tolist():
            for index, last_info in zip(ended, self.batch.last_infos(ended), strict=True):
                last = {key: part[index].copy() for key, part in observations.items()}
                infos[index].update(last_info, terminal_observation=last)
            self._start(ended)
            observations = self.batch.observe()
        return observations, rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        self.batch.close()

    def get_images(self) -> Sequence[NDArray[Any] | None]:
        return self.env_method("render")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.batch.env(index), attr_name) for index in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise ValueError(f"{attr_name!r} cannot be set on batched games: pass it to make_vec_env instead.")

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **method_kwargs: Any
    ) -> list[Any]:
        if method_name == "action_masks":  # MaskablePPO asks on every step
            return list(self.batch.observe()["action_mask"][list(self._get_indices(indices))] != 0)
        return [method(*method_args, **method_kwargs) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _start(self, indices: list[int], options: dict[str, Any] | None = None) -> None:
        for index, game in zip(indices, self.batch.start(indices, options), strict=True):
            self.reset_infos[index] = {"game": game}

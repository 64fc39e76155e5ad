"""The envs of a loaded model. They are made on first use, so that loading needs no game."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from tw_envs import UsageError

from ..nn.tokens import vocabulary_of
from .stored_spaces import Spaces

_forwarding: Any = VecEnvWrapper  # not the base class, since SB3's learners look inside each wrapper as they are built


class DeferredEnvs(VecEnv):
    seed, set_options, step_async = _forwarding.seed, _forwarding.set_options, _forwarding.step_async
    render, set_attr = _forwarding.render, _forwarding.set_attr
    env_method, env_is_wrapped = _forwarding.env_method, _forwarding.env_is_wrapped

    def __init__(self, make: Callable[[], VecEnv], num_envs: int, spaces: Spaces) -> None:
        self._make: Callable[[], VecEnv] | None = None
        super().__init__(num_envs, *spaces)
        self._make = make

    @cached_property
    def venv(self) -> VecEnv:
        assert self._make is not None
        envs = self._make()
        ours, theirs = (
            (vocabulary_of(each.observation_space), each.observation_space, each.action_space) for each in (self, envs)
        )
        if ours != theirs:
            raise UsageError(f"The run was trained with {ours}, but its game now has {theirs}: train it again.")
        self.render_mode, self.metadata = envs.render_mode, envs.metadata
        return envs

    def reset(self) -> VecEnvObs:
        observations = self.venv.reset()
        self.reset_infos = self.venv.unwrapped.reset_infos
        return observations

    def step_wait(self) -> VecEnvStepReturn:
        return self.venv.step_wait()

    def close(self) -> None:
        if "venv" in vars(self):
            self.venv.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        # SB3's constructor asks for the render mode.
        return [None] * self.num_envs if self._make is None else self.venv.get_attr(attr_name, indices)

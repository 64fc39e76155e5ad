"""The envs of a loaded model. They are made on first use, so that loading needs no game."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from tw_envs import UsageError

from ..nn.tokens import vocabulary_of
from .stored_spaces import Spaces


class DeferredEnvs(VecEnv):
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

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        return self.venv.seed(seed)

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        self.venv.set_options(options)

    def step_async(self, actions: NDArray[Any]) -> None:
        self.venv.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        return self.venv.step_wait()

    def close(self) -> None:
        if "venv" in vars(self):
            self.venv.close()

    def render(self, mode: str | None = None) -> NDArray[Any] | None:
        return self.venv.render(mode)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        # SB3's constructor asks for the render mode.
        return [None] * self.num_envs if self._make is None else self.venv.get_attr(attr_name, indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self.venv.set_attr(attr_name, value, indices)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        return self.venv.env_method(method_name, *args, indices=indices, **kwargs)

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return self.venv.env_is_wrapped(wrapper_class, indices)

"""Our batched stepping as an SB3 VecEnv."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.env_util import is_wrapped
from stable_baselines3.common.vec_env import VecEnv, VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

import tw_envs
from tw_envs.common.checks import Seed, checked, refusal

_ASKED_AT_EACH_STEP = ("action_masks", "steps_left", "progress")  # which a fast batch answers without its envs


@checked
def make_vec_env(
    id: str,
    n_envs: int = 1,
    seed: Seed | None = None,
    *,
    wrapper_class: Callable[..., gym.Env] | None = None,
    wrapper_kwargs: Mapping[str, object] | None = None,
    env_kwargs: Mapping[str, object] | None = None,
    **arguments: object,
) -> VecEnv:
    """Gives the transitions of SB3's `make_vec_env`, faster.

    The logged episode reward is what the learner gets, so it includes what a wrapper adds.

    :param id: Any registered id with our spaces, also as `module:Id`.
    :param n_envs: How many games are played at once, up to 65,536.
    :param seed: Env i gets this plus i.
    :param wrapper_class: A Gymnasium wrapper for each env, or any function from an env to an env.
    :param wrapper_kwargs: Its arguments.
    :param env_kwargs: The game's arguments, as SB3 takes them.
    :param arguments: The game's arguments.
    """
    if wrapper_kwargs and wrapper_class is None:
        raise refusal("wrapper_kwargs", wrapper_kwargs, "give the wrapper_class that they are for")
    wrappers = [] if wrapper_class is None else [partial(wrapper_class, **(wrapper_kwargs or {}))]
    envs = VecMonitor(
        BatchVecEnv(tw_envs.make_batch(id, n_envs, wrappers=wrappers, **{**(env_kwargs or {}), **arguments}))
    )
    if seed is not None:
        envs.seed(seed)
    return envs


class BatchVecEnv(VecEnv):
    def __init__(self, batch: tw_envs.BatchProtocol) -> None:
        self.batch = batch
        super().__init__(batch.size, batch.observation_space, batch.action_space)
        self.metadata = batch.envs[0].metadata

    def reset(self) -> VecEnvObs:
        self.batch.seed(self._seeds)
        if not any(self._options):
            self._start(list(range(self.num_envs)))
        for index, options in enumerate(self._options if any(self._options) else ()):
            self._start([index], options)
        self._reset_seeds()
        self._reset_options()
        return self.batch.observe()

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        rewards, terminated, truncated = self.batch.step(self._actions)
        ended = np.flatnonzero(terminated | truncated).tolist()
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": cut} for cut in (truncated & ~terminated).tolist()]
        informing = list(range(self.num_envs)) if self.batch.informs_each_step else ended
        if informing:
            for index, info in zip(informing, self.batch.last_infos(informing), strict=True):
                infos[index].update(info)
        if ended:
            last = self.batch.observe(ended)
            for row, index in enumerate(ended):
                infos[index]["terminal_observation"] = _row(last, row)
            self._start(ended)
        return self.batch.observe(), rewards.astype(np.float32), terminated | truncated, infos

    def close(self) -> None:
        self.batch.close()

    def get_images(self) -> Sequence[NDArray[Any] | None]:
        return self.env_method("render")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [self.batch.env(index).get_wrapper_attr(attr_name) for index in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        for index in self._get_indices(indices):
            self.batch.env(index).set_wrapper_attr(attr_name, value)

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **method_kwargs: Any
    ) -> list[Any]:
        if method_name in _ASKED_AT_EACH_STEP and not (method_args or method_kwargs):
            answers = self.batch.ask(method_name)
            return answers if indices is None else [answers[index] for index in self._get_indices(indices)]
        return [method(*method_args, **method_kwargs) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [is_wrapped(self.batch.envs[index], wrapper_class) for index in self._get_indices(indices)]

    def _start(self, indices: list[int], options: dict[str, Any] | None = None) -> None:
        self.batch.start(indices, options)
        for index, info in zip(indices, self.batch.first_infos(indices), strict=True):
            self.reset_infos[index] = info


def _row(observations: Any, index: int) -> Any:
    """A wrapper may have turned the dict into one array."""
    if isinstance(observations, dict):
        return {key: part[index] for key, part in observations.items()}
    return observations[index]

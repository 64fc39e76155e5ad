"""Carries a policy's memory through training, which SB3's base classes do not."""

from typing import Any

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback

from ..buffers.episodes import Arrays, EpisodeCollector
from ..policies.base import NetworkPolicy, Perception, State


class Remembering(BaseAlgorithm):
    """`deterministic` is the model's usual way to play, which `tw_envs.evaluate` reads."""

    deterministic = False
    _state: State | None = None

    def _setup_learn(
        self,
        total_timesteps: int,
        callback: Any = None,
        reset_num_timesteps: bool = True,
        tb_log_name: str = "run",
        progress_bar: bool = False,
    ) -> tuple[int, BaseCallback]:
        if reset_num_timesteps or self._state is None:
            self._last_obs = None  # half an episode is no use without the memory of its beginning
        if self._last_obs is None:
            self._state, self._collector = None, EpisodeCollector(self.n_envs)
        if tb_log_name in ("run", "OnPolicyAlgorithm"):  # the base classes' defaults
            tb_log_name = type(self).__name__
        return super()._setup_learn(total_timesteps, callback, reset_num_timesteps, tb_log_name, progress_bar)

    def _update_current_progress_remaining(self, num_timesteps: int, total_timesteps: int) -> None:
        # The last rollout overshoots the budget, which must not turn a falling learning rate negative.
        super()._update_current_progress_remaining(min(num_timesteps, total_timesteps), total_timesteps)

    def _perceive(self) -> Perception:
        assert isinstance(self.policy, NetworkPolicy)
        assert isinstance(self._last_obs, dict)
        return self.policy.perceive(self._last_obs, self._state, self._last_episode_starts)

    def _require_policy(self, kind: type[NetworkPolicy]) -> None:
        if not issubclass(self.policy_class, kind):
            raise ValueError(
                f"policy={self.policy_class.__name__} is not valid: {type(self).__name__} trains {kind.__name__!r}."
            )

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_state", "_collector"]


def without_hidden(inputs: Arrays) -> Arrays:
    """For learners that replay sequences from an empty memory."""
    return {key: values for key, values in inputs.items() if key != "hidden"}

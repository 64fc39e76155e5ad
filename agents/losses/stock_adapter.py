"""Gets the feature-expectation loss into stock PPO and A2C, whose updates have no hook for a loss."""

import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch as th
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from tw_envs.common.checks import UsageError

from ..rollouts.transfer import Arrays
from .auxiliary import auxiliary_terms, start_losses


class StockAdapter:
    def __init__(self) -> None:
        self._unfinished: dict[int, Arrays] = {}  # by env
        self._read_at = -1

    def add_to(self, log_prob: th.Tensor, policy: Any) -> th.Tensor:
        """`log_prob` unchanged, but with the loss's gradient riding on it."""
        learner = _calling_learner(policy)
        if learner is None:
            log_prob.register_hook(refuse_to_drop_losses)
            return log_prob
        if self._read_at != learner.num_timesteps:
            start_losses(learner)
            policy.feature_loss.add_episodes(self._played_episodes(learner))
            self._read_at = learner.num_timesteps
        total, terms = auxiliary_terms(policy, {})
        for name, term in terms.items():
            learner.logger.record_mean(f"train/{name}", term.item())
        return _WithLoss.apply(log_prob, total) if terms else log_prob

    def _played_episodes(self, learner: Any) -> Iterator[Arrays]:
        """Read once SB3 has flattened the rollout, env after env."""
        buffer = learner.rollout_buffer
        if self._read_at + buffer.buffer_size * buffer.n_envs != learner.num_timesteps:
            self._unfinished = {}
        dones = np.vstack([buffer.episode_starts[1:], learner._last_episode_starts]) != 0
        for env in range(buffer.n_envs):
            steps = {key: np.split(part, buffer.n_envs)[env] for key, part in buffer.observations.items()}
            if earlier := self._unfinished.get(env):
                steps = {key: np.concatenate([earlier[key], part]) for key, part in steps.items()}
            ends = np.flatnonzero(dones[:, env]) + 1 + len(steps["text"]) - len(dones)
            pieces = zip(*(np.split(part, ends) for part in steps.values()), strict=True)
            *ended, self._unfinished[env] = (dict(zip(steps, piece, strict=True)) for piece in pieces)
            yield from ended


class _WithLoss(th.autograd.Function):
    """The identity on its first input. Its second gets the gradient 1, as if it had been added to the loss."""

    @staticmethod
    def forward(ctx: Any, value: th.Tensor, loss: th.Tensor) -> th.Tensor:
        return value.clone()

    @staticmethod
    def backward(ctx: Any, *gradients: th.Tensor) -> tuple[th.Tensor, th.Tensor]:
        return gradients[0], gradients[0].new_ones(())


def _calling_learner(policy: Any) -> OnPolicyAlgorithm | None:
    """SB3 gives a policy no way to its learner's episodes or logger, so look among the callers."""
    frame = inspect.currentframe()
    while frame is not None:
        learner = frame.f_locals.get("self")
        if (
            isinstance(learner, OnPolicyAlgorithm)
            and learner.policy is policy
            and learner.rollout_buffer.generator_ready
        ):
            return learner
        frame = frame.f_back
    return None


def refuse_to_drop_losses(gradient: th.Tensor) -> None:
    raise UsageError(
        "This update would leave out the auxiliary losses: use tw_agents.WordPPO, REINFORCE or WordDQN. Of the other "
        "learners, only stock PPO and A2C can add the feature-expectation loss."
    )

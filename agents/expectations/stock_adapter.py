"""Gets the feature-expectation loss into stock PPO and A2C, whose updates have no hook for a loss."""

import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch as th
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from tw_envs.common.checks import UsageError

from ..algorithms.base import auxiliary_loss
from ..buffers.episodes import Arrays, EpisodeCollector
from ..policies.actor_critic import WordPolicy


class StockAdapter:
    def __init__(self) -> None:
        self._collector: EpisodeCollector | None = None
        self._read_at = -1

    def add_to(self, log_prob: th.Tensor, policy: WordPolicy) -> th.Tensor:
        """`log_prob` unchanged, but with the loss's gradient riding on it."""
        learner, loss = _calling_learner(policy), policy.feature_loss
        if learner is None:
            log_prob.register_hook(_refuse_to_drop_the_loss)
            return log_prob
        if self._read_at != learner.num_timesteps:
            loss.on_training_start(learner)
            loss.add_episodes(self._played_episodes(learner))
            self._read_at = learner.num_timesteps
        term = auxiliary_loss(policy, [loss], {}, learner.logger)
        return _WithLoss.apply(log_prob, term) if isinstance(term, th.Tensor) else log_prob

    def _played_episodes(self, learner: Any) -> Iterator[Arrays]:
        buffer = learner.rollout_buffer
        if self._collector is None or self._read_at + buffer.buffer_size * buffer.n_envs != learner.num_timesteps:
            self._collector = EpisodeCollector(buffer.n_envs)
        steps = buffer.observations
        if buffer.generator_ready:  # SB3 has flattened it, env after env
            steps = {
                key: part.reshape(buffer.n_envs, -1, *part.shape[1:]).swapaxes(0, 1) for key, part in steps.items()
            }
        dones = np.vstack([buffer.episode_starts[1:], learner._last_episode_starts]) != 0
        for time, done in enumerate(dones):
            yield from self._collector.add({key: part[time] for key, part in steps.items()}, done).values()


class _WithLoss(th.autograd.Function):
    """The identity on its first input. Its second gets the gradient 1, as if it had been added to the loss."""

    @staticmethod
    def forward(ctx: Any, value: th.Tensor, loss: th.Tensor) -> th.Tensor:
        return value.clone()

    @staticmethod
    def backward(ctx: Any, *gradients: th.Tensor) -> tuple[th.Tensor, th.Tensor]:
        return gradients[0], gradients[0].new_ones(())


def _calling_learner(policy: WordPolicy) -> OnPolicyAlgorithm | None:
    """SB3 gives a policy no way to its learner's episodes or logger, so look among the callers."""
    frame = inspect.currentframe()
    while frame is not None:
        learner = frame.f_locals.get("self")
        if isinstance(learner, OnPolicyAlgorithm) and learner.policy is policy and learner.rollout_buffer.full:
            return learner
        frame = frame.f_back
    return None


def _refuse_to_drop_the_loss(gradient: th.Tensor) -> None:
    raise UsageError(
        "This update would leave out the feature-expectation loss, which needs a learner's rollouts: train with "
        "stock PPO or A2C, or give auxiliary_losses=[FeatureExpectationLoss] to one of tw_agents' learners."
    )

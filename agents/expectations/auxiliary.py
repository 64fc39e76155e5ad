"""The feature-expectation loss in reinforcement learning."""

import inspect
import os
from collections import deque
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
import torch as th
from stable_baselines3.common.base_class import BaseAlgorithm
from torch import nn

from tw_envs import Demonstrations, Vocabulary
from tw_envs.common.checks import number, one_of

from ..buffers.episodes import Arrays, EpisodeCollector, demonstrated_episodes, join
from .estimator import exact_mu, phi, standardising
from .vectors import word_vectors

_DIM = 32
_RECENT_EPISODES, _DEMONSTRATED_EPISODES, _STEPS_PER_UPDATE = 256, 500, 64


def feature_expectations(
    source: str = "rollouts",
    weight: float = 1.0,
    gamma: float = 0.9,
    vectors: str | os.PathLike[str] | None = None,
    demonstrations: Demonstrations | str | os.PathLike[str] | None = None,
    policy_kwargs: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """Arguments that add the loss to a learner of `WordPolicy`: `PPO(WordPolicy, env, **feature_expectations())`.

    source: "rollouts" (the agent's recent episodes) or "demonstrations" (the given ones, or else the oracle's).
    vectors: a word-vector file or a Hugging Face model. By default, fixed random vectors.
    policy_kwargs: the policy's other options.
    """
    options = {"source": source, "weight": weight, "gamma": gamma, "vectors": vectors, "demonstrations": demonstrations}
    return {"policy_kwargs": {**(policy_kwargs or {}), "feature_expectations": options}}


class Thinker(Protocol):
    """What the loss needs of a policy."""

    vocabulary: Vocabulary

    def with_trail(self, episode: Arrays) -> Arrays: ...
    def as_tensors(self, arrays: Arrays) -> dict[str, th.Tensor]: ...
    def think(self, inputs: dict[str, th.Tensor]) -> Any: ...


class FeatureLoss(nn.Module):
    """A head on the shared layer that predicts mu. Each update replays a few whole episodes, whose mu is exact."""

    def __init__(
        self,
        width: int,
        source: str = "rollouts",
        weight: float = 1.0,
        gamma: float = 0.9,
        vectors: str | os.PathLike[str] | None = None,
        demonstrations: Demonstrations | str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__()
        self.source = one_of("source", source, ["rollouts", "demonstrations"])
        if demonstrations is not None and source != "demonstrations":
            raise ValueError("The demonstrations would go unused: give source='demonstrations' with them.")
        self.weight, self.gamma = number("weight", weight, 0), number("gamma", gamma, 0, 1)
        self._vector_source, self._demonstrations = vectors, demonstrations
        # Generators of its own, so that weight 0 trains exactly as no loss would.
        self._generator = np.random.default_rng(0)
        with th.random.fork_rng(devices=[]):
            self.head = nn.Linear(width, _DIM)
        self._episodes: deque[Arrays] = deque(maxlen=_RECENT_EPISODES if source == "rollouts" else None)
        self._collector: EpisodeCollector | None = None
        self._read_at = -1

    def add_to(self, log_prob: th.Tensor, policy: Thinker) -> th.Tensor:
        """`log_prob` unchanged, but with this loss's gradient riding on it: stock PPO has no hook for a loss."""
        learner = _calling_learner()
        if learner is None or not th.is_grad_enabled():
            return log_prob
        if self._read_at != learner.num_timesteps:
            self._take_in(learner, policy)
        if not self._episodes:
            return log_prob
        count = max(1, round(_STEPS_PER_UPDATE / np.mean([len(each["mu"]) for each in self._episodes])))
        steps = join([self._episodes[index] for index in self._generator.integers(len(self._episodes), size=count)])
        batch = policy.as_tensors({**steps, "mu": (steps["mu"] - self._centre) / self._scale})
        loss = nn.functional.mse_loss(self.head(policy.think(batch).latent), batch["mu"])
        learner.logger.record_mean("train/feature_expectation_loss", loss.item())
        return _WithLoss.apply(log_prob, self.weight * loss)

    def _take_in(self, learner: BaseAlgorithm, policy: Thinker) -> None:
        if self._read_at < 0:
            self._vectors = word_vectors(self._vector_source, policy.vocabulary, _DIM)
        if self.source == "rollouts":
            self._add(self._played_episodes(learner))
        elif not self._episodes:
            shown = demonstrated_episodes(self._demonstrations, learner, _DEMONSTRATED_EPISODES)
            self._add(policy.with_trail(episode) for episode in shown)
        self._read_at = learner.num_timesteps

    def _add(self, episodes: Iterator[Arrays]) -> None:
        self._episodes.extend(
            {**each, "mu": exact_mu(phi(each["text"], self._vectors), self.gamma)} for each in episodes
        )
        if self._episodes:
            self._centre, self._scale = standardising(np.concatenate([each["mu"] for each in self._episodes]))

    def _played_episodes(self, learner: Any) -> Iterator[Arrays]:
        if hasattr(learner, "episodes"):  # REINFORCE has them whole
            yield from learner.episodes
            return
        buffer = learner.rollout_buffer
        if self._collector is None or self._read_at + buffer.buffer_size * buffer.n_envs != learner.num_timesteps:
            self._collector = EpisodeCollector(buffer.n_envs)
        steps = {key: part for key, part in buffer.observations.items() if key != "hidden"}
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


def _calling_learner() -> BaseAlgorithm | None:
    """SB3 gives a policy no way to its learner's episodes or logger, so find the `train` that called it."""
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code.co_name == "train" and isinstance(learner := frame.f_locals.get("self"), BaseAlgorithm):
            return learner
        frame = frame.f_back
    return None

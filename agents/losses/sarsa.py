"""phi, its discounted sum mu, and the SARSA estimate of mu."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch as th
from numpy.typing import NDArray
from torch import nn

from tw_envs.common.checks import Probability, checked

from ..nn.sizes import Width
from ..nn.vectors import Vectors
from ..rollouts.transfer import Arrays


def mean_vectors(texts: NDArray[Any], vectors: Vectors) -> Vectors:
    tokens = th.as_tensor(texts.astype(np.int64))
    return nn.functional.embedding_bag(tokens, th.as_tensor(vectors), mode="mean", padding_idx=0).numpy()


def phi(texts: NDArray[Any], vectors: Vectors) -> Vectors:
    """For each turn of one episode, the running mean of its observations' mean word vectors."""
    return mean_vectors(texts, vectors).cumsum(0) / np.arange(1, len(texts) + 1, dtype=np.float32)[:, None]


def exact_mu(phis: Vectors, gamma: float) -> Vectors:
    """For each turn of one episode, the discounted sum of phi from that turn on."""
    ahead = np.arange(len(phis)) - np.arange(len(phis))[:, None]
    return ((ahead >= 0) * gamma ** np.abs(ahead)).astype(np.float32) @ phis


def standardising(targets: th.Tensor) -> tuple[th.Tensor, th.Tensor]:
    """The centre and scale that give unit variance, so that a loss's weight does not depend on the vectors."""
    centre = targets.mean(0)
    return centre, (targets - centre).std(correction=0).clamp(min=1e-6)


class SarsaEstimator(nn.Module):
    """An MLP for mu, trained so that mu(s) = phi(s) + gamma * mu(s').

    Departures: Adam in place of SGD; and since the future depends on the quest, it reads a summary of the
    goal, the observation and the turn beside phi.

    :param vectors: A vector for each token, as `word_vectors` gives.
    :param gamma: The discount in mu.
    :param width: Units of the two hidden layers.
    """

    @checked
    def __init__(self, vectors: np.ndarray, gamma: Probability = 0.9, width: Width = 256) -> None:
        super().__init__()
        self.vectors, self.gamma = vectors, gamma
        dim = vectors.shape[1]
        self.layers = nn.Sequential(
            nn.Linear(3 * dim + 2, width), nn.Tanh(), nn.Linear(width, width), nn.Tanh(), nn.Linear(width, dim)
        )

    def fit(
        self, episodes: Sequence[Arrays], updates: int = 1500, batch_size: int = 128, rate: float = 1e-3
    ) -> "SarsaEstimator":
        """Train on `episodes` for so many `updates` of `batch_size` steps, at a falling learning `rate`."""
        states = th.cat([self._states(episode) for episode in episodes])
        self._centre, self._scale = states.mean(0), states.std(0).clamp(min=1e-6)
        features = states[:, : self.vectors.shape[1]]
        goes_on = th.cat([th.arange(len(each["text"]), 0, -1) > 1 for each in episodes]).unsqueeze(1)
        optimizer = th.optim.Adam(self.parameters(), rate, fused=True)
        schedule = th.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.02, updates)
        for _ in range(updates):
            now = th.randint(len(states), (batch_size,))
            with th.no_grad():
                targets = features[now] + self.gamma * goes_on[now] * self(states[(now + 1) % len(states)])
            optimizer.zero_grad()
            nn.functional.mse_loss(self(states[now]), targets).backward()
            optimizer.step()
            schedule.step()
        return self

    def forward(self, states: th.Tensor) -> th.Tensor:
        return self.layers((states - self._centre) / self._scale)

    @th.no_grad()
    def mu(self, episode: Arrays) -> Vectors:
        """The estimate for each turn of one episode."""
        return self(self._states(episode)).numpy()

    def relative_error(self, episodes: Sequence[Arrays]) -> float:
        """The root of the squared error over the squared size of the exact mu."""
        exact = np.concatenate([exact_mu(phi(each["text"], self.vectors), self.gamma) for each in episodes])
        return float(
            np.linalg.norm(np.concatenate([self.mu(each) for each in episodes]) - exact) / np.linalg.norm(exact)
        )

    def _states(self, episode: Arrays) -> th.Tensor:
        texts, goals = episode["text"], episode["goal"]
        counts = np.stack([np.arange(len(texts)), np.count_nonzero(goals, 1)], 1)
        parts = [phi(texts, self.vectors), mean_vectors(texts, self.vectors), mean_vectors(goals, self.vectors), counts]
        return th.as_tensor(np.concatenate(parts, 1), dtype=th.float32)

"""The feature-expectation loss in reinforcement learning."""

from collections.abc import Iterable
from typing import Literal

import torch as th
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from torch import nn

from tw_envs import Demonstrations
from tw_envs.common.checks import FilePath, NonNegative, Probability, UsageError, checked

from ..nn.tokens import vocabulary_of
from ..nn.vectors import Vectors, word_vectors
from ..rollouts.episodes import Episodes, demonstrated_episodes
from ..rollouts.transfer import Arrays
from .auxiliary import AuxiliaryLoss
from .sarsa import exact_mu, phi, standardising

_DIM = 32
_DEMONSTRATED_EPISODES = 500

Source = Literal["rollouts", "demonstrations"]


class FeatureExpectationLoss(AuxiliaryLoss):
    """A head on the shared layer that predicts mu. Each update replays a few whole episodes, whose mu is exact.

    :param observation_space: That of the game.
    :param action_space: That of the game.
    :param width: Units of the shared layer.
    :param source: "rollouts" (the agent's recent episodes) or "demonstrations" (the given ones, or else the oracle's).
    :param weight: Of the loss, whose targets have unit variance.
    :param gamma: The discount in mu.
    :param vectors: A word-vector file or a Hugging Face model. By default, fixed random vectors.
    :param demonstrations: A `tw_envs.Demonstrations` or its file.
    """

    reads = "episodes"

    @checked
    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        width: int,
        source: Source = "rollouts",
        weight: NonNegative = 1.0,
        gamma: Probability = 0.9,
        vectors: FilePath | None = None,
        demonstrations: Demonstrations | FilePath | None = None,
    ) -> None:
        super().__init__(observation_space, action_space, width)
        if demonstrations is not None and source != "demonstrations":
            raise UsageError("The demonstrations would go unused: give source='demonstrations' with them.")
        self.source, self.weight, self.gamma = source, weight, gamma
        self._vector_source, self._demonstrations = vectors, demonstrations
        self._vectors: Vectors | None = None
        self._standard: tuple[th.Tensor, th.Tensor] | None = None
        self.head = nn.Linear(width, _DIM)

    def on_training_start(self, model: BaseAlgorithm) -> None:
        """Vectors and demonstrations are read here, so that a model loads without them."""
        if self._vectors is None:
            self._vectors = word_vectors(self._vector_source, vocabulary_of(self.observation_space), _DIM)
        if self.source == "demonstrations" and not self.episodes:
            shown = demonstrated_episodes(self._demonstrations, model, _DEMONSTRATED_EPISODES)
            self.episodes = Episodes(model.device)
            self.episodes.extend(map(self._with_mu, shown))

    def add_episodes(self, episodes: Iterable[Arrays]) -> None:
        if self.source == "rollouts":
            super().add_episodes(map(self._with_mu, episodes))
            self._standard = None

    def forward(self, latent: th.Tensor, steps: dict[str, th.Tensor]) -> dict[str, th.Tensor]:
        centre, scale = self._standard = self._standard or standardising(self.episodes.column("mu"))
        targets = (steps["mu"] - centre) / scale
        return {"feature_expectation_loss": nn.functional.mse_loss(self.head(latent), targets)}

    def _with_mu(self, episode: Arrays) -> Arrays:
        assert self._vectors is not None
        return {**episode, "mu": exact_mu(phi(episode["text"], self._vectors), self.gamma)}


@checked
def feature_expectations(
    source: Source = "rollouts",
    weight: NonNegative = 1.0,
    gamma: Probability = 0.9,
    vectors: FilePath | None = None,
    demonstrations: Demonstrations | FilePath | None = None,
    policy_kwargs: dict[str, object] | None = None,
) -> dict[str, dict[str, object]]:
    """Arguments that add `FeatureExpectationLoss` to stock PPO or A2C, which have no `auxiliary_losses`.

    Write `PPO(WordPolicy, env, **feature_expectations())`. Our own policy learners take them too.

    :param source: "rollouts" or "demonstrations".
    :param weight: Of the loss.
    :param gamma: The discount in mu.
    :param vectors: A word-vector file or a Hugging Face model.
    :param demonstrations: A `tw_envs.Demonstrations` or its file.
    :param policy_kwargs: The policy's other options.
    """
    options = {"source": source, "weight": weight, "gamma": gamma, "vectors": vectors, "demonstrations": demonstrations}
    return {"policy_kwargs": {**(policy_kwargs or {}), "feature_expectations": options}}

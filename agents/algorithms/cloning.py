"""Likelihood training on demonstrations: all nine models of El Asri, Trischler and Gordon's table 2."""

import os
from typing import ClassVar, NamedTuple

import numpy as np
import torch as th
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv

from tw_envs import Demonstrations
from tw_envs.common.checks import FilePath, NonNegative, Probability, Seed, UsageError, checked

from ..buffers.episodes import Arrays, demonstrated_episodes
from ..networks.reading import Inputs, as_tensors
from ..networks.vectors import Vectors, word_vectors
from ..policies.history import HistoryPolicy
from .imitation import Imitator
from .optimising import optimizer_step
from .options import BatchSize, GradientNorm, LearningRate, Verbosity
from .sarsa import SarsaEstimator, standardising


class Losses(NamedTuple):
    """Named as they are logged under `train/`."""

    likelihood_loss: th.Tensor
    feature_expectation_loss: th.Tensor


def cloning_losses(policy: HistoryPolicy, steps: Inputs) -> Losses:
    turns = policy(steps)
    likelihood = policy.decoder.negative_log_likelihood(turns, steps, policy.words)  # equations 1 and 2
    if policy.feature_head is None:
        return Losses(likelihood, likelihood.new_zeros(()))
    return Losses(likelihood, th.nn.functional.mse_loss(policy.feature_head(turns.history), steps["mu"]))  # equation 3


class Cloning(Imitator):
    """Learns the likelihood of demonstrations. The env is never stepped, and `learn` counts demonstrated steps.

    :param policy: "HistoryPolicy", or a subclass.
    :param env: A game, a `VecEnv` of games, or an id.
    :param demonstrations: A `tw_envs.Demonstrations` or its file. By default, the oracle's on the env's games.
    :param vectors: A word-vector file or a Hugging Face model, kept frozen. By default, vectors are learned.
    :param attention: Attend over the history's states.
    :param copy: Point at entities in the last observation.
    :param feature_weight: Of the feature-expectation loss, on targets of unit variance; the likelihood's is 1.
    :param feature_gamma: The discount in the feature expectations.
    :param learning_rate: A number, or a function of the share of training that is left.
    :param batch_size: Episodes for each update.
    :param max_grad_norm: Gradients are clipped to this norm.
    :param tensorboard_log: A folder for TensorBoard's files.
    :param policy_kwargs: The options of `HistoryPolicy`.
    :param verbose: 1 prints the log.
    :param seed: For the weights, the batches and the demonstrations.
    :param device: "auto", or a torch device.
    :param contextual: Run the model that `vectors` names over each sentence, in place of looking words up in it.
        Playing then needs that model too.
    """

    policy: HistoryPolicy
    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {"HistoryPolicy": HistoryPolicy}
    imitates = True

    @checked
    def __init__(
        self,
        policy: str | type[HistoryPolicy],
        env: GymEnv | str | None,
        demonstrations: Demonstrations | FilePath | None = None,
        vectors: FilePath | None = None,
        attention: bool = False,
        copy: bool = False,
        feature_weight: NonNegative = 0.0,
        feature_gamma: Probability = 0.5,
        learning_rate: LearningRate = 2e-3,
        batch_size: BatchSize = 32,
        max_grad_norm: GradientNorm = 10.0,
        tensorboard_log: FilePath | None = None,
        policy_kwargs: dict[str, object] | None = None,
        verbose: Verbosity = 0,
        seed: Seed | None = None,
        device: th.device | str = "auto",
        _init_setup_model: bool = True,
        *,
        contextual: bool = False,
    ) -> None:
        self.demonstrations, self.vectors = demonstrations, None if vectors is None else os.fspath(vectors)
        if contextual and vectors is None:
            raise UsageError("contextual=True needs a model to run: name a Hugging Face model as `vectors`.")
        parts = {"attention": attention, "copy": copy, "frozen_vectors": vectors is not None}
        parts |= {"feature_head": feature_weight > 0}
        super().__init__(
            policy,
            env,
            learning_rate,
            {**parts, **({"contextual": self.vectors} if contextual else {}), **(policy_kwargs or {})},
            tensorboard_log=tensorboard_log and str(tensorboard_log),  # type: ignore[arg-type]
            verbose=verbose,
            device=device,
            support_multi_env=True,
            seed=seed,
        )
        self._require_policy(HistoryPolicy)
        self.feature_weight, self.feature_gamma = feature_weight, feature_gamma
        self.batch_size, self.max_grad_norm = batch_size, max_grad_norm
        self.deterministic = True
        self.episodes: list[Arrays] = []
        if _init_setup_model:
            self._setup_model()

    def _setup_model(self) -> None:
        self.policy = self._build_policy()
        if self.vectors is not None:
            self.policy.words.vectors.weight.data.zero_()  # until they are fetched or loaded

    def train(self, steps: Arrays) -> None:
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        losses = cloning_losses(self.policy, as_tensors(steps, self.device))
        total = losses.likelihood_loss + self.feature_weight * losses.feature_expectation_loss
        optimizer_step(self.policy.optimizer, total, self.max_grad_norm)
        self._n_updates += 1
        for name, loss in losses._asdict().items():
            self.logger.record_mean(f"train/{name}", loss.item())

    def _study_demonstrations(self) -> None:
        """Done on `learn`, so that loading a model needs neither the demonstrations nor the vectors' source."""
        vectors, episodes = self._fixed_vectors(), demonstrated_episodes(self.demonstrations, self)
        if self.policy.feature_head is not None:
            estimator = SarsaEstimator(vectors, self.feature_gamma).fit(episodes)
            self.logger.record("train/estimator_error", estimator.relative_error(episodes[:200]))
            estimates = [estimator.mu(episode) for episode in episodes]
            centre, scale = standardising(np.concatenate(estimates))
            episodes = [{**each, "mu": (mu - centre) / scale} for each, mu in zip(episodes, estimates, strict=True)]
        self.episodes = episodes

    def _fixed_vectors(self) -> Vectors:
        """The frozen word vectors, fetched unless the policy has them; or random ones if it learns its own."""
        words = self.policy.words
        table, dim = words.vectors.weight.data, words.vectors.embedding_dim
        if self.vectors is None:
            return word_vectors(None, self.policy.vocabulary, dim)
        if not table.any() and words.in_context is not None:
            table.copy_(words.in_context.fit())
        elif not table.any():
            table.copy_(th.as_tensor(word_vectors(self.vectors, self.policy.vocabulary, dim)))
        return table.cpu().numpy()

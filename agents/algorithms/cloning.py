"""Likelihood training on demonstrations: all nine models of El Asri, Trischler and Gordon's table 2."""

import os
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch as th
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, MaybeCallback, Schedule

from tw_envs import Demonstrations
from tw_envs.common.checks import number, whole_number

from ..buffers.episodes import Arrays, demonstrated_episodes, join
from ..expectations.estimator import SarsaEstimator, standardising
from ..expectations.vectors import word_vectors
from ..networks.reading import Inputs
from ..policies.history import HistoryPolicy
from .optimising import descend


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


class Cloning(BaseAlgorithm):
    """The env gives the spaces and is never stepped. `learn` counts the demonstrations' steps.

    demonstrations: a `tw_envs.Demonstrations` or its file. By default, the oracle's on the env's games.
    vectors: a word-vector file or a Hugging Face model, kept frozen. By default, vectors are learned.
    attention: over the history's states. copy: point at entities in the last observation.
    feature_weight: of the feature-expectation loss, on targets of unit variance; the likelihood's is 1.
    batch_size: episodes for each update.
    """

    policy: HistoryPolicy
    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {"HistoryPolicy": HistoryPolicy}

    def __init__(
        self,
        policy: str | type[HistoryPolicy],
        env: GymEnv | str,
        demonstrations: Demonstrations | str | os.PathLike[str] | None = None,
        vectors: str | os.PathLike[str] | None = None,
        attention: bool = False,
        copy: bool = False,
        feature_weight: float = 0.0,
        feature_gamma: float = 0.5,
        learning_rate: float | Schedule = 2e-3,
        batch_size: int = 32,
        max_grad_norm: float = 10.0,
        tensorboard_log: str | None = None,
        policy_kwargs: dict[str, Any] | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: th.device | str = "auto",
        _init_setup_model: bool = True,
    ) -> None:
        self.feature_weight = number("feature_weight", feature_weight, 0)
        parts = {"attention": attention, "copy": copy, "frozen_vectors": vectors is not None}
        policy_kwargs = {**parts, "feature_head": feature_weight > 0, **(policy_kwargs or {})}
        logging: dict[str, Any] = {"tensorboard_log": tensorboard_log, "verbose": verbose}
        super().__init__(
            policy, env, learning_rate, policy_kwargs, device=device, support_multi_env=True, seed=seed, **logging
        )
        self.demonstrations, self.vectors = demonstrations, vectors and os.fspath(vectors)
        self.feature_gamma = number("feature_gamma", feature_gamma, 0, 1)
        self.batch_size = whole_number("batch_size", batch_size, 1)
        self.max_grad_norm = max_grad_norm
        self.deterministic = True
        self.episodes: list[Arrays] = []
        if _init_setup_model:
            self._setup_model()

    def _setup_model(self) -> None:
        self._setup_lr_schedule()
        self.set_random_seed(self.seed)
        policy = self.policy_class(self.observation_space, self.action_space, self.lr_schedule, **self.policy_kwargs)
        assert isinstance(policy, HistoryPolicy)
        self.policy = policy.to(self.device)

    def learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int = 20,
        tb_log_name: str = "Cloning",
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        total, callback = self._setup_learn(total_timesteps, callback, reset_num_timesteps, tb_log_name, progress_bar)
        if not self.episodes:
            self._study_demonstrations()
        callback.on_training_start(locals(), globals())
        while self.num_timesteps < total:
            callback.on_rollout_start()
            steps = join(
                [self.episodes[index] for index in np.random.randint(len(self.episodes), size=self.batch_size)]
            )
            self._update_current_progress_remaining(self.num_timesteps, total)
            self.train(steps)
            self.num_timesteps += len(steps["first"])
            callback.update_locals({"dones": steps["first"], "infos": []})
            if not callback.on_step():
                break
            callback.on_rollout_end()
            if log_interval and self._n_updates % log_interval == 0:
                self.dump_logs()
        callback.on_training_end()
        return self

    def train(self, steps: Arrays) -> None:
        self._update_learning_rate(self.policy.optimizer)
        losses = cloning_losses(
            self.policy, {key: th.as_tensor(part, device=self.device) for key, part in steps.items()}
        )
        total = losses.likelihood_loss + self.feature_weight * losses.feature_expectation_loss
        descend(self.policy.optimizer, total, self.max_grad_norm)
        self._n_updates += 1
        for name, loss in losses._asdict().items():
            self.logger.record_mean(f"train/{name}", loss.item())

    def dump_logs(self) -> None:
        self.logger.record("time/total_timesteps", self.num_timesteps, exclude="tensorboard")
        self.logger.dump(self.num_timesteps)

    def _study_demonstrations(self) -> None:
        """Done on `learn`, so that loading a model needs neither the demonstrations nor the vectors' source."""
        table = self.policy.words.vectors
        vectors = word_vectors(self.vectors, self.policy.vocabulary, table.embedding_dim)
        if self.vectors is not None:
            table.weight.data.copy_(th.as_tensor(vectors))
        episodes = demonstrated_episodes(self.demonstrations, self)
        if self.policy.feature_head is not None:
            estimator = SarsaEstimator(vectors, self.feature_gamma).fit(episodes)
            self.logger.record("train/estimator_error", estimator.relative_error(episodes[:200]))
            estimates = [estimator.mu(episode) for episode in episodes]
            centre, scale = standardising(np.concatenate(estimates))
            episodes = [{**each, "mu": (mu - centre) / scale} for each, mu in zip(episodes, estimates, strict=True)]
        self.episodes = episodes

    def _excluded_save_params(self) -> list[str]:
        in_memory = ["demonstrations"] if isinstance(self.demonstrations, Demonstrations) else []
        return [*super()._excluded_save_params(), "episodes", *in_memory]

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        return ["policy", "policy.optimizer"], []

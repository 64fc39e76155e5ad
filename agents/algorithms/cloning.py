"""Likelihood training on demonstrations: our policies, and all nine models of El Asri, Trischler and Gordon."""

import os
from typing import Any, ClassVar, Self

import numpy as np
import torch as th
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, MaybeCallback

from tw_envs import Demonstrations
from tw_envs.common.checks import Count, FilePath, NonNegative, Probability, Seed, UsageError, checked, refusal

from ..losses.sarsa import SarsaEstimator, standardising
from ..nn.shapes import Steps
from ..nn.vectors import Vectors, word_vectors
from ..policies.actor_critic import WordPolicy
from ..policies.history import HistoryPolicy
from ..rollouts.episodes import Episodes, demonstrated_episodes
from .base import Learner
from .options import BatchSize, GradientNorm, LearningRate, Verbosity


class Cloning(Learner):
    """Learns the likelihood of demonstrations. The env is never stepped, and `learn` counts demonstrated steps.

    :param policy: "HistoryPolicy" or "WordPolicy", or a subclass. The papers' options are for the first.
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
    :param policy_kwargs: The policy's options.
    :param verbose: 1 prints the log.
    :param seed: For the weights, the batches and the demonstrations.
    :param device: A torch device, or "auto" for the one that trains this network faster.
    :param contextual: Run the model that `vectors` names over each sentence, in place of looking words up in it.
        Playing then needs that model too.
    :param n_demonstrations: Episodes of the oracle to learn from, by default one for each game. Where it plays a game
        in several ways, more keep the network from learning one by heart.
    :param deterministic: Whether its usual play is greedy. By default a `HistoryPolicy`'s is.
    :param compile: Whether to act and learn through `torch.compile`. By default a GPU does, and a CPU does not.
    """

    policy: Any  # a HistoryPolicy or a WordPolicy
    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {"HistoryPolicy": HistoryPolicy, "WordPolicy": WordPolicy}
    network_options = ("attention", "copy", "contextual")
    state_names = ("episodes",)
    imitates = True

    @checked
    def __init__(
        self,
        policy: str | type[HistoryPolicy] | type[WordPolicy],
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
        n_demonstrations: Count | None = None,
        deterministic: bool | None = None,
        compile: bool | None = None,
    ) -> None:
        self.demonstrations, self.vectors = demonstrations, None if vectors is None else os.fspath(vectors)
        if contextual and vectors is None:
            raise UsageError("contextual=True needs a model to run: name a Hugging Face model as `vectors`.")
        parts = {"attention": attention, "copy": copy, "frozen_vectors": vectors is not None}
        parts |= {"feature_head": feature_weight > 0, "contextual": contextual and self.vectors}  # type: ignore[dict-item]
        super().__init__(
            policy,
            env,
            learning_rate,
            {name: part for name, part in parts.items() if part} | (policy_kwargs or {}),
            tensorboard_log=tensorboard_log and str(tensorboard_log),
            verbose=verbose,
            device=device,
            support_multi_env=True,
            seed=seed,
        )
        self.feature_weight, self.feature_gamma, self.n_demonstrations = feature_weight, feature_gamma, n_demonstrations
        self.batch_size, self.max_grad_norm, self.compile = batch_size, max_grad_norm, compile
        self.deterministic = issubclass(self.policy_class, HistoryPolicy) if deterministic is None else deterministic
        if _init_setup_model:
            self._setup_model()

    def _setup_model(self) -> None:
        self.policy = self._build_policy(HistoryPolicy, WordPolicy)
        self.episodes = Episodes(self.device, seed=np.random.randint(2**31))
        if self.feature_weight and not self.policy_kwargs.get("feature_head"):
            raise refusal("feature_weight", self.feature_weight, "leave it out, since this network has no such head")
        if self.vectors is not None:
            self.policy.words.vectors.weight.data.zero_()  # until they are fetched or loaded

    def loss(self, batch: Steps) -> Steps:
        terms = {name: each @ batch["weight"] for name, each in self.policy.imitation_losses(batch).items()}
        feature_loss = self.feature_weight * terms.get("feature_expectation_loss", 0.0)
        return {"loss": terms["likelihood_loss"] + feature_loss, **terms}

    def learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int = 20,
        tb_log_name: str = "Cloning",
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        """As SB3's `learn`. `log_interval` counts updates."""
        total, callback = self._setup_learn(total_timesteps, callback, reset_num_timesteps, tb_log_name, progress_bar)
        if not self.episodes:
            self._study_demonstrations()
        callback.on_training_start(locals(), globals())
        while self.num_timesteps < total:
            callback.on_rollout_start()
            self._update_current_progress_remaining(self.num_timesteps, total)
            self.begin_updates()
            numbers, first = self.episodes.draw(self.batch_size)
            batch = self.episodes.steps.batch(numbers, first, fixed_shapes=bool(self.compiler))
            self.descend(self.measure(batch)["loss"], batch)
            self._n_updates, self.num_timesteps = self._n_updates + 1, self.num_timesteps + len(numbers)
            self.log_updates()
            callback.update_locals({"dones": first, "infos": []})
            if not callback.on_step():
                break
            callback.on_rollout_end()
            if log_interval and self._n_updates % log_interval == 0:
                self.dump_logs()
        callback.on_training_end()
        return self

    def dump_logs(self) -> None:
        self.logger.record("time/total_timesteps", self.num_timesteps, exclude="tensorboard")
        self.logger.dump(self.num_timesteps)

    def set_env(self, env: GymEnv, force_reset: bool = True) -> None:
        """Learn from the oracle of this env from now on, unless `demonstrations` were given."""
        super().set_env(env, force_reset)
        self.episodes.numbers.clear()

    def _study_demonstrations(self) -> None:
        """Done on `learn`, so that loading a model needs neither the demonstrations nor the vectors' source."""
        episodes = demonstrated_episodes(self.demonstrations, self, self.n_demonstrations)
        if isinstance(self.policy, HistoryPolicy):
            vectors = self._fixed_vectors(self.policy)
            if self.policy.feature_head is not None:
                estimator = SarsaEstimator(vectors, self.feature_gamma).fit(episodes)
                self.logger.record("train/estimator_error", estimator.relative_error(episodes[:200]))
                estimates = [th.from_numpy(estimator.mu(episode)) for episode in episodes]
                centre, scale = standardising(th.cat(estimates))
                for episode, mu in zip(episodes, estimates, strict=True):
                    episode["mu"] = ((mu - centre) / scale).numpy()
        self.episodes.extend(episodes)

    def _fixed_vectors(self, policy: HistoryPolicy) -> Vectors:
        """The frozen word vectors, fetched unless the policy has them; or random ones if it learns its own."""
        table, in_context = policy.words.vectors.weight.data, policy.words.in_context
        if self.vectors is None:
            return word_vectors(None, policy.vocabulary, table.shape[1])
        if not table.any() and in_context is not None:
            table.copy_(in_context.fit())
        elif not table.any():
            table.copy_(th.as_tensor(word_vectors(self.vectors, policy.vocabulary, table.shape[1])))
        return table.cpu().numpy()

    def _excluded_save_params(self) -> list[str]:
        in_memory = ["demonstrations"] if isinstance(self.demonstrations, Demonstrations) else []
        return [*super()._excluded_save_params(), "episodes", *in_memory]


class WordCloning(Cloning):
    """`Cloning` with the defaults that suit a `WordPolicy`. `WordPPO` or `REINFORCE` can go on from its weights.

    :param policy: "WordPolicy", or a subclass.
    :param env: A game, a `VecEnv` of games, or an id. It is never stepped, and `learn` counts demonstrated steps.
    :param demonstrations: A `tw_envs.Demonstrations` or its file. By default, the oracle's on the env's games.
    :param learning_rate: A number, or a function of the share of training that is left.
    :param batch_size: Episodes for each update.
    :param max_grad_norm: Gradients are clipped to this norm.
    :param options: The others of `Cloning`, such as `policy_kwargs`, `seed` and `device`.
    """

    imitates = False  # it is validated by its own play

    def __init__(
        self,
        policy: str | type[WordPolicy],
        env: GymEnv | str | None,
        demonstrations: Demonstrations | FilePath | None = None,
        learning_rate: LearningRate = 3e-3,
        batch_size: BatchSize = 16,
        max_grad_norm: GradientNorm = 1.0,
        **options: object,
    ) -> None:
        own = {"learning_rate": learning_rate, "batch_size": batch_size, "max_grad_norm": max_grad_norm}
        super().__init__(policy, env, demonstrations, **own, **options)  # type: ignore[arg-type]

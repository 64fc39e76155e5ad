"""Behaviour cloning for the policy that our reinforcement learners train."""

from typing import ClassVar

import torch as th
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv

from tw_envs import Demonstrations
from tw_envs.common.checks import FilePath, Seed, checked

from ..buffers.episodes import Arrays, demonstrated_episodes
from ..policies.actor_critic import WordPolicy
from .imitation import Imitator
from .optimising import optimizer_step
from .options import BatchSize, GradientNorm, LearningRate, Verbosity


class WordCloning(Imitator):
    """Teaches a `WordPolicy` the demonstrated commands. `WordPPO` or `REINFORCE` can go on from its weights.

    :param policy: "WordPolicy", or a subclass.
    :param env: A game, a `VecEnv` of games, or an id. It is never stepped, and `learn` counts demonstrated steps.
    :param demonstrations: A `tw_envs.Demonstrations` or its file. By default, the oracle's on the env's games.
    :param learning_rate: A number, or a function of the share of training that is left.
    :param batch_size: Episodes for each update.
    :param max_grad_norm: Gradients are clipped to this norm.
    :param tensorboard_log: A folder for TensorBoard's files.
    :param policy_kwargs: The options of `WordPolicy`.
    :param verbose: 1 prints the log.
    :param seed: For the weights, the batches and the demonstrations.
    :param device: "auto", or a torch device.
    """

    policy: WordPolicy
    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {"WordPolicy": WordPolicy}

    @checked
    def __init__(
        self,
        policy: str | type[WordPolicy],
        env: GymEnv | str | None,
        demonstrations: Demonstrations | FilePath | None = None,
        learning_rate: LearningRate = 3e-3,
        batch_size: BatchSize = 16,
        max_grad_norm: GradientNorm = 1.0,
        tensorboard_log: FilePath | None = None,
        policy_kwargs: dict[str, object] | None = None,
        verbose: Verbosity = 0,
        seed: Seed | None = None,
        device: th.device | str = "auto",
        _init_setup_model: bool = True,
    ) -> None:
        super().__init__(
            policy,
            env,
            learning_rate,
            policy_kwargs,
            tensorboard_log=tensorboard_log and str(tensorboard_log),  # type: ignore[arg-type]
            verbose=verbose,
            device=device,
            support_multi_env=True,
            seed=seed,
        )
        self._require_policy(WordPolicy)
        self.demonstrations, self.episodes = demonstrations, []
        self.batch_size, self.max_grad_norm = batch_size, max_grad_norm
        if _init_setup_model:
            self._setup_model()

    def _setup_model(self) -> None:
        self.policy = self._build_policy()

    def _study_demonstrations(self) -> None:
        self.episodes = [self.policy.with_trail(each) for each in demonstrated_episodes(self.demonstrations, self)]

    def train(self, steps: Arrays) -> None:
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        batch = self.policy.as_tensors(steps)
        loss = -self.policy.evaluate_actions(batch, batch["action"])[1].mean()
        optimizer_step(self.policy.optimizer, loss, self.max_grad_norm)
        self._n_updates += 1
        self.logger.record_mean("train/likelihood_loss", loss.item())

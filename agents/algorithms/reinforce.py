"""REINFORCE with baseline, as in Toledo, Buys and Shock, equations 3 and 4."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
import torch as th
from numpy.typing import NDArray
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv

from tw_envs.common.checks import Between, Count, FilePath, NonNegative, Probability, Seed, checked

from ..losses.auxiliary import MakeLoss
from ..nn.shapes import Steps
from ..policies.actor_critic import WordPolicy
from ..rollouts.buffer import end_to_end, minibatches
from ..rollouts.collector import Collector
from ..rollouts.transfer import Flags, Numbers
from .base import RecurrentLearner, with_losses
from .optimising import normalised
from .options import GradientNorm, LearningRate, Verbosity

FALLING_RATE = LinearSchedule(3e-3, 0.0, 1.0)
_FEWEST_EPISODES, _ENVS_FOR_EACH_EPISODE = 16, 4  # in a round, by default


def discounted_returns(rewards: NDArray[Any], last: Flags, gamma: float) -> NDArray[np.float32]:
    """For episodes that lie end to end."""
    returns, ends, future = rewards.tolist(), last.tolist(), 0.0
    for step in reversed(range(len(returns))):
        future = returns[step] = returns[step] + (0.0 if ends[step] else gamma * future)
    return np.array(returns, np.float32)


class REINFORCE(RecurrentLearner, OnPolicyAlgorithm):
    """Monte Carlo policy gradients from whole episodes. A truncated episode gets no estimate of its future.

    :param policy: "WordPolicy", or a subclass.
    :param env: A game, a `VecEnv` of games, or an id.
    :param learning_rate: A number, or a function of the share of training that is left. By default it falls from
        0.003 to 0.
    :param n_episodes: Finished episodes for each round of updates. By default 16, or a quarter of the envs if that is
        more: with far fewer, most steps would be stale, and the policy could collapse to one command.
    :param batch_size: Steps for each update, in one pass over the round. 0 makes one update of them all.
    :param gamma: The discount.
    :param ent_coef: The weight of each word's entropy.
    :param vf_coef: The weight of the baseline's loss.
    :param max_grad_norm: Gradients are clipped to this norm.
    :param normalize_advantage: Give each batch's advantages mean 0 and variance 1.
    :param weigh_stale_steps: Weigh each step by min(1, its probability now / its probability when it was played).
    :param tensorboard_log: A folder for TensorBoard's files.
    :param policy_kwargs: The options of `WordPolicy`.
    :param verbose: 1 prints the log.
    :param seed: For the weights, the actions and the games.
    :param device: A torch device, or "auto" for the one that trains this network faster.
    :param lock_step: Start all envs together and update once all have finished, so that no step was played under
        older weights. `n_episodes` is rounded up to a multiple of the envs. A `VecEnv` cannot pause an env, so one
        that is done plays at random meanwhile: wrappers see those steps, and the learner ignores them.
    :param final_baseline: Subtract the baseline at an episode's last step too. The authors' code does not.
    :param auxiliary_losses: Subclasses of `AuxiliaryLoss`, or partials of them.
    :param compile: Whether to act and learn through `torch.compile`. By default a GPU does, and a CPU does not.
    :param stats_window_size: How many episodes the logged means cover.
    """

    policy: WordPolicy
    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {"WordPolicy": WordPolicy}
    unsaved = ("episodes",)

    @checked
    def __init__(
        self,
        policy: str | type[WordPolicy],
        env: GymEnv | str | None,
        learning_rate: LearningRate = FALLING_RATE,
        n_episodes: Annotated[int, Between(1, 100_000)] | None = None,
        batch_size: Annotated[int, Between(0, 1_000_000)] | None = 256,
        gamma: Probability = 0.7,
        ent_coef: NonNegative = 0.05,
        vf_coef: NonNegative = 0.5,
        max_grad_norm: GradientNorm = 5.0,
        normalize_advantage: bool = True,
        weigh_stale_steps: bool = True,
        tensorboard_log: FilePath | None = None,
        policy_kwargs: dict[str, object] | None = None,
        verbose: Verbosity = 0,
        seed: Seed | None = None,
        device: th.device | str = "auto",
        _init_setup_model: bool = True,
        *,
        lock_step: bool = False,
        final_baseline: bool = True,
        auxiliary_losses: Sequence[MakeLoss] = (),
        compile: bool | None = None,
        stats_window_size: Count = 100,
    ) -> None:
        super().__init__(
            policy,
            env,
            learning_rate,
            n_steps=1,
            gamma=gamma,
            gae_lambda=1.0,
            ent_coef=ent_coef,
            vf_coef=vf_coef,
            max_grad_norm=max_grad_norm,
            use_sde=False,
            sde_sample_freq=-1,
            stats_window_size=stats_window_size,
            tensorboard_log=tensorboard_log and str(tensorboard_log),
            policy_kwargs=with_losses(policy_kwargs, auxiliary_losses),
            verbose=verbose,
            seed=seed,
            device=device,
            _init_setup_model=False,
        )
        self.n_episodes, self.batch_size, self.lock_step = n_episodes, batch_size, lock_step
        self.normalize_advantage, self.weigh_stale_steps = normalize_advantage, weigh_stale_steps
        self.final_baseline, self.compile = final_baseline, compile
        self.episodes: list[Numbers] = []  # the steps of each that the latest rollout finished
        if _init_setup_model:
            self._setup_model()

    def _setup_model(self) -> None:
        self.policy = self._build_policy(WordPolicy)
        self.rollout_buffer = None  # type: ignore[assignment]  # whole episodes take its place

    def loss(self, batch: Steps) -> Steps:
        values, log_prob, entropy = self.policy.evaluate_actions(batch, batch["action"])
        values, weight = values.flatten(), batch["weight"]
        advantages = (batch["return"] - values * batch["has_baseline"]).detach()
        if self.normalize_advantage:  # not in the paper
            advantages = normalised(advantages, weight)
        if self.weigh_stale_steps:  # not in the paper: a step that the policy has since dropped counts for less
            advantages = advantages * (log_prob.detach() - batch["score"]).exp().clamp(max=1)
        policy_loss = -(advantages * log_prob) @ weight
        value_loss = (batch["return"] - values).square() @ weight
        entropy_loss = -entropy @ weight
        loss = policy_loss + self.vf_coef * value_loss + self.ent_coef * entropy_loss
        return {"loss": loss, "policy_loss": policy_loss, "value_loss": value_loss, "entropy_loss": entropy_loss}

    def collect_rollouts(
        self, env: VecEnv, callback: BaseCallback, rollout_buffer: RolloutBuffer, n_rollout_steps: int
    ) -> bool:
        self.policy.set_training_mode(False)
        self.episodes = []
        self.release_steps(keep_episodes=True)
        callback.on_rollout_start()
        wanted = self.n_episodes or max(_FEWEST_EPISODES, env.num_envs // _ENVS_FOR_EACH_EPISODE)
        resting = np.zeros(env.num_envs, np.bool_)  # in lock step, the envs that wait for the others
        while len(self.episodes) < wanted or resting.any():
            played = self.play_step(callback, chooses=~resting, resting=resting)
            self.episodes += played.recorded.ended.values()
            if self.lock_step and env.num_envs > 1:
                resting = resting | played.dones
                if resting.all():
                    self._last_obs, self._last_episode_starts = env.reset(), resting  # type: ignore[assignment]
                    self.collector, resting = Collector(self.policy, self.steps, env.num_envs), ~resting
                self._can_go_on = not resting.any()  # a `learn` that stops here cannot go on with this round
            if not played.goes_on:
                return False
        callback.on_rollout_end()
        return True

    def train(self) -> None:
        self.begin_updates()
        numbers, first = end_to_end(self.episodes)
        last, has_memory = np.roll(first, -1), self.policy.memory > 0
        returns = discounted_returns(self.steps.column("reward", numbers).cpu().numpy(), last, self.gamma)
        for rows in minibatches(first, self.batch_size, keep_sequences=has_memory):
            columns = {"return": returns[rows], "has_baseline": self.final_baseline | ~last[rows]}
            sequences = first[rows] if has_memory else None
            batch = self.steps.batch(numbers[rows], sequences, fixed_shapes=bool(self.compiler), **columns)
            self.descend(self.measure(batch)["loss"], batch)
            self._n_updates += 1
        self.log_updates()

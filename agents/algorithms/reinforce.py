"""REINFORCE with baseline, as in Toledo, Buys and Shock, equations 3 and 4."""

import warnings
from collections.abc import Sequence
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
import torch as th
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv

from tw_envs.common.checks import Between, Count, FilePath, NonNegative, Probability, Seed, checked

from ..buffers.episodes import Arrays, EpisodeCollector, discounted_returns, join, minibatches
from ..policies.actor_critic import WordPolicy
from ..policies.auxiliary_loss import MakeLoss
from .base import RecurrentLearner, with_losses
from .optimising import optimizer_step
from .options import GradientNorm, LearningRate, Verbosity

FALLING_RATE = LinearSchedule(3e-3, 0.0, 1.0)
_RISKY_STALENESS = 8  # rounds of updates that pass while one episode is played


class Losses(NamedTuple):
    """Named as SB3 logs them under `train/`."""

    policy_loss: th.Tensor
    value_loss: th.Tensor
    entropy_loss: th.Tensor


def reinforce_losses(
    log_prob: th.Tensor,
    values: th.Tensor,
    entropy: th.Tensor,
    returns: th.Tensor,
    normalize_advantage: bool = False,
    old_log_prob: th.Tensor | None = None,
    has_baseline: th.Tensor | bool = True,
) -> Losses:
    advantages = (returns - values * has_baseline).detach()
    if normalize_advantage and len(advantages) > 1:  # not in the paper
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    if old_log_prob is not None:  # not in the paper: a step that the policy has since dropped counts for less
        advantages = advantages * (log_prob.detach() - old_log_prob).exp().clamp(max=1)
    return Losses(-(advantages * log_prob).mean(), (returns - values).square().mean(), -entropy.mean())


class REINFORCE(RecurrentLearner, OnPolicyAlgorithm):
    """Monte Carlo policy gradients from whole episodes. A truncated episode gets no estimate of its future.

    :param policy: "WordPolicy", or a subclass.
    :param env: A game, a `VecEnv` of games, or an id.
    :param learning_rate: A number, or a function of the share of training that is left. By default it falls from
        0.003 to 0.
    :param n_episodes: Finished episodes for each round of updates.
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
    :param device: "auto", or a torch device.
    :param lock_step: Start all envs together and update once all have finished, so that no step was played under
        older weights. `n_episodes` is rounded up to a multiple of the envs. A `VecEnv` cannot pause an env, so one
        that is done repeats its last action meanwhile: wrappers see those steps, and the learner ignores them.
    :param final_baseline: Subtract the baseline at an episode's last step too. The authors' code does not.
    :param auxiliary_losses: Subclasses of `AuxiliaryLoss`, or partials of them.
    :param stats_window_size: How many episodes the logged means cover.
    """

    policy: WordPolicy
    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {"WordPolicy": WordPolicy}

    @checked
    def __init__(
        self,
        policy: str | type[WordPolicy],
        env: GymEnv | str | None,
        learning_rate: LearningRate = FALLING_RATE,
        n_episodes: Annotated[int, Between(1, 100_000)] = 16,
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
        stats_window_size: Count = 100,
    ) -> None:
        super().__init__(
            policy,
            env,  # type: ignore[arg-type]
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
            tensorboard_log=tensorboard_log and str(tensorboard_log),  # type: ignore[arg-type]
            policy_kwargs=with_losses(policy_kwargs, auxiliary_losses),
            verbose=verbose,
            seed=seed,
            device=device,
            _init_setup_model=False,
        )
        self._require_policy(WordPolicy)
        self.n_episodes, self.batch_size, self.lock_step = n_episodes, batch_size or 0, lock_step
        self.normalize_advantage, self.weigh_stale_steps = normalize_advantage, weigh_stale_steps
        self.final_baseline, self.deterministic = final_baseline, False
        self.episodes: list[Arrays] = []
        if _init_setup_model:
            self._setup_model()

    def _setup_model(self) -> None:
        self.policy = self._build_policy()
        self.rollout_buffer = None  # type: ignore[assignment]  # whole episodes take its place

    def _warn_of_stale_updates(self) -> None:
        if not self.lock_step and self.n_envs >= _RISKY_STALENESS * self.n_episodes:
            warnings.warn(
                f"With {self.n_envs} envs and n_episodes={self.n_episodes}, about {self.n_envs // self.n_episodes} "
                "rounds of updates pass while an episode is played. Learning from such stale steps can make the "
                f"policy collapse: give lock_step=True, or n_episodes={self.n_envs}.",
                stacklevel=4,
            )

    def collect_rollouts(
        self, env: VecEnv, callback: BaseCallback, rollout_buffer: RolloutBuffer, n_rollout_steps: int
    ) -> bool:
        if self.num_timesteps == self._num_timesteps_at_start:
            self._warn_of_stale_updates()
        self.policy.set_training_mode(False)
        self.episodes = []
        callback.on_rollout_start()
        idle = np.zeros(env.num_envs, np.bool_)  # in lock step, the envs that wait for the others
        actions = np.zeros((env.num_envs, len(self.policy.action_space.columns)), np.int64)
        while len(self.episodes) < self.n_episodes or idle.any():
            step = self._begin_step()
            with th.no_grad():
                latent, mask, state = self.policy.forward_step(step, ~idle)
                choice = self.policy.heads(latent, mask, with_entropy=False)
            actions, log_prob = actions.copy(), np.zeros(env.num_envs, np.float32)
            actions[~idle], log_prob[~idle] = choice.actions.cpu().numpy(), choice.log_prob.cpu().numpy()
            new_obs, rewards, dones, infos = env.step(self._env_actions(actions))
            for index in np.flatnonzero(idle):
                dones[index], infos[index] = False, {}
            self.num_timesteps += int((~idle).sum())
            callback.update_locals(locals())
            keep_going = callback.on_step()
            self._update_info_buffer(infos, dones)
            played = {**step.inputs, "action": actions, "reward": rewards, "log_prob": log_prob}
            self.episodes += self._collect(played, dones).values()
            self._end_step(new_obs, dones, state)
            if self.lock_step and env.num_envs > 1:
                idle = idle | dones
                if idle.all():
                    self._end_step(env.reset(), idle, state)
                    self._collector, idle = EpisodeCollector(env.num_envs), ~idle
                self._is_mid_step = bool(idle.any())  # a `learn` that stops here cannot go on with this round
            if not keep_going:
                return False
        callback.on_rollout_end()
        return True

    def train(self) -> None:
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        steps = join([{**each, "return": discounted_returns(each["reward"], self.gamma)} for each in self.episodes])
        steps["has_baseline"] = self.final_baseline | ~np.roll(steps["first"], -1)
        history = []
        for indices in minibatches(steps["first"], self.batch_size, keep_sequences=self.policy.memory > 0):
            batch = self.policy.as_tensors({key: values[indices] for key, values in steps.items()})
            values, log_prob, entropy = self.policy.evaluate_actions(batch, batch["action"])
            old_log_prob = batch["log_prob"] if self.weigh_stale_steps else None
            losses = reinforce_losses(
                log_prob,
                values.flatten(),
                entropy,
                batch["return"],
                self.normalize_advantage,
                old_log_prob,
                batch["has_baseline"],
            )
            loss = losses.policy_loss + self.vf_coef * losses.value_loss + self.ent_coef * losses.entropy_loss
            optimizer_step(self.policy.optimizer, loss + self._auxiliary_loss(batch), self.max_grad_norm)
            history.append([part.item() for part in losses])
        self._n_updates += len(history)
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        for name, mean in zip(Losses._fields, np.mean(history, 0), strict=True):
            self.logger.record(f"train/{name}", mean)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "episodes"]

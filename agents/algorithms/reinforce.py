"""REINFORCE with baseline, as in Toledo, Buys and Shock, equations 3 and 4."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch as th
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, Schedule
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv

from tw_envs.common.checks import number, whole_number

from ..buffers.episodes import Arrays, discounted_returns, join, minibatches
from ..policies.actor_critic import WordPolicy
from .optimising import descend
from .remembering import Remembering, without_hidden

FALLING_RATE = LinearSchedule(3e-3, 0.0, 1.0)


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
) -> Losses:
    advantages = (returns - values).detach()
    if normalize_advantage and len(advantages) > 1:  # not in the paper
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    if old_log_prob is not None:  # not in the paper: a step that the policy has since dropped counts for less
        advantages = advantages * (log_prob.detach() - old_log_prob).exp().clamp(max=1)
    return Losses(-(advantages * log_prob).mean(), (returns - values).square().mean(), -entropy.mean())


class REINFORCE(Remembering, OnPolicyAlgorithm):
    """Monte Carlo policy gradients from whole episodes. A truncated episode gets no estimate of its future.

    n_episodes: finished episodes for each round of updates.
    batch_size: steps for each update, in one pass over the round. 0 makes one update of them all.
    weigh_stale_steps: weigh each step by min(1, its probability now / its probability when it was played).
    ent_coef: the weight of each word's entropy.
    """

    policy: WordPolicy
    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {"WordPolicy": WordPolicy}

    def __init__(
        self,
        policy: str | type[WordPolicy],
        env: GymEnv | str,
        learning_rate: float | Schedule = FALLING_RATE,
        n_episodes: int = 16,
        batch_size: int = 256,
        gamma: float = 0.7,
        ent_coef: float = 0.05,
        vf_coef: float = 0.5,
        max_grad_norm: float = 5.0,
        normalize_advantage: bool = True,
        weigh_stale_steps: bool = True,
        tensorboard_log: str | None = None,
        policy_kwargs: dict[str, Any] | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: th.device | str = "auto",
        _init_setup_model: bool = True,
    ) -> None:
        super().__init__(
            policy,
            env,
            learning_rate,
            n_steps=1,  # the base class's rollout buffer stays unused
            gamma=number("gamma", gamma, 0, 1),
            gae_lambda=1.0,
            ent_coef=number("ent_coef", ent_coef, 0),
            vf_coef=number("vf_coef", vf_coef, 0),
            max_grad_norm=max_grad_norm,
            use_sde=False,
            sde_sample_freq=-1,
            tensorboard_log=tensorboard_log,
            policy_kwargs=policy_kwargs,
            verbose=verbose,
            seed=seed,
            device=device,
            _init_setup_model=False,
        )
        self._require_policy(WordPolicy)
        self.n_episodes = whole_number("n_episodes", n_episodes, 1)
        self.batch_size = whole_number("batch_size", batch_size or 0, 0)
        self.normalize_advantage = normalize_advantage
        self.weigh_stale_steps = weigh_stale_steps
        self.deterministic = False
        self.episodes: list[Arrays] = []
        if _init_setup_model:
            self._setup_model()

    def collect_rollouts(
        self, env: VecEnv, callback: BaseCallback, rollout_buffer: RolloutBuffer, n_rollout_steps: int
    ) -> bool:
        self.policy.set_training_mode(False)
        self.episodes = []
        callback.on_rollout_start()
        while len(self.episodes) < self.n_episodes:
            perception = self._perceive()
            with th.no_grad():
                thought, mask, state = self.policy.consider(perception)
                choice = self.policy.heads(thought, mask)
            actions = choice.actions.cpu().numpy()
            new_obs, rewards, dones, infos = env.step(self.policy.for_env(actions))
            self.num_timesteps += env.num_envs
            callback.update_locals(locals())
            keep_going = callback.on_step()
            self._update_info_buffer(infos, dones)
            step = {"action": actions, "reward": rewards, "log_prob": choice.log_prob.cpu().numpy()}
            self.episodes += self._collector.add(without_hidden(perception.inputs) | step, dones).values()
            assert isinstance(new_obs, dict)
            self._last_obs, self._last_episode_starts, self._state = new_obs, dones, state
            if not keep_going:
                return False
        callback.on_rollout_end()
        return True

    def train(self) -> None:
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        steps = join([{**each, "return": discounted_returns(each["reward"], self.gamma)} for each in self.episodes])
        history = []
        for indices in minibatches(steps["first"], self.batch_size, keep_sequences=self.policy.memory > 0):
            batch = self.policy.as_tensors({key: values[indices] for key, values in steps.items()})
            values, log_prob, entropy = self.policy.evaluate_actions(batch, batch["action"])
            old_log_prob = batch["log_prob"] if self.weigh_stale_steps else None
            losses = reinforce_losses(
                log_prob, values.flatten(), entropy, batch["return"], self.normalize_advantage, old_log_prob
            )
            loss = losses.policy_loss + self.vf_coef * losses.value_loss + self.ent_coef * losses.entropy_loss
            descend(self.policy.optimizer, loss, self.max_grad_norm)
            history.append([part.item() for part in losses])
        self._n_updates += len(history)
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        for name, mean in zip(Losses._fields, np.mean(history, 0), strict=True):
            self.logger.record(f"train/{name}", mean)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "episodes"]

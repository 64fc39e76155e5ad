"""PPO (Schulman et al. 2017) with masks, memory and auxiliary losses together. A test holds its update to SB3's."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
import torch as th
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import DictRolloutBuffer, RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import DictRolloutBufferSamples, GymEnv, Schedule
from stable_baselines3.common.utils import FloatSchedule, explained_variance
from stable_baselines3.common.vec_env import VecEnv

from tw_envs.common.checks import Between, Count, FilePath, NonNegative, Positive, Probability, Seed, checked, refusal

from ..buffers.rollout import SequenceBuffer
from ..policies.actor_critic import WordPolicy
from ..policies.auxiliary_loss import MakeLoss
from ..policies.base import State
from .base import RecurrentLearner, with_losses
from .optimising import optimizer_step
from .options import MOST_ROLLOUT_STEPS, BatchSize, GradientNorm, LearningRate, Repeats, Verbosity


class Losses(NamedTuple):
    """Named as SB3 logs them under `train/`. The last two are diagnostics."""

    policy_gradient_loss: th.Tensor
    value_loss: th.Tensor
    entropy_loss: th.Tensor
    approx_kl: th.Tensor
    clip_fraction: th.Tensor


def ppo_losses(
    log_prob: th.Tensor,
    values: th.Tensor,
    entropy: th.Tensor,
    played: DictRolloutBufferSamples,
    clip_range: float,
    clip_range_vf: float | None,
    normalize_advantage: bool,
) -> Losses:
    advantages = played.advantages
    if normalize_advantage and len(advantages) > 1:
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    if clip_range_vf is not None:
        values = values.clamp(played.old_values - clip_range_vf, played.old_values + clip_range_vf)
    log_ratio = log_prob - played.old_log_prob
    ratio = log_ratio.exp()
    surrogate = th.minimum(ratio * advantages, ratio.clamp(1 - clip_range, 1 + clip_range) * advantages)
    return Losses(
        -surrogate.mean(),
        (played.returns - values).square().mean(),
        -entropy.mean(),
        (ratio - 1 - log_ratio).detach().mean(),
        ((ratio - 1).abs() > clip_range).float().mean(),
    )


class WordPPO(RecurrentLearner, PPO):
    """SB3's `PPO` for a `WordPolicy`, which may have `memory`, a `trail` and auxiliary losses.

    :param policy: "WordPolicy", or a subclass.
    :param env: A game, a `VecEnv` of games, or an id.
    :param learning_rate: A number, or a function of the share of training that is left.
    :param n_steps: Steps of each env in a rollout, which holds ten million at most.
    :param batch_size: Steps for each update. A rollout is split into equal parts of about this size.
    :param n_epochs: Passes over each rollout.
    :param gamma: The discount.
    :param gae_lambda: The trade between bias and variance in the advantages.
    :param clip_range: How far an action's probability ratio may move from 1, or a schedule for it.
    :param clip_range_vf: How far a value may move, or None for no limit.
    :param normalize_advantage: Give each batch's advantages mean 0 and variance 1.
    :param ent_coef: The weight of each word's entropy.
    :param vf_coef: The weight of the value loss.
    :param max_grad_norm: Gradients are clipped to this norm.
    :param use_sde: For continuous actions, so it must be false.
    :param sde_sample_freq: Unused, as `use_sde` is false.
    :param rollout_buffer_class: A subclass of `tw_agents.SequenceBuffer`.
    :param rollout_buffer_kwargs: Its further arguments.
    :param target_kl: Stop a rollout's updates once the KL divergence passes 1.5 times this.
    :param stats_window_size: How many episodes the logged means cover.
    :param tensorboard_log: A folder for TensorBoard's files.
    :param policy_kwargs: The options of `WordPolicy`.
    :param verbose: 1 prints the log.
    :param seed: For the weights, the actions and the games.
    :param device: "auto", or a torch device.
    :param auxiliary_losses: Subclasses of `AuxiliaryLoss`, or partials of them.
    """

    policy: WordPolicy
    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {"WordPolicy": WordPolicy}

    @checked
    def __init__(
        self,
        policy: str | type[WordPolicy],
        env: GymEnv | str | None,
        learning_rate: LearningRate = 3e-4,
        n_steps: Annotated[int, Between(1, MOST_ROLLOUT_STEPS)] = 2048,
        batch_size: BatchSize = 64,
        n_epochs: Repeats = 10,
        gamma: Probability = 0.99,
        gae_lambda: Probability = 0.95,
        clip_range: Positive | Schedule = 0.2,
        clip_range_vf: Positive | Schedule | None = None,
        normalize_advantage: bool = True,
        ent_coef: NonNegative = 0.0,
        vf_coef: NonNegative = 0.5,
        max_grad_norm: GradientNorm = 0.5,
        use_sde: Literal[False] = False,
        sde_sample_freq: int = -1,
        rollout_buffer_class: type[SequenceBuffer] | None = None,
        rollout_buffer_kwargs: dict[str, object] | None = None,
        target_kl: Positive | None = None,
        stats_window_size: Count = 100,
        tensorboard_log: FilePath | None = None,
        policy_kwargs: dict[str, object] | None = None,
        verbose: Verbosity = 0,
        seed: Seed | None = None,
        device: th.device | str = "auto",
        _init_setup_model: bool = True,
        *,
        auxiliary_losses: Sequence[MakeLoss] = (),
    ) -> None:
        given = {name: value for name, value in locals().items() if name not in ("self", "__class__")}
        given["policy_kwargs"] = with_losses(policy_kwargs, given.pop("auxiliary_losses"))
        if normalize_advantage and batch_size == 1:
            raise refusal("batch_size", 1, "give 2 or more, or normalize_advantage=False")
        super().__init__(**given)

    def _setup_model(self) -> None:
        self._require_policy(WordPolicy)
        if self.n_steps * self.n_envs > MOST_ROLLOUT_STEPS:
            raise refusal("n_steps", self.n_steps, f"keep n_steps times the envs within {MOST_ROLLOUT_STEPS:,}")
        self.clip_range = FloatSchedule(self.clip_range)
        self.clip_range_vf = self.clip_range_vf and FloatSchedule(self.clip_range_vf)
        policy = self.policy = self._build_policy()

        assert isinstance(self.observation_space, spaces.Dict)
        stored = {**self.observation_space.spaces, "reward": spaces.Box(-np.inf, np.inf, ())}
        if policy.memory:
            stored["hidden"] = spaces.Box(-np.inf, np.inf, (2 * policy.memory,))
        if policy.trail:
            stored["trail"] = spaces.Box(0, np.inf, policy.trail.shape)
        if policy.journal:
            stored |= policy.journal.spaces
        if self.rollout_buffer_class is None or not issubclass(self.rollout_buffer_class, SequenceBuffer):
            self.rollout_buffer_class, self.rollout_buffer_kwargs = SequenceBuffer, {}  # release 0.1 stored another
        self.rollout_buffer = self.rollout_buffer_class(
            self.n_steps,
            spaces.Dict(stored),
            self.action_space,
            device=self.device,
            gamma=self.gamma,
            gae_lambda=self.gae_lambda,
            n_envs=self.n_envs,
            **self.rollout_buffer_kwargs,
        )

    def collect_rollouts(
        self, env: VecEnv, callback: BaseCallback, rollout_buffer: RolloutBuffer, n_rollout_steps: int
    ) -> bool:
        assert isinstance(rollout_buffer, DictRolloutBuffer)
        policy = self.policy
        policy.set_training_mode(False)
        rollout_buffer.reset()
        keeps_episodes = any(loss.reads == "episodes" for loss in policy.all_losses())
        callback.on_rollout_start()
        for _ in range(n_rollout_steps):
            step = self._begin_step()
            with th.no_grad():
                latent, mask, state = policy.forward_step(step)
                choice, values = policy.heads(latent, mask, with_entropy=False), policy.critic(latent.shared)
            actions = choice.actions.cpu().numpy()
            new_obs, rewards, dones, infos = env.step(self._env_actions(actions))
            self.num_timesteps += env.num_envs
            callback.update_locals(locals())
            keep_going = callback.on_step()
            self._update_info_buffer(infos, dones)
            played = {**step.inputs, "reward": rewards.copy()}
            if keeps_episodes:
                self._collect({**played, "action": actions}, dones)
            self._add_value_of_truncated(rewards, dones, infos, state)
            assert self._last_episode_starts is not None
            rollout_buffer.add(played, actions, rewards, self._last_episode_starts, values, choice.log_prob)
            self._end_step(new_obs, dones, state)
            if not keep_going:
                return False
        rollout_buffer.compute_returns_and_advantage(self._value(self._recurrent_inputs().inputs), dones)
        callback.update_locals(locals())
        callback.on_rollout_end()
        return True

    def train(self) -> None:
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        clips = {
            name: schedule(self._current_progress_remaining) if callable(schedule) else None
            for name, schedule in (("clip_range", self.clip_range), ("clip_range_vf", self.clip_range_vf))
        }
        history: defaultdict[str, list[float]] = defaultdict(list)
        for _ in range(self.n_epochs):
            self._n_updates += 1
            if not all(self._update(played, clips, history) for played in self.rollout_buffer.get(self.batch_size)):
                break
        fit = explained_variance(self.rollout_buffer.values.flatten(), self.rollout_buffer.returns.flatten())
        means = {name: np.mean(values) for name, values in history.items()}
        for name, value in {**means, **clips, "explained_variance": fit}.items():
            if value is not None:
                self.logger.record(f"train/{name}", value)
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")

    def _update(self, played: Any, clips: dict[str, Any], history: dict[str, list[float]]) -> bool:
        """One gradient step. False if the policy has already moved too far for another."""
        values, log_prob, entropy = self.policy.evaluate_actions(played.observations, played.actions)
        losses = ppo_losses(
            log_prob, values.flatten(), entropy, played, **clips, normalize_advantage=self.normalize_advantage
        )
        loss = losses.policy_gradient_loss + self.ent_coef * losses.entropy_loss + self.vf_coef * losses.value_loss
        for name, part in {**losses._asdict(), "loss": loss}.items():
            history[name].append(part.item())
        if self.target_kl is not None and losses.approx_kl > 1.5 * self.target_kl:
            return False
        loss = loss + self._auxiliary_loss({**played.observations, "action": played.actions})
        optimizer_step(self.policy.optimizer, loss, self.max_grad_norm)
        return True

    def _add_value_of_truncated(
        self, rewards: NDArray[Any], dones: NDArray[Any], infos: list[dict[str, Any]], state: State
    ) -> None:
        cut = [env for env in np.flatnonzero(dones) if infos[env].get("TimeLimit.truncated")]
        if cut:
            last = [infos[env]["terminal_observation"] for env in cut]
            observations = {key: np.stack([each[key] for each in last]) for key in last[0]}
            after = self.policy.with_state(observations, tuple(part[cut] for part in state), None)
            rewards[cut] += self.gamma * self._value(after.inputs).flatten().cpu().numpy()

    @th.no_grad()
    def _value(self, inputs: dict[str, NDArray[Any]]) -> th.Tensor:
        return self.policy.predict_values(self.policy.as_tensors(inputs))

"""PPO (Schulman et al. 2017) with masks, memory and auxiliary losses together. A test holds its update to SB3's."""

import warnings
from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

import torch as th
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import DictRolloutBufferSamples, GymEnv, Schedule
from stable_baselines3.common.utils import FloatSchedule, explained_variance
from stable_baselines3.common.vec_env import VecEnv

from tw_envs.common.checks import Between, Count, FilePath, NonNegative, Positive, Probability, Seed, checked, refusal

from ..losses.auxiliary import MakeLoss
from ..nn.shapes import Steps
from ..policies.actor_critic import WordPolicy
from ..rollouts.sequence_buffer import SequenceBuffer
from .base import RecurrentLearner, with_losses
from .optimising import normalised
from .options import MOST_ROLLOUT_STEPS, BatchSize, GradientNorm, LearningRate, Repeats, Verbosity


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
    :param device: A torch device, or "auto" for the one that trains this network faster.
    :param auxiliary_losses: Subclasses of `AuxiliaryLoss`, or partials of them.
    :param compile: Whether to act and learn through `torch.compile`. By default a GPU does, and a CPU does not.
    """

    policy: WordPolicy
    rollout_buffer: SequenceBuffer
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
        compile: bool | None = None,
    ) -> None:
        given = {name: value for name, value in locals().items() if name not in ("self", "__class__")}
        given["policy_kwargs"] = with_losses(policy_kwargs, given.pop("auxiliary_losses"))
        self.compile = given.pop("compile")
        if normalize_advantage and batch_size == 1:
            raise refusal("batch_size", 1, "give 2 or more, or normalize_advantage=False")
        with warnings.catch_warnings():  # our batches are of equal size, so none is truncated as SB3 warns
            warnings.filterwarnings("ignore", "You have specified a mini-batch size")
            super().__init__(**given)

    def _setup_model(self) -> None:
        if self.n_steps * self.n_envs > MOST_ROLLOUT_STEPS:
            raise refusal("n_steps", self.n_steps, f"keep n_steps times the envs within {MOST_ROLLOUT_STEPS:,}")
        self.clip_range = FloatSchedule(self.clip_range)
        self.clip_range_vf = self.clip_range_vf and FloatSchedule(self.clip_range_vf)
        self.policy = self._build_policy(WordPolicy)
        self.rollout_buffer = (self.rollout_buffer_class or SequenceBuffer)(  # type: ignore[assignment]
            self.n_steps,
            self.observation_space,
            self.action_space,
            device=self.device,
            gamma=self.gamma,
            gae_lambda=self.gae_lambda,
            n_envs=self.n_envs,
            **self.rollout_buffer_kwargs,
        )
        self.rollout_buffer.steps = self.steps

    def loss(self, batch: DictRolloutBufferSamples) -> Steps:
        values, log_prob, entropy = self.policy.evaluate_actions(batch.observations, batch.actions)
        values, weight, clip = values.flatten(), batch.observations["weight"], self._clips["clip_range"]
        advantages = normalised(batch.advantages, weight) if self.normalize_advantage else batch.advantages
        if (value_clip := self._clips.get("clip_range_vf")) is not None:
            values = values.clamp(batch.old_values - value_clip, batch.old_values + value_clip)
        log_ratio = log_prob - batch.old_log_prob
        ratio = log_ratio.exp()
        policy_loss = -th.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages) @ weight
        value_loss = (batch.returns - values).square() @ weight
        entropy_loss = -entropy @ weight
        change = ratio.detach() - 1
        return {
            "loss": policy_loss + self.ent_coef * entropy_loss + self.vf_coef * value_loss,
            "policy_gradient_loss": policy_loss,
            "value_loss": value_loss,
            "entropy_loss": entropy_loss,
            "approx_kl": (change - log_ratio.detach()) @ weight,
            "clip_fraction": (change.abs() > clip).float() @ weight,
        }

    def collect_rollouts(
        self, env: VecEnv, callback: BaseCallback, rollout_buffer: RolloutBuffer, n_rollout_steps: int
    ) -> bool:
        policy, collector = self.policy, self.collector
        policy.set_training_mode(False)
        rollout_buffer.reset()
        self.release_steps()
        callback.update_locals(locals())
        callback.on_rollout_start()
        for _ in range(n_rollout_steps):
            observations, starts = self._last_obs, self._last_episode_starts
            chosen, rewards, dones, infos, _, goes_on = self.play_step(callback, with_value=True)
            cut, following = collector.look_past_cuts(policy, dones, infos)
            if len(cut):
                rewards[cut] += self.gamma * self._values(following).flatten().cpu().numpy()
            values, log_probs = th.from_numpy(chosen["value"]), th.from_numpy(chosen["score"])
            rollout_buffer.add(observations, chosen["action"], rewards, starts, values, log_probs)  # type: ignore[arg-type]
            if not goes_on:
                return False
        values = self._values(collector.look_ahead(policy, self._last_obs, dones))  # type: ignore[arg-type]
        rollout_buffer.compute_returns_and_advantage(values, dones)
        callback.update_locals(locals())
        callback.on_rollout_end()
        return True

    def train(self) -> None:
        self.begin_updates()
        buffer, schedules = self.rollout_buffer, {"clip_range": self.clip_range, "clip_range_vf": self.clip_range_vf}
        self._clips = {
            name: each(self._current_progress_remaining) for name, each in schedules.items() if callable(each)
        }
        buffer.fixed_shapes = bool(self.compiler)
        for _ in range(self.n_epochs):
            self._n_updates += 1
            if not all(map(self._update, buffer.get(self.batch_size))):
                break
        fit = explained_variance(buffer.values.flatten(), buffer.returns.flatten())
        for name, value in {**self._clips, "explained_variance": fit}.items():
            self.logger.record(f"train/{name}", value)
        self.log_updates()

    @th.no_grad()
    def _values(self, inputs: Steps) -> th.Tensor:
        return self.policy.predict_values(inputs)

    def _update(self, batch: DictRolloutBufferSamples) -> bool:
        """False if the policy has already moved too far for another. Only that question waits for the device."""
        terms = self.measure(batch)
        if self.target_kl is not None and terms["approx_kl"] > 1.5 * self.target_kl:
            return False
        self.descend(terms["loss"], batch.observations)
        return True

"""What our learners add to SB3's base classes: a policy's recurrent state, its answers and its auxiliary losses."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch as th
from numpy.typing import NDArray
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback, CallbackList, ProgressBarCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.type_aliases import MaybeCallback

from tw_envs.common.checks import UsageError, refusal

from ..buffers.episodes import Arrays, EpisodeCollector
from ..networks.reading import Inputs
from ..policies.auxiliary_loss import AuxiliaryLoss, MakeLoss
from ..policies.base import NetworkPolicy, RecurrentInputs, State, checked_policy_kwargs


class Learner(BaseAlgorithm):
    """`deterministic` is the model's usual way to play, which `tw_envs.evaluate` reads."""

    deterministic = False

    def _require_policy(self, kind: type) -> None:
        if not issubclass(self.policy_class, kind):
            raise UsageError(
                f"policy={self.policy_class.__name__} is not valid: {type(self).__name__} trains {kind.__name__!r}."
            )

    def _build_policy(self) -> Any:
        """Also seeds the generators and sets up the schedule, which the policy's weights and optimiser need."""
        self._setup_lr_schedule()
        self.set_random_seed(self.seed)
        options = checked_policy_kwargs(self.policy_class, self.policy_kwargs)
        policy = self.policy_class(self.observation_space, self.action_space, self.lr_schedule, **options)
        return policy.to(self.device)

    def _init_callback(self, callback: MaybeCallback, progress_bar: bool = False) -> BaseCallback:
        callback = super()._init_callback(callback)
        if not progress_bar:
            return callback
        bar = _ProgressBar()
        bar.init_callback(self)
        both = CallbackList([callback, bar])
        both.model = self
        return both


class _ProgressBar(ProgressBarCallback):
    """SB3's bar takes each call for one step of every env, which lock step and cloning do not keep to."""

    def _on_step(self) -> bool:
        done = min(self.num_timesteps - self.model._num_timesteps_at_start, self.pbar.total)
        self.pbar.update(done - self.pbar.n)
        return True


class RecurrentLearner(Learner):
    """Mix it in before one of SB3's base classes, to train a policy that has memory or a trail.

    In each step of a rollout, call `_begin_step`, act on what it gives, and call `_end_step` with the outcome.
    """

    policy: NetworkPolicy
    _state: State | None = None
    _is_mid_step = False  # the envs may have moved on from `_last_obs`
    _steps_before_update = 0

    def _build_policy(self) -> Any:
        policy = super()._build_policy()
        policy.learner_adds_losses = True
        return policy

    def _setup_learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        reset_num_timesteps: bool = True,
        tb_log_name: str = "run",
        progress_bar: bool = False,
    ) -> tuple[int, BaseCallback]:
        if reset_num_timesteps or self._state is None or self._is_mid_step:
            self._last_obs = None  # half an episode is no use without its beginning
        if self._last_obs is None:
            self._state, self._collector, self._is_mid_step = None, EpisodeCollector(self.n_envs), False
        if tb_log_name in ("run", "OnPolicyAlgorithm"):  # the base classes' defaults
            tb_log_name = type(self).__name__
        prepared = super()._setup_learn(total_timesteps, callback, reset_num_timesteps, tb_log_name, progress_bar)
        self._steps_before_update = self.num_timesteps
        if self.policy.learner_adds_losses:
            for loss in self.policy.all_losses():
                loss.on_training_start(self)
        return prepared

    def _update_current_progress_remaining(self, num_timesteps: int, total_timesteps: int) -> None:
        # The rollout that uses up the budget is learned from at the rate that it began with. At the budget's end a
        # falling rate is 0, and a short `learn` has no other rollout.
        steps = num_timesteps if num_timesteps < total_timesteps else self._steps_before_update
        self._steps_before_update = steps
        super()._update_current_progress_remaining(steps, total_timesteps)

    def _recurrent_inputs(self) -> RecurrentInputs:
        assert isinstance(self._last_obs, dict)
        return self.policy.with_state(self._last_obs, self._state, self._last_episode_starts)

    _perceive = _recurrent_inputs  # its name in release 0.1

    def _begin_step(self) -> RecurrentInputs:
        self._is_mid_step = True
        return self._recurrent_inputs()

    def _env_actions(self, actions: NDArray[np.int64]) -> NDArray[np.int64]:
        """What the envs are sent. The policy learns from `actions`, whose answers are its own heads'."""
        if self.policy.answerer is not None:
            assert isinstance(self._last_obs, dict)
            assert self.env is not None
            actions = self.policy.answerer.fill_where_read(actions, self._last_obs, self.env)
        return self.policy.for_env(actions)

    def _collect(self, step: Arrays, dones: NDArray[np.bool_]) -> dict[int, Arrays]:
        """Add a step of every env to its episode, and return the episodes that it ends, by env."""
        ended = self._collector.add(without_hidden(step), dones)
        if ended:
            for loss in self.policy.all_losses():
                if loss.reads == "episodes":
                    loss.add_episodes(list(ended.values()))
        return ended

    def _end_step(self, new_obs: Any, dones: NDArray[np.bool_], state: State) -> None:
        self._last_obs, self._last_episode_starts, self._state, self._is_mid_step = new_obs, dones, state, False

    def _auxiliary_loss(self, steps: Inputs) -> th.Tensor | float:
        return auxiliary_loss(self.policy, self.policy.all_losses(), steps, self.logger)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_state", "_collector"]


Remembering = RecurrentLearner  # its name in release 0.1


def auxiliary_loss(
    policy: NetworkPolicy, losses: Sequence[AuxiliaryLoss], steps: Inputs, logger: Logger
) -> th.Tensor | float:
    """The weighted sum of the losses' terms, each of which is logged. `steps` is the learner's own batch."""
    total: th.Tensor | float = 0.0
    if any(loss.reads == "steps" for loss in losses):
        steps = {**steps, "action": steps["action"].long()}
        of_steps = policy.extract_latent(steps).shared
    for loss in losses:
        if loss.reads == "steps":
            terms = loss(of_steps, steps)
        elif (episodes := loss.draw_episodes()) is not None:
            batch = policy.as_tensors(episodes)
            terms = loss(policy.extract_latent(batch).shared, batch)
        else:
            continue
        if not isinstance(terms, dict) or not all(map(_is_a_loss, terms.values())):
            advice = "return a dict of names to tensors, each a single number that has a gradient"
            raise refusal(f"{type(loss).__name__}.forward(...)", terms, advice)
        for name, term in terms.items():
            logger.record_mean(f"train/{name}", term.item())
            total = total + loss.weight * term
    return total


def _is_a_loss(term: object) -> bool:
    return isinstance(term, th.Tensor) and term.numel() == 1 and term.requires_grad


def with_losses(policy_kwargs: dict[str, Any] | None, auxiliary_losses: Sequence[MakeLoss]) -> dict[str, Any]:
    """The losses are built by the policy, so that they are saved and loaded with it."""
    policy_kwargs = dict(policy_kwargs or {})
    if auxiliary_losses:
        policy_kwargs["auxiliary_losses"] = [*policy_kwargs.get("auxiliary_losses", ()), *auxiliary_losses]
    return policy_kwargs


def without_hidden(inputs: Arrays) -> Arrays:
    """For learners that replay sequences from an empty memory."""
    return {key: values for key, values in inputs.items() if key != "hidden"}

"""Q-learning over words: DQN, DRQN, double DQN and Rainbow, as options of one learner."""

from copy import deepcopy
from typing import Any, ClassVar

import numpy as np
import torch as th
from numpy.typing import NDArray
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.save_util import load_from_pkl
from stable_baselines3.common.type_aliases import GymEnv, Schedule

from tw_envs.common.checks import number, one_of, whole_number

from ..buffers.replay import EpisodeReplay, Indices, Replayed
from ..policies.q_values import WordQPolicy
from . import q_losses
from .optimising import descend
from .remembering import Remembering, without_hidden

_PRIORITY_ALPHA, _FIRST_PRIORITY_BETA = 0.5, 0.4  # Rainbow's; beta rises to 1 over training


class WordDQN(Remembering, OffPolicyAlgorithm):
    """Explores, acts and bootstraps among the words that the masks offer.

    rewarded_share: the share of each batch drawn from steps with a positive reward, or with
        `rewarded_by="episode"` from episodes that ended in one. `prioritized` takes its place.
    train_freq: steps of the vector env between updates.
    target_update_interval: steps between copies to the target network; 0 bootstraps from the online one.
    exploration_fraction: the share of training over which epsilon falls.
    exploration_episodes, target_update_episodes: count these two in episodes instead, as the papers do.
    recurrent: give the policy memory. Each draw then replays `history` steps and learns on the last half.
    double, dueling, noisy, n_steps, atoms, value_range, prioritized: the parts of Rainbow.
    """

    policy: WordQPolicy
    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {"WordQPolicy": WordQPolicy}

    def __init__(
        self,
        policy: str | type[WordQPolicy],
        env: GymEnv | str,
        learning_rate: float | Schedule = 1e-3,
        buffer_size: int = 500_000,
        learning_starts: int = 1_000,
        batch_size: int = 64,
        gamma: float = 0.5,
        train_freq: int = 4,
        gradient_steps: int = 1,
        rewarded_share: float = 0.25,
        rewarded_by: str = "step",
        target_update_interval: int = 0,
        target_update_episodes: int | None = None,
        exploration_fraction: float = 0.5,
        exploration_episodes: int | None = None,
        exploration_initial_eps: float = 1.0,
        exploration_final_eps: float = 0.2,
        max_grad_norm: float = 5.0,
        recurrent: bool = False,
        history: int = 8,
        double: bool = False,
        dueling: bool = False,
        noisy: bool = False,
        n_steps: int = 1,
        atoms: int = 1,
        value_range: tuple[float, float] = (-10.0, 10.0),
        prioritized: bool = False,
        tensorboard_log: str | None = None,
        policy_kwargs: dict[str, Any] | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: th.device | str = "auto",
        _init_setup_model: bool = True,
    ) -> None:
        network = {"dueling": dueling, "noisy": noisy, "atoms": atoms, "value_range": list(value_range)}
        super().__init__(
            policy,
            env,
            learning_rate,
            buffer_size=whole_number("buffer_size", buffer_size, 1),
            learning_starts=learning_starts,
            batch_size=whole_number("batch_size", batch_size, 1),
            gamma=number("gamma", gamma, 0, 1),
            train_freq=train_freq,
            gradient_steps=gradient_steps,
            n_steps=whole_number("n_steps", n_steps, 1),
            policy_kwargs={**network, "memory": 64 if recurrent else 0, **(policy_kwargs or {})},
            tensorboard_log=tensorboard_log,
            verbose=verbose,
            device=device,
            support_multi_env=True,
            seed=seed,
            sde_support=False,
        )
        self._require_policy(WordQPolicy)
        self.rewarded_share = number("rewarded_share", rewarded_share, 0, 1)
        self.rewarded_by = one_of("rewarded_by", rewarded_by, ["step", "episode"])
        self.target_update_interval = whole_number("target_update_interval", target_update_interval, 0)
        self.target_update_episodes = target_update_episodes
        self.exploration_fraction = number("exploration_fraction", exploration_fraction, 0, 1)
        self.exploration_episodes = exploration_episodes
        self.exploration_initial_eps = number("exploration_initial_eps", exploration_initial_eps, 0, 1)
        self.exploration_final_eps = number("exploration_final_eps", exploration_final_eps, 0, 1)
        self.exploration_rate = self.exploration_initial_eps
        self.max_grad_norm = max_grad_norm
        self.history = whole_number("history", history, 1)
        self.double = double
        self.prioritized = prioritized
        self.deterministic = True
        self._target_copies = 0
        if double and not self._has_target:
            self.target_update_interval = 2_000  # double Q-learning needs a second network
        if _init_setup_model:
            self._setup_model()

    @property
    def temperature(self) -> float:
        """Of the softmax that `predict` samples from when it is not deterministic."""
        return float(self.policy.temperature)

    @temperature.setter
    def temperature(self, value: float) -> None:
        self.policy.temperature.fill_(number("temperature", value, 1e-6))

    @property
    def _has_target(self) -> bool:
        return bool(self.target_update_episodes or self.target_update_interval)

    def _setup_model(self) -> None:
        self._setup_lr_schedule()
        self.set_random_seed(self.seed)
        self._convert_train_freq()
        self.replay = EpisodeReplay(self.buffer_size, self.rewarded_by, _PRIORITY_ALPHA if self.prioritized else None)
        self.replay_buffer: Any = self.replay
        policy = self.policy_class(self.observation_space, self.action_space, self.lr_schedule, **self.policy_kwargs)
        assert isinstance(policy, WordQPolicy)
        self.policy = policy.to(self.device)
        self.target = deepcopy(self.policy) if self._has_target else self.policy

    @th.no_grad()
    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        self.policy.set_training_mode(True)  # noisy layers explore
        self._perception = self._perceive()
        thought, mask, self._next_state = self.policy.consider(self._perception)
        q_values = self.policy.q_values(self.policy.outputs(thought, mask))
        epsilon = 1.0 if self.num_timesteps < learning_starts else self.exploration_rate
        explores = th.rand_like(q_values[:, :1]) < epsilon
        actions = self.policy.best_words(th.where(explores, th.rand_like(q_values), q_values), mask).cpu().numpy()
        return self.policy.for_env(actions), actions

    def _store_transition(
        self,
        replay_buffer: Any,
        buffer_action: NDArray[Any],
        new_obs: Any,
        reward: NDArray[Any],
        dones: NDArray[Any],
        infos: list[dict[str, Any]],
    ) -> None:
        step = {**without_hidden(self._perception.inputs), "action": buffer_action, "reward": reward}
        for env, episode in self._collector.add(step, dones).items():
            self.replay.add(episode, terminated=not infos[env].get("TimeLimit.truncated", False))
        self._last_obs, self._last_episode_starts, self._state = new_obs, dones, self._next_state

    def _on_step(self) -> None:
        if self.exploration_episodes:
            fallen = self._episode_num / self.exploration_episodes
        else:
            fallen = (1 - self._current_progress_remaining) / max(self.exploration_fraction, 1e-9)
        self.exploration_rate = float(
            np.interp(fallen, (0, 1), (self.exploration_initial_eps, self.exploration_final_eps))
        )
        self.logger.record("rollout/exploration_rate", self.exploration_rate)
        if self._has_target:
            by_episodes = self.target_update_episodes
            copies = (
                self._episode_num // by_episodes if by_episodes else self.num_timesteps // self.target_update_interval
            )
            if copies != self._target_copies:
                self.target.load_state_dict(self.policy.state_dict())
                self._target_copies = copies

    def train(self, gradient_steps: int, batch_size: int) -> None:
        if not len(self.replay):
            return
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        history = self.history if self.policy.memory else 1
        for _ in range(gradient_steps):
            slots, weights = self._draw(batch_size)
            replayed = self.replay.replay(slots, self.gamma, self.n_steps, history, learned=max(1, history // 2))
            losses, errors = self.losses(replayed)
            draw_of = (replayed.steps["first"].cumsum() - 1)[replayed.now]
            loss = (losses * th.as_tensor(weights[draw_of], device=self.device)).mean()
            descend(self.policy.optimizer, loss, self.max_grad_norm)
            if self.replay.priorities is not None:
                self.replay.priorities.update(slots, np.bincount(draw_of, errors.cpu().numpy()) / np.bincount(draw_of))
            self.logger.record_mean("train/loss", loss.item())
        self._n_updates += gradient_steps
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")

    def losses(self, replayed: Replayed) -> tuple[th.Tensor, th.Tensor]:
        """Each transition's loss, and its error for prioritised replay."""
        policy, steps = self.policy, self.policy.as_tensors(replayed.steps)

        def outputs(network: WordQPolicy, rows: Indices) -> th.Tensor:
            return network(steps)[rows] if policy.memory else network({key: part[rows] for key, part in steps.items()})

        with th.no_grad():
            valued = outputs(self.target, replayed.later)
            chooser = outputs(policy, replayed.later) if self.double else valued
            best = policy.best_words(policy.q_values(chooser), steps["action_mask"][replayed.later])
            later = policy.of_commands(valued, best)
        now = policy.of_commands(outputs(policy, replayed.now), steps["action"][replayed.now])
        returns, discounts = (th.as_tensor(part, device=self.device) for part in (replayed.returns, replayed.discounts))
        if policy.atoms == 1:
            return q_losses.temporal_difference(now.squeeze(1), later.squeeze(1), returns, discounts)
        return q_losses.categorical(now, later, returns, discounts, policy.support)

    def _draw(self, batch_size: int) -> tuple[Indices, NDArray[np.float32]]:
        if self.replay.priorities is None:
            return self.replay.draw(batch_size, self.rewarded_share), np.ones(batch_size, np.float32)
        beta = 1 - (1 - _FIRST_PRIORITY_BETA) * self._current_progress_remaining
        return self.replay.priorities.draw(batch_size, beta)

    def load_replay_buffer(self, path: Any, truncate_last_traj: bool = True) -> None:
        self.replay = self.replay_buffer = load_from_pkl(path, self.verbose)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "replay", "_perception", "_next_state"]

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        return ["policy", "policy.optimizer", "target"], []

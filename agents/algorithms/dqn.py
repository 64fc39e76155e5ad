"""Q-learning over words: DQN, DRQN, double DQN and Rainbow, as options of one learner."""

from collections.abc import Sequence
from copy import deepcopy
from io import BufferedIOBase
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import torch as th
from numpy.typing import NDArray
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.save_util import load_from_pkl
from stable_baselines3.common.type_aliases import GymEnv

from tw_envs.common.checks import Between, Count, FilePath, Probability, Seed, Whole, checked, number, refusal

from ..buffers.replay import EpisodeReplay, Indices, Replayed
from ..networks.sizes import Atoms
from ..policies.auxiliary_loss import MakeLoss
from ..policies.q_values import WordQPolicy
from . import q_losses
from .base import RecurrentLearner, with_losses
from .optimising import optimizer_step
from .options import BatchSize, BufferSize, GradientNorm, LearningRate, Repeats, Verbosity

_PRIORITY_ALPHA, _FIRST_PRIORITY_BETA = 0.5, 0.4  # Rainbow's; beta rises to 1 over training


class WordDQN(RecurrentLearner, OffPolicyAlgorithm):
    """Explores, acts and bootstraps among the words that the masks offer.

    :param policy: "WordQPolicy", or a subclass.
    :param env: A game, a `VecEnv` of games, or an id.
    :param learning_rate: A number, or a function of the share of training that is left.
    :param buffer_size: Steps that the replay holds.
    :param learning_starts: Steps of random play before the first update.
    :param batch_size: Transitions for each update.
    :param gamma: The discount.
    :param train_freq: Steps of the vector env between updates, or a pair such as (1, "episode") as in SB3.
    :param gradient_steps: Updates each time, or -1 for one for each step collected.
    :param rewarded_share: The share of each batch that is drawn from rewarded steps. `prioritized` takes its place.
    :param rewarded_by: "step" means those with a positive reward, and "episode" those of episodes that ended in one.
    :param target_update_interval: Steps between copies to the target network; 0 bootstraps from the online one.
    :param target_update_episodes: Count that interval in episodes instead, as the papers do.
    :param exploration_fraction: The share of training over which epsilon falls.
    :param exploration_episodes: Let it fall over this many episodes instead.
    :param exploration_initial_eps: The first chance of a random action.
    :param exploration_final_eps: The last.
    :param max_grad_norm: Gradients are clipped to this norm.
    :param recurrent: Give the policy memory, as in DRQN.
    :param history: With memory, each draw replays this many steps and learns on the last half.
    :param double: Let the online network choose the action that the target network values.
    :param dueling: Add a state's value to each word's advantage.
    :param noisy: Give the heads noisy layers.
    :param n_steps: Rewards in each return before it bootstraps.
    :param atoms: With more than 1, learn a distribution over this many values.
    :param value_range: The lowest and highest of those values.
    :param prioritized: Draw transitions by the size of their error.
    :param tensorboard_log: A folder for TensorBoard's files.
    :param policy_kwargs: The options of `WordQPolicy`.
    :param verbose: 1 prints the log.
    :param seed: For the weights, the actions and the games.
    :param device: "auto", or a torch device.
    :param auxiliary_losses: Subclasses of `AuxiliaryLoss`, or partials of them.
    :param stats_window_size: How many episodes the logged means cover.
    """

    policy: WordQPolicy
    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {"WordQPolicy": WordQPolicy}

    @checked
    def __init__(
        self,
        policy: str | type[WordQPolicy],
        env: GymEnv | str | None,
        learning_rate: LearningRate = 1e-3,
        buffer_size: BufferSize = 500_000,
        learning_starts: Whole = 1_000,
        batch_size: BatchSize = 64,
        gamma: Probability = 0.5,
        train_freq: Repeats | tuple[Repeats, Literal["step", "episode"]] = 4,
        gradient_steps: Annotated[int, Between(-1, 1_000_000)] = 1,
        rewarded_share: Probability = 0.25,
        rewarded_by: Literal["step", "episode"] = "step",
        target_update_interval: Whole = 0,
        target_update_episodes: Whole | None = None,
        exploration_fraction: Probability = 0.5,
        exploration_episodes: Whole | None = None,
        exploration_initial_eps: Probability = 1.0,
        exploration_final_eps: Probability = 0.2,
        max_grad_norm: GradientNorm = 5.0,
        recurrent: bool = False,
        history: Repeats = 8,
        double: bool = False,
        dueling: bool = False,
        noisy: bool = False,
        n_steps: Repeats = 1,
        atoms: Atoms = 1,
        value_range: tuple[float, float] = (-10.0, 10.0),
        prioritized: bool = False,
        tensorboard_log: FilePath | None = None,
        policy_kwargs: dict[str, object] | None = None,
        verbose: Verbosity = 0,
        seed: Seed | None = None,
        device: th.device | str = "auto",
        _init_setup_model: bool = True,
        *,
        auxiliary_losses: Sequence[MakeLoss] = (),
        stats_window_size: Count = 100,
    ) -> None:
        network = {"dueling": dueling, "noisy": noisy, "atoms": atoms, "value_range": list(value_range)}
        super().__init__(
            policy,
            env,  # type: ignore[arg-type]
            learning_rate,
            buffer_size=buffer_size,
            learning_starts=learning_starts,
            batch_size=batch_size,
            gamma=gamma,
            train_freq=train_freq,
            gradient_steps=gradient_steps,
            n_steps=n_steps,
            policy_kwargs={**network, "memory": 64 if recurrent else 0, **with_losses(policy_kwargs, auxiliary_losses)},
            stats_window_size=stats_window_size,
            tensorboard_log=tensorboard_log and str(tensorboard_log),  # type: ignore[arg-type]
            verbose=verbose,
            device=device,
            support_multi_env=True,
            seed=seed,
            sde_support=False,
        )
        self._require_policy(WordQPolicy)
        if isinstance(train_freq, tuple) and train_freq[1] == "episode" and env is not None and self.n_envs > 1:
            raise refusal("train_freq", train_freq, "count it in steps, or use one env")
        self.rewarded_share, self.rewarded_by, self.prioritized = rewarded_share, rewarded_by, prioritized
        self.target_update_interval, self.target_update_episodes = target_update_interval, target_update_episodes
        self.exploration_fraction, self.exploration_episodes = exploration_fraction, exploration_episodes
        self.exploration_rate = self.exploration_initial_eps = exploration_initial_eps
        self.exploration_final_eps = exploration_final_eps
        self.max_grad_norm, self.history, self.double = max_grad_norm, history, double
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
        self._convert_train_freq()
        self.replay = EpisodeReplay(self.buffer_size, self.rewarded_by, _PRIORITY_ALPHA if self.prioritized else None)
        self.replay_buffer: Any = self.replay
        self.policy = self._build_policy()
        self.target = self.policy
        if self._has_target:
            self.target = deepcopy(self.policy)
            self.target.answerer = None
            for module in self.target.modules():
                if isinstance(module, th.nn.LSTM):
                    module.flatten_parameters()  # a copy's weights are no longer in the one block that cuDNN wants

    def sync_target(self) -> None:
        """Copy the policy's weights to the target network."""
        if self._has_target:
            weights = self.policy.state_dict()
            self.target.load_state_dict({name: weights[name] for name in self.target.state_dict()})

    def _setup_learn(self, *args: Any, **kwargs: Any) -> tuple[int, BaseCallback]:
        if not self._n_updates:  # the policy may have been given another run's weights
            self.sync_target()
        return super()._setup_learn(*args, **kwargs)

    @th.no_grad()
    def _sample_action(
        self, learning_starts: int, action_noise: object = None, n_envs: int = 1
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        self.policy.set_training_mode(True)  # noisy layers explore
        self._step = step = self._begin_step()
        epsilon = 1.0 if self.num_timesteps < learning_starts else self.exploration_rate
        masks = th.as_tensor(step.inputs["action_mask"])
        greedy = (th.rand(len(masks)) >= epsilon).numpy()
        scores = th.rand(masks.shape)
        read = greedy | bool(self.policy.memory)  # an env that explores needs the network only for its memory
        self._next_state = (np.zeros((len(masks), 0), np.float32), *step.tally)
        if read.any():
            latent, mask, self._next_state = self.policy.forward_step(step, read)
            scores[greedy] = self.policy.q_values(self.policy.outputs(latent, mask)).cpu()[greedy[read]]
        actions = self.policy.best_words(scores, masks).numpy()
        return self._env_actions(actions), actions

    def _store_transition(
        self,
        replay_buffer: Any,
        buffer_action: NDArray[Any],
        new_obs: Any,
        reward: NDArray[Any],
        dones: NDArray[Any],
        infos: list[dict[str, Any]],
    ) -> None:
        for env, episode in self._collect(
            {**self._step.inputs, "action": buffer_action, "reward": reward}, dones
        ).items():
            self.replay.add(episode, terminated=not infos[env].get("TimeLimit.truncated", False))
        self._end_step(new_obs, dones, self._next_state)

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
                self.sync_target()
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
            auxiliary = self._auxiliary_loss(self._learned_steps(replayed)) if self.policy.all_losses() else 0.0
            optimizer_step(self.policy.optimizer, loss + auxiliary, self.max_grad_norm)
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

    def _learned_steps(self, replayed: Replayed) -> dict[str, th.Tensor]:
        rows = slice(None) if self.policy.memory else replayed.now  # a memory needs its stretches whole
        return self.policy.as_tensors({key: part[rows] for key, part in replayed.steps.items()})

    def _draw(self, batch_size: int) -> tuple[Indices, NDArray[np.float32]]:
        if self.replay.priorities is None:
            return self.replay.draw(batch_size, self.rewarded_share), np.ones(batch_size, np.float32)
        beta = 1 - (1 - _FIRST_PRIORITY_BETA) * self._current_progress_remaining
        return self.replay.priorities.draw(batch_size, beta)

    def load_replay_buffer(self, path: str | Path | BufferedIOBase, truncate_last_traj: bool = True) -> None:
        """Take up what `save_replay_buffer` wrote. It holds whole episodes, so there is nothing to truncate."""
        self.replay = self.replay_buffer = load_from_pkl(path, self.verbose)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "replay", "_step", "_next_state"]

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        return ["policy", "policy.optimizer", "target"], []

"""Q-learning over words: DQN, DRQN, double DQN and Rainbow, as options of one learner."""

from collections.abc import Sequence
from contextlib import nullcontext
from copy import deepcopy
from io import BufferedIOBase
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import torch as th
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.save_util import open_path, save_to_pkl
from stable_baselines3.common.type_aliases import GymEnv, RolloutReturn, TrainFreq
from stable_baselines3.common.utils import should_collect_more_steps
from stable_baselines3.common.vec_env import VecEnv

from tw_envs.common.checks import Between, Count, FilePath, Probability, Seed, Whole, checked, number, one_of, refusal

from ..losses.auxiliary import MakeLoss
from ..migrate.models import read_replay
from ..nn.shapes import Steps
from ..nn.sizes import Atoms
from ..policies.q_values import WordQPolicy
from ..rollouts import replay
from ..rollouts.replay import Replay, Transitions
from ..rollouts.transfer import download
from . import q_losses
from .base import Played, RecurrentLearner, with_losses
from .options import BatchSize, BufferSize, GradientNorm, LearningRate, Repeats, Verbosity

_PRIORITY_ALPHA, _FIRST_PRIORITY_BETA = 0.5, 0.4  # Rainbow's; beta rises to 1 over training
_DOUBLE_INTERVAL = 2_000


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
        By default 0, or 2,000 with `double`.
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
    :param device: A torch device, or "auto" for the one that trains this network faster.
    :param auxiliary_losses: Subclasses of `AuxiliaryLoss`, or partials of them.
    :param compile: Whether to act and learn through `torch.compile`. By default a GPU does, and a CPU does not.
    :param stats_window_size: How many episodes the logged means cover.
    """

    policy: WordQPolicy
    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {"WordQPolicy": WordQPolicy}
    network_options = ("auxiliary_losses", "recurrent", "dueling", "noisy", "atoms", "value_range")
    state_names = ("replay", "collector", "_target_copies")
    saved_networks, unsaved = ("policy", "policy.optimizer", "target"), ("replay",)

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
        target_update_interval: Whole | None = None,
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
        compile: bool | None = None,
        stats_window_size: Count = 100,
    ) -> None:
        network = {"dueling": dueling, "noisy": noisy, "atoms": atoms, "value_range": list(value_range)}
        super().__init__(
            policy,
            env,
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
            tensorboard_log=tensorboard_log and str(tensorboard_log),
            verbose=verbose,
            device=device,
            support_multi_env=True,
            seed=seed,
            sde_support=False,
        )
        self.rewarded_share, self.rewarded_by, self.prioritized = rewarded_share, rewarded_by, prioritized
        self.target_update_interval, self.target_update_episodes = target_update_interval, target_update_episodes
        self.exploration_fraction, self.exploration_episodes = exploration_fraction, exploration_episodes
        self.exploration_rate = self.exploration_initial_eps = exploration_initial_eps
        self.exploration_final_eps = exploration_final_eps
        self.max_grad_norm, self.history, self.double = max_grad_norm, history, double
        self.deterministic, self.compile = True, compile
        self._target_copies = -1
        if _init_setup_model:
            self._setup_model()

    @property
    def temperature(self) -> float:
        """Of the softmax that `predict` samples from when it is not deterministic."""
        return float(self.policy.temperature)

    @temperature.setter
    def temperature(self, value: float) -> None:
        self.policy.temperature.fill_(number("temperature", value, 1e-6))

    def _setup_model(self) -> None:
        self._convert_train_freq()
        if self.train_freq.unit.value == "episode" and self.n_envs > 1:  # type: ignore[union-attr]
            raise refusal("train_freq", self.train_freq, "count it in steps, or use one env")
        if self.target_update_interval is None and self.double and not self.target_update_episodes:
            self.target_update_interval = _DOUBLE_INTERVAL
        if self.double and not self._has_target:
            raise refusal("target_update_interval", 0, "double=True needs a second network, so give 1 or more")
        self.policy = self._build_policy(WordQPolicy)
        capacity = max(self.buffer_size, 3 * self.n_envs)  # a step, the next one, and what a truncation cut off
        self.replay = Replay(self.device, capacity, self.rewarded_by, _PRIORITY_ALPHA if self.prioritized else None)
        self.replay_buffer: Any = self.replay
        self.steps = self.collector.steps = self.replay.steps
        self.target = deepcopy(self.policy)
        self.target.answerer = None
        self.target.register_load_state_dict_pre_hook(_drop_the_answerer)

    @property
    def _has_target(self) -> bool:
        return bool(self.target_update_episodes or self.target_update_interval)

    def sync_target(self) -> None:
        """Copy the policy's weights to the target network."""
        self.target.load_state_dict(self.policy.state_dict())

    def loss(self, batch: Transitions) -> Steps:
        """`errors` has each step's, for prioritised replay."""
        policy, (now, later) = self.policy, batch
        with th.no_grad():
            valued = (self.target if self._has_target else policy)(later)
            chooser = policy(later) if self.double else valued
            best = policy.greedy(policy.q_values(chooser), later["action_mask"])
            q_later = policy.of_commands(valued, best).index_select(0, now["later"])
        q_now = policy.of_commands(policy(now), now["action"])
        if policy.atoms == 1:
            losses, errors = q_losses.temporal_difference(q_now[:, 0], q_later[:, 0], now["return"], now["discount"])
        else:
            losses, errors = q_losses.categorical(q_now, q_later, now["return"], now["discount"], policy.support)
        return {"loss": losses @ now["weight"], "errors": errors}

    def collect_rollouts(
        self,
        env: VecEnv,
        callback: BaseCallback,
        train_freq: TrainFreq,
        replay_buffer: object,
        action_noise: object = None,
        learning_starts: int = 0,
        log_interval: int | None = None,
    ) -> RolloutReturn:
        self.policy.set_training_mode(True)  # noisy layers explore
        self.release_steps()
        callback.on_rollout_start()
        steps = episodes = 0
        while should_collect_more_steps(train_freq, steps, episodes):
            epsilon = 1.0 if self.num_timesteps < learning_starts else self.exploration_rate
            played = self.play_step(callback, chooses=np.random.random(env.num_envs) >= epsilon, deterministic=True)
            self._remember(played)
            steps, ended = steps + 1, len(played.recorded.ended)
            episodes, self._episode_num = episodes + ended, self._episode_num + ended
            if not played.goes_on:
                return RolloutReturn(steps * env.num_envs, episodes, continue_training=False)
            self._update_current_progress_remaining(self.num_timesteps, self._total_timesteps)
            self._on_step()
            if log_interval and self._episode_num % log_interval < ended:
                self.dump_logs()
        callback.on_rollout_end()
        return RolloutReturn(steps * env.num_envs, episodes, continue_training=True)

    def _remember(self, played: Played) -> None:
        numbers, previous, ended = played.recorded
        cut, following = self.collector.look_past_cuts(self.policy, played.dones, played.infos)
        terminated = played.dones.copy()
        terminated[cut] = False
        self.replay.link(numbers, previous, played.rewards, terminated)
        for episode in ended.values():
            self.replay.end_episode(episode)
        if len(cut):  # what would have followed is stored as a step that is never drawn
            added, nothing = self.steps.add(self.steps.take(numbers[cut]) | following), np.zeros(len(cut), np.bool_)
            self.replay.link(added, numbers[cut], rewards=nothing, terminated=nothing)

    def _on_step(self) -> None:
        if self.exploration_episodes:
            fallen = self._episode_num / self.exploration_episodes
        else:
            fallen = (1 - self._current_progress_remaining) / max(self.exploration_fraction, 1e-9)
        self.exploration_rate = float(
            np.interp(fallen, (0, 1), (self.exploration_initial_eps, self.exploration_final_eps))
        )
        self.logger.record("rollout/exploration_rate", self.exploration_rate)
        if self.target_update_episodes:
            copies = self._episode_num // self.target_update_episodes
        else:
            copies = self.num_timesteps // self.target_update_interval if self.target_update_interval else -1
        if copies != self._target_copies:
            self.sync_target()
            self._target_copies = copies

    def train(self, gradient_steps: int, batch_size: int) -> None:
        self.begin_updates()
        history = self.history if self.policy.memory else None
        beta = 1 - (1 - _FIRST_PRIORITY_BETA) * self._current_progress_remaining
        for _ in range(gradient_steps):
            drawn, weights = self.replay.draw(batch_size, self.rewarded_share, beta)
            if not len(drawn):
                return
            batch = self.replay.transitions(drawn, weights, self.gamma, self.n_steps, history, bool(self.compiler))
            terms = self.measure(batch)
            self.descend(terms["loss"], batch.now)
            self._n_updates += 1
            if self.replay.priorities is not None:
                rows = download({"error": terms["errors"], "draw": batch.now["draw"], "weight": batch.now["weight"]})
                sums = [np.bincount(rows["draw"], each * (rows["weight"] > 0)) for each in (rows["error"], 1.0)]
                self.replay.priorities.update(drawn % self.replay.capacity, sums[0] / sums[1])
        self.log_updates()

    def save_replay_buffer(self, path: str | Path | BufferedIOBase) -> None:
        """Write the replay as a pickle of arrays."""
        state = self.replay.state_dict()
        state["steps"]["columns"] = {key: column.cpu() for key, column in self.steps.columns.items()}
        save_to_pkl(path, {"format": replay.FORMAT, **state}, self.verbose)

    def load_replay_buffer(self, path: str | Path | BufferedIOBase, truncate_last_traj: bool = True) -> None:
        """Take up what `save_replay_buffer` wrote. Its unfinished episodes end where they were left."""
        with nullcontext(path) if isinstance(path, BufferedIOBase) else open_path(path, "r", suffix="pkl") as file:
            stored = read_replay(file)  # type: ignore[arg-type]
        one_of("format", stored["format"], [replay.FORMAT])
        self.replay.load_state_dict(stored)
        self._can_go_on = False


def _drop_the_answerer(target: th.nn.Module, weights: dict[str, th.Tensor], *_: object) -> None:
    for name in [name for name in weights if name.startswith("answerer.")]:
        del weights[name]

"""What our learners add to SB3's base classes. An algorithm itself is then a constructor and a `loss`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch as th
from numpy.typing import NDArray
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback, CallbackList, ProgressBarCallback
from stable_baselines3.common.type_aliases import MaybeCallback

from tw_envs.common.checks import UsageError, check_arguments, refusal

from ..losses.auxiliary import MakeLoss, auxiliary_terms, start_losses
from ..migrate.models import upgrade_learner
from ..nn.lstm import Lstm
from ..nn.shapes import Steps
from ..policies.base import TextPolicy
from ..policies.network import checked_policy_kwargs
from ..rollouts.buffer import StepBuffer
from ..rollouts.collector import Collector, Recorded, decide
from ..rollouts.stateful import Stateful
from ..rollouts.transfer import Arrays, Flags, download
from .devices import gains_from_a_gpu
from .optimising import Compiler, graph_of, optimizer_step, with_cuda_graphs

_LOAD_OPTIONS = ("custom_objects", "print_system_info", "force_reset")


class Learner(Stateful, BaseAlgorithm):
    """`deterministic` is the model's usual way to play, which `tw_envs.evaluate` reads."""

    policy: TextPolicy
    max_grad_norm: float
    deterministic = False
    compile: bool | None = None
    network_options: ClassVar[tuple[str, ...]] = ("auxiliary_losses",)  # the arguments that shape the weights
    saved_networks: ClassVar[tuple[str, ...]] = ("policy", "policy.optimizer")  # a zip holds their state dicts
    unsaved: ClassVar[tuple[str, ...]] = ("_picks_device", "_unlogged", "_compiler")  # each subclass adds its own
    _compiler: Compiler | None = None  # the user's own

    def __init__(self, *args: Any, device: th.device | str = "auto", **kwargs: Any) -> None:
        self._picks_device = device == "auto"
        self._unlogged: defaultdict[str, list[th.Tensor]] = defaultdict(list)
        super().__init__(*args, device=device, **kwargs)  # type: ignore[misc]

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "policy" and hasattr(value, "_orig_mod"):  # `torch.compile(policy)`, which reaches `forward` alone
            self._compiler, value = value.dynamo_ctx, value._orig_mod
        super().__setattr__(name, value)

    @classmethod
    def load(cls, path: Any, env: Any = None, device: th.device | str = "auto", *args: Any, **kwargs: Any) -> Self:
        """As SB3's `load`. Further keywords are checked and applied as the constructor's are."""
        own = {name: kwargs.pop(name) for name in _LOAD_OPTIONS if name in kwargs}
        options = check_arguments(cls, kwargs, kind="option")
        network = {name: options.pop(name) for name in cls.network_options if name in options}
        model = super().load(path, env, device, *args, **own, **options)  # type: ignore[misc]
        stored = {"recurrent": bool(model.policy.memory), **model.policy_kwargs}
        for name, value in network.items():
            if _comparable(value) != _comparable(stored.get(name)):
                raise refusal(name, value, "leave it out, since the stored weights are another network's")
        return model

    @property
    def compiler(self) -> Compiler | None:
        """By default a GPU compiles, unless an LSTM would have to be unrolled: cuDNN runs that as it is."""
        by_default = self.compile is None and self.device.type == "cuda"
        if by_default and not any(isinstance(module, Lstm) for module in self.policy.modules()):
            return self._compiler or with_cuda_graphs
        return self._compiler or (with_cuda_graphs if self.compile else None)

    def loss(self, batch: Any) -> Steps:
        """`loss` itself, and the parts of it that are logged under `train/`."""
        raise NotImplementedError

    def measure(self, batch: Any) -> Steps:
        """`loss`, as a graph. Its single numbers are kept for `log_updates`."""
        terms = graph_of(type(self).loss, self.compiler)(self, batch)
        self._keep_for_the_log(terms)
        return terms

    def descend(self, loss: th.Tensor, steps: Steps) -> None:
        """One step of the optimiser, on `loss` and the auxiliary losses. `steps` is the batch that they may read."""
        auxiliary, terms = auxiliary_terms(self.policy, steps)
        self._keep_for_the_log(terms)
        optimizer_step(self.policy.optimizer, loss + auxiliary if terms else loss, self.max_grad_norm)

    def begin_updates(self) -> None:
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)

    def log_updates(self) -> None:
        """The means since the last call. This waits for the device, so it comes once after many updates."""
        for name, values in self._unlogged.items():
            self.logger.record_mean(f"train/{name}", th.stack(values).mean().item())
        self._unlogged.clear()
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")

    def _keep_for_the_log(self, terms: Steps) -> None:
        for name, term in terms.items():
            if term.ndim == 0:
                self._unlogged[name].append(term.detach())

    def _build_policy(self, *kinds: type) -> Any:
        """Also seeds the generators and sets up the schedule, which the policy's weights and optimiser need."""
        if not issubclass(self.policy_class, kinds or TextPolicy):
            valid = " or ".join(repr(kind.__name__) for kind in kinds)
            raise UsageError(f"policy={self.policy_class.__name__} is not valid: {type(self).__name__} trains {valid}.")
        if self._picks_device and not gains_from_a_gpu(self.policy_kwargs, self.n_envs):
            self.device = th.device("cpu")
        upgrade_learner(self)
        self._setup_lr_schedule()
        self.set_random_seed(self.seed)
        options = checked_policy_kwargs(self.policy_class, self.policy_kwargs)
        policy = self.policy_class(self.observation_space, self.action_space, self.lr_schedule, **options)
        policy.learner_adds_losses = True  # type: ignore[assignment]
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

    def _excluded_save_params(self) -> list[str]:
        unsaved = [name for kind in type(self).__mro__ for name in vars(kind).get("unsaved", ())]
        return [*super()._excluded_save_params(), *unsaved]

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        return list(self.saved_networks), []


def _comparable(option: object) -> object:
    return list(option) or None if isinstance(option, list | tuple) else option or None


class _ProgressBar(ProgressBarCallback):
    """SB3's bar takes each call for one step of every env, which lock step and cloning do not keep to."""

    def _on_step(self) -> bool:
        done = min(self.num_timesteps - self.model._num_timesteps_at_start, self.pbar.total)
        self.pbar.update(done - self.pbar.n)
        return True


class Played(NamedTuple):
    """One step of every env."""

    chosen: Arrays  # what the policy's `act` gave
    rewards: NDArray[Any]
    dones: Flags
    infos: list[dict[str, Any]]
    recorded: Recorded
    goes_on: bool  # no callback has asked to stop


class RecurrentLearner(Learner):
    """Mix it in before one of SB3's base classes, to train any of our policies, with or without memories.

    Build the policy with `_build_policy()`. `play_step` plays one step of every env, and stores it in `steps`, whose
    `batch` gives any of them back. Write `loss(batch)`, and update with `descend(measure(batch)["loss"], batch)`.
    """

    steps: StepBuffer
    collector: Collector
    state_names: ClassVar[tuple[str, ...]] = ("steps", "collector")
    unsaved: ClassVar[tuple[str, ...]] = ("steps", "collector", "_can_go_on")
    _can_go_on = False  # the envs, `_last_obs` and the collector are at the same step
    _steps_before_update = 0

    def _build_policy(self, *kinds: type) -> Any:
        policy = super()._build_policy(*kinds)
        self.steps = StepBuffer(self.device)
        self.collector = Collector(policy, self.steps, self.n_envs)
        return policy

    def _setup_learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        reset_num_timesteps: bool = True,
        tb_log_name: str = "run",
        progress_bar: bool = False,
    ) -> tuple[int, BaseCallback]:
        if reset_num_timesteps or self._last_obs is None or not self._can_go_on:
            self._last_obs = None  # half an episode is no use without its beginning
            self.collector = Collector(self.policy, self.steps, self.n_envs)
        if tb_log_name in ("run", "OnPolicyAlgorithm"):  # the base classes' defaults
            tb_log_name = type(self).__name__
        prepared = super()._setup_learn(total_timesteps, callback, reset_num_timesteps, tb_log_name, progress_bar)
        self._steps_before_update, self._can_go_on = self.num_timesteps, True
        start_losses(self)
        return prepared

    def _update_current_progress_remaining(self, num_timesteps: int, total_timesteps: int) -> None:
        # The rollout that uses up the budget is learned from at the rate that it began with. At the budget's end a
        # falling rate is 0, and a short `learn` has no other rollout.
        steps = num_timesteps if num_timesteps < total_timesteps else self._steps_before_update
        self._steps_before_update = steps
        super()._update_current_progress_remaining(steps, total_timesteps)

    def play_step(
        self, callback: BaseCallback, chooses: Flags | None = None, resting: Flags | None = None, **how: bool
    ) -> Played:
        """Callbacks see this method's locals, which have SB3's names.

        :param callback: The one that `learn` was given.
        :param chooses: The envs in which the policy chooses. The others play at random.
        :param resting: The envs whose step does not count.
        :param how: The arguments of the policy's `act`.
        """
        env, policy, observations = self.env, self.policy, self._last_obs
        assert env is not None
        assert isinstance(observations, dict)
        flags = {"starts": np.asarray(self._last_episode_starts, np.bool_)}
        if chooses is not None and not chooses.all():
            flags["chooses"] = chooses
        if policy.answerer is not None:
            flags["is_last"] = np.asarray(env.env_method("steps_left")) <= 1
        self._can_go_on = False
        chosen = self.collector.act(graph_of(decide, self.compiler), policy, observations, flags, how)
        actions = chosen["action"]
        new_obs, rewards, dones, infos = env.step(policy.for_env(chosen.get("sent", actions)))
        for index in () if resting is None else np.flatnonzero(resting):
            dones[index], infos[index] = False, {}
        self.num_timesteps += env.num_envs - (0 if resting is None else int(resting.sum()))
        callback.update_locals(locals())
        goes_on = callback.on_step()
        recorded = self.collector.record(rewards, dones)
        self._update_info_buffer([infos[index] for index in recorded.ended], np.full(len(recorded.ended), True))
        for loss in policy.all_losses():
            if loss.reads == "episodes" and recorded.ended:
                loss.add_episodes([self._episode(numbers) for numbers in recorded.ended.values()])
        self._last_obs, self._last_episode_starts, self._can_go_on = new_obs, dones, True  # type: ignore[assignment]
        return Played(chosen, rewards, dones, infos, recorded, goes_on)

    def release_steps(self, keep_episodes: bool = False) -> None:
        """Let the buffer overwrite what was played so far, except for unfinished episodes that are still to be read."""
        keep_episodes = keep_episodes or any(loss.reads == "episodes" for loss in self.policy.all_losses())
        self.steps.needed_from = self.collector.oldest_unfinished if keep_episodes else self.steps.written

    def _episode(self, numbers: NDArray[np.intp]) -> Arrays:
        return download({key: part for key, part in self.steps.take(numbers).items() if key not in ("hidden", "score")})

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._can_go_on = "collector" in state


def with_losses(policy_kwargs: dict[str, Any] | None, auxiliary_losses: Sequence[MakeLoss]) -> dict[str, Any]:
    """The losses are built by the policy, so that they are saved and loaded with it."""
    policy_kwargs = dict(policy_kwargs or {})
    if auxiliary_losses:
        policy_kwargs["auxiliary_losses"] = [*policy_kwargs.get("auxiliary_losses", ()), *auxiliary_losses]
    return policy_kwargs

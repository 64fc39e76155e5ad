"""Turns a run's `options` into a learner's arguments, checked against what the learner declares."""

from collections.abc import Callable
from typing import Annotated, Literal

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.utils import LinearSchedule

from tw_envs.common.checks import (
    Above,
    Between,
    Count,
    Described,
    NonNegative,
    Positive,
    Probability,
    UsageError,
    Whole,
    check_value,
    one_of,
    parameters_of,
)

from ..algorithms.options import MOST_ROLLOUT_STEPS, BatchSize, BufferSize, GradientNorm, Repeats, Verbosity
from .components import arguments_for, class_named
from .settings import Table

SET_BY_THE_RUN = ("env", "seed", "device", "tensorboard_log", "auxiliary_losses")
_SET_BY_THE_LEARNER = ("observation_space", "action_space", "lr_schedule", "auxiliary_losses", "answerer")
_Held = Annotated[int, Between(1, MOST_ROLLOUT_STEPS)]
_Width = Annotated[int, Between(1, 8192)]
_Schedule = Callable[[float], float]
_RATE = Annotated[
    NonNegative | tuple[NonNegative] | tuple[NonNegative, NonNegative] | _Schedule,
    Described("a number of 0 or more, or two of them to fall from one to the other"),
]

# SB3 declares its options' types but not their ranges.
_STOCK_RANGES: dict[str, object] = {
    **dict.fromkeys(["gamma", "gae_lambda", "exploration_initial_eps", "exploration_final_eps"], Probability),
    **dict.fromkeys(["tau", "exploration_fraction"], Annotated[float, Above(0, 1)]),
    **dict.fromkeys(["ent_coef", "vf_coef"], NonNegative),
    **dict.fromkeys(["n_steps", "stats_window_size"], _Held),
    "batch_size": BatchSize,
    "buffer_size": BufferSize,
    "n_epochs": Repeats,
    "target_update_interval": Count,
    "learning_starts": Whole,
    "verbose": Verbosity,
    **dict.fromkeys(["lstm_hidden_size", "n_quantiles"], _Width),
    "n_lstm_layers": Annotated[int, Between(1, 64)],
    "net_arch": list[_Width] | dict[Literal["pi", "vf"], list[_Width]],
    "clip_range": Positive | _Schedule,
    "clip_range_vf": Positive | _Schedule | None,
    "rms_prop_eps": Positive,
    "max_grad_norm": GradientNorm,
    "target_kl": Positive | None,
    "train_freq": _Held | tuple[_Held, Literal["step", "episode"]],
    "gradient_steps": BatchSize | Literal[-1],
    "sde_sample_freq": Annotated[int, Between(-1)],
}


def learner_arguments(learner: type[BaseAlgorithm], options: Table, n_envs: int, trusted: bool) -> Table:
    options = dict(options)
    if "learning_rate" in options:
        rate = check_value("learning_rate", options["learning_rate"], _RATE)
        options["learning_rate"] = LinearSchedule(rate[0], rate[-1], 1.0) if isinstance(rate, tuple) else rate
    options = checked_options(learner, options, "option", trusted, SET_BY_THE_RUN)
    steps = options.get("n_steps")
    if isinstance(steps, int) and steps * n_envs > MOST_ROLLOUT_STEPS:
        raise UsageError(
            f"n_steps={steps} is not valid with {n_envs} envs: keep their product to {MOST_ROLLOUT_STEPS:,}."
        )
    if "train_freq" in options:  # SB3 plays on to the next update, whatever the budget
        check_value("train_freq", options["train_freq"], _STOCK_RANGES["train_freq"])
    policy = options.get("policy")
    if isinstance(policy, str) and learner.policy_aliases:
        policy = learner.policy_aliases[one_of("policy", policy, learner.policy_aliases)]
    if isinstance(policy, type) and isinstance(given := options.get("policy_kwargs"), dict):
        given = checked_options(policy, given, "policy option", trusted, _SET_BY_THE_LEARNER)
        for part, supplied in (("features_extractor", "observation_space"), ("optimizer", "params")):
            if given.get(f"{part}_class") and given.get(f"{part}_kwargs"):
                kind = f"{part.replace('_', ' ')} option"
                given[f"{part}_kwargs"] = checked_options(
                    given[f"{part}_class"], given[f"{part}_kwargs"], kind, trusted, (supplied,)
                )
        options["policy_kwargs"] = given
    return options


def checked_options(taker: type, given: Table, kind: str, trusted: bool, without: tuple[str, ...] = ()) -> Table:
    declared, given = parameters_of(taker), dict(given)
    ours = {
        name
        for parent in taker.__mro__
        if parent.__module__.startswith("tw_agents.") and "__init__" in vars(parent)
        for name in parameters_of(vars(parent)["__init__"])
    }
    for name, value in given.items():
        if (name in ("policy", "activation_fn") or name.endswith("_class")) and isinstance(value, str) and ":" in value:
            given[name] = class_named(name, value, trusted)
        elif name in _STOCK_RANGES and name in declared and name not in ours and value is not declared[name].default:
            given[name] = check_value(name, value, _STOCK_RANGES[name])
    return arguments_for(taker, given, kind, without)

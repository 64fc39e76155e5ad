"""Builds the envs and the model that a run's settings describe."""

import inspect
from pkgutil import resolve_name
from typing import Any

import torch as th
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv

from tw_envs.common.checks import one_of

from ..networks.encoders.compact import TextExtractor
from ..policies.actor_critic import WordPolicy
from ..qait.answerer import Answerer
from ..qait.shaping import ShapedReward
from ..wrappers.vec_env import make_vec_env
from .settings import Settings, merged

_STOCK_POLICY = {"policy": "MultiInputPolicy", "policy_kwargs": {"features_extractor_class": TextExtractor}}
_STOCK_REPLAY = {**_STOCK_POLICY, "buffer_size": 50_000}  # SB3's million padded steps would take gigabytes

# Each learner's class, and the arguments that JSON cannot hold.
LEARNERS: dict[str, tuple[str, dict[str, Any]]] = {
    "REINFORCE": ("tw_agents:REINFORCE", {"policy": "WordPolicy"}),
    "WordPPO": ("tw_agents:WordPPO", {"policy": "WordPolicy"}),
    "WordDQN": ("tw_agents:WordDQN", {"policy": "WordQPolicy"}),
    "Cloning": ("tw_agents:Cloning", {"policy": "HistoryPolicy"}),
    "PPO": ("stable_baselines3:PPO", {"policy": WordPolicy}),
    "A2C": ("stable_baselines3:A2C", {"policy": WordPolicy}),
    "DQN": ("stable_baselines3:DQN", _STOCK_REPLAY),
    "QRDQN": ("sb3_contrib:QRDQN", _STOCK_REPLAY),
    "MaskablePPO": ("sb3_contrib:MaskablePPO", _STOCK_POLICY),
    "RecurrentPPO": ("sb3_contrib:RecurrentPPO", {**_STOCK_POLICY, "policy": "MultiInputLstmPolicy"}),
}


def make_envs(settings: Settings) -> VecEnv:
    envs = make_vec_env(settings.env, settings.n_envs, **settings.env_arguments)
    return envs if settings.shaping is None else ShapedReward(envs, **settings.shaping)


def make_model(
    settings: Settings, envs: VecEnv, device: str, seeded: bool = True, trusted: bool = True
) -> BaseAlgorithm:
    """Unless `seeded` is false, SB3 seeds the global generators. Only `trusted` settings may import classes."""
    one_of("device", device, ["auto", "cpu", *(["cuda"] if th.cuda.is_available() else []), *_gpus()])
    learner, defaults = _learner_of(settings, trusted)
    _check_names("option", settings.options, learner, but=["env", "seed", "device", "tensorboard_log"])
    options = merged({"policy_kwargs": {}, **defaults}, settings.options)
    options["policy_kwargs"] = dict(options["policy_kwargs"])
    for table, key in ((options, "policy"), (options["policy_kwargs"], "features_extractor_class")):
        if isinstance(table.get(key), str) and ":" in table[key]:
            table[key] = _imported(table[key], trusted)
    if isinstance(rate := options.get("learning_rate"), list):  # from the first to the second, linearly
        options["learning_rate"] = LinearSchedule(rate[0], rate[-1], 1.0)
    try:
        model: Any = learner(env=envs, seed=settings.seed if seeded else None, device=device, **options)
    except (TypeError, AssertionError) as error:  # SB3 refuses by assertion
        raise ValueError(f"{settings.algorithm} cannot be built from {settings.options}: {error}") from error
    model.deterministic = getattr(model, "deterministic", isinstance(model, OffPolicyAlgorithm))
    return model


def make_answerer(settings: Settings, model: BaseAlgorithm) -> Answerer | None:
    if settings.answerer is None:
        return None
    _check_names("answerer option", settings.answerer, Answerer, but=[])
    answerer = Answerer(**settings.answerer)
    answerer.attach(model)
    return answerer


def _learner_of(settings: Settings, trusted: bool) -> tuple[Any, dict[str, Any]]:
    """A class named as module:Class gets the arguments of the learner that it extends, unless a policy is given."""
    if ":" not in settings.algorithm:
        path, defaults = LEARNERS[one_of("algorithm", settings.algorithm, LEARNERS)]
        return resolve_name(path), defaults
    learner = _imported(settings.algorithm, trusted)
    if not (isinstance(learner, type) and issubclass(learner, BaseAlgorithm)):
        raise ValueError(f"algorithm={settings.algorithm!r} is not valid: name a subclass of SB3's BaseAlgorithm.")
    extended = next((base.__name__ for base in learner.__mro__ if base.__name__ in LEARNERS), "PPO")
    return learner, {} if "policy" in settings.options else LEARNERS[extended][1]


def _imported(name: str, trusted: bool) -> Any:
    if not trusted:
        raise ValueError(
            f"This run names the class {name!r}. Importing it runs its code: pass trusted=True to allow it."
        )
    try:
        return resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise ValueError(
            f"{name!r} cannot be imported ({error}): write module:Class, with the module in reach."
        ) from error


def _gpus() -> list[str]:
    return [f"cuda:{index}" for index in range(th.cuda.device_count())]


def _check_names(kind: str, given: dict[str, Any], taker: type, but: list[str]) -> None:
    parameters = inspect.signature(taker).parameters
    if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        for name in given:
            one_of(kind, name, [each for each in parameters if each not in but and each[0] != "_"])
    elif named := given.keys() & but:
        raise ValueError(f"{kind}={named.pop()!r} is not valid: the run sets it.")

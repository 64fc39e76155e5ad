"""Builds the envs and the model that a run's settings describe."""

import inspect
from pkgutil import resolve_name
from typing import Any

import torch as th
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv

from tw_envs.checks import one_of

from ..networks.compact import TextExtractor
from ..networks.policy import WordPolicy
from ..shaping import ShapedReward
from ..vec_env import make_vec_env
from .settings import Settings

_STOCK_POLICY = {"policy_kwargs": {"features_extractor_class": TextExtractor}}

# Each learner's class, and the arguments that JSON cannot hold.
LEARNERS: dict[str, tuple[str, dict[str, Any]]] = {
    "REINFORCE": ("tw_agents:REINFORCE", {"policy": "WordPolicy"}),
    "WordPPO": ("tw_agents:WordPPO", {"policy": "WordPolicy"}),
    "WordDQN": ("tw_agents:WordDQN", {"policy": "WordQPolicy"}),
    "PPO": ("stable_baselines3:PPO", {"policy": WordPolicy}),
    "A2C": ("stable_baselines3:A2C", {"policy": WordPolicy}),
    "MaskablePPO": ("sb3_contrib:MaskablePPO", {"policy": "MultiInputPolicy", **_STOCK_POLICY}),
    "RecurrentPPO": ("sb3_contrib:RecurrentPPO", {"policy": "MultiInputLstmPolicy", **_STOCK_POLICY}),
}


def make_envs(settings: Settings) -> VecEnv:
    envs = make_vec_env(settings.env, settings.n_envs, **settings.env_arguments)
    return envs if settings.shaping is None else ShapedReward(envs, **settings.shaping)


def make_model(settings: Settings, envs: VecEnv, device: str, seeded: bool = True) -> BaseAlgorithm:
    """Unless `seeded` is false, SB3 seeds the global generators."""
    one_of("device", device, ["auto", "cpu", *(["cuda"] if th.cuda.is_available() else []), *_gpus()])
    path, fixed = LEARNERS[one_of("algorithm", settings.algorithm, LEARNERS)]
    learner = resolve_name(path)
    options = {**settings.options, **fixed}
    options["policy_kwargs"] = settings.options.get("policy_kwargs", {}) | fixed.get("policy_kwargs", {})
    _check_names("option", settings.options, learner, but=["policy", "env", "seed", "device", "tensorboard_log"])
    if isinstance(rate := options.get("learning_rate"), list):  # from the first to the second, linearly
        options["learning_rate"] = LinearSchedule(*rate, end_fraction=1.0)  # type: ignore[misc]
    try:
        return learner(env=envs, seed=settings.seed if seeded else None, device=device, **options)
    except TypeError as error:
        raise ValueError(f"{settings.algorithm} cannot be built from {settings.options}: {error}.") from error


def _gpus() -> list[str]:
    return [f"cuda:{index}" for index in range(th.cuda.device_count())]


def _check_names(kind: str, given: dict[str, Any], taker: type, but: list[str]) -> None:
    valid = [name for name in inspect.signature(taker).parameters if name not in but and name[0] != "_"]
    for name in given:
        one_of(kind, name, valid)

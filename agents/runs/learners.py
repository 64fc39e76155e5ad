"""Builds the envs, the model and the callbacks that a run's settings describe."""

from functools import partial
from pkgutil import resolve_name
from typing import Any

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from tw_envs import WordSpace
from tw_envs.common.checks import UsageError, one_of, parameters_of, refusal

from ..algorithms.devices import gains_from_a_gpu
from ..losses.auxiliary import AuxiliaryLoss
from ..nn.encoders.compact import TextExtractor
from ..policies.actor_critic import WordPolicy
from ..qait.answerer import Answerer
from ..qait.shaping import ShapedReward
from ..wrappers.vec_env import make_vec_env
from . import games
from .components import class_named, factory
from .devices import check_device
from .options import checked_options, learner_arguments
from .settings import Settings, Table, merged

_STOCK_POLICY = {"policy": "MultiInputPolicy", "policy_kwargs": {"features_extractor_class": TextExtractor}}
_STOCK_REPLAY = {**_STOCK_POLICY, "buffer_size": 50_000}  # SB3's million padded steps would take gigabytes

# Each learner's class, and the arguments that JSON cannot hold.
LEARNERS: dict[str, tuple[str, dict[str, Any]]] = {
    "REINFORCE": ("tw_agents:REINFORCE", {"policy": "WordPolicy"}),
    "WordPPO": ("tw_agents:WordPPO", {"policy": "WordPolicy"}),
    "WordDQN": ("tw_agents:WordDQN", {"policy": "WordQPolicy"}),
    "Cloning": ("tw_agents:Cloning", {"policy": "HistoryPolicy"}),
    "WordCloning": ("tw_agents:WordCloning", {"policy": "WordPolicy"}),
    "PPO": ("stable_baselines3:PPO", {"policy": WordPolicy}),
    "A2C": ("stable_baselines3:A2C", {"policy": WordPolicy}),
    "DQN": ("stable_baselines3:DQN", _STOCK_REPLAY),
    "QRDQN": ("sb3_contrib:QRDQN", _STOCK_REPLAY),
    "MaskablePPO": ("sb3_contrib:MaskablePPO", _STOCK_POLICY),
    "RecurrentPPO": ("sb3_contrib:RecurrentPPO", {**_STOCK_POLICY, "policy": "MultiInputLstmPolicy"}),
}


def is_listed(learner: type) -> bool:
    return learner.__name__ in LEARNERS and resolve_name(LEARNERS[learner.__name__][0]) is learner


def make_envs(settings: Settings, learned: Table | None = None, trusted: bool = True) -> VecEnv:
    """`learned` has a stored model's vocabulary and sizes. Only `trusted` settings may import the user's code."""
    arguments = games.training_arguments(settings, learned or {}, trusted)
    if wrappers := games.wrapper_factories(settings.wrappers, trusted):
        arguments["wrapper_class"] = partial(games.wrapped, wrappers=wrappers)
    envs = make_vec_env(settings.env, settings.n_envs, **arguments)
    if "venv" in (settings.shaping or {}):
        raise refusal("shaping term", "venv", "name a term of ShapedReward")
    return envs if settings.shaping is None else ShapedReward(envs, **settings.shaping)


def make_model(
    settings: Settings, envs: VecEnv, device: str, seeded: bool = True, trusted: bool = True
) -> BaseAlgorithm:
    """Unless `seeded` is false, SB3 seeds the global generators. Only `trusted` settings may import classes."""
    check_device(device)
    learner, defaults = _learner_of(settings, trusted)
    options = learner_arguments(learner, merged(defaults, settings.options), settings.n_envs, trusted)
    if settings.auxiliary_losses:
        if not {"auxiliary_losses", "kwargs"} & parameters_of(learner).keys():
            raise UsageError(f"{settings.algorithm} takes no auxiliary_losses: use WordPPO, REINFORCE or WordDQN.")
        options["auxiliary_losses"] = [
            factory("auxiliary_losses", each, trusted, AuxiliaryLoss, supplied=3) for each in settings.auxiliary_losses
        ]
    if device == "auto" and not gains_from_a_gpu(options.get("policy_kwargs") or {}, settings.n_envs):
        device = "cpu"  # for stock learners too
    try:
        model: Any = learner(env=envs, seed=settings.seed if seeded else None, device=device, **options)
    except UsageError:
        raise
    except (TypeError, ValueError, AssertionError, MemoryError) as error:  # SB3 refuses by assertion
        problem = " ".join(str(error).split())
        if "as action spaces" in problem and isinstance(envs.action_space, WordSpace):
            problem = f'it picks one of whole commands, so add wrappers = ["{games.DISCRETE_ACTIONS}"].'
        raise UsageError(f"{settings.algorithm} cannot be built from {settings.options}: {problem}") from error
    model.deterministic = getattr(model, "deterministic", isinstance(model, OffPolicyAlgorithm))
    return model


def make_answerer(settings: Settings, model: BaseAlgorithm, trusted: bool = True) -> Answerer | None:
    if settings.answerer is None:
        return None
    answerer = Answerer(**checked_options(Answerer, settings.answerer, "answerer option", trusted))
    answerer.attach(model)
    return answerer


def make_callbacks(settings: Settings) -> list[BaseCallback]:
    return [factory("callbacks", each, True, BaseCallback)() for each in settings.callbacks]


def _learner_of(settings: Settings, trusted: bool) -> tuple[Any, dict[str, Any]]:
    """A class named as module:Class gets the arguments of the learner that it extends, unless a policy is given."""
    if ":" not in settings.algorithm:
        path, defaults = LEARNERS[one_of("algorithm", settings.algorithm, LEARNERS)]
        return resolve_name(path), defaults
    is_ours = any(settings.algorithm == path for path, _ in LEARNERS.values())
    learner = class_named("algorithm", settings.algorithm, trusted or is_ours, BaseAlgorithm)
    extended = next((base.__name__ for base in learner.__mro__ if base.__name__ in LEARNERS), "PPO")
    return learner, {} if "policy" in settings.options else LEARNERS[extended][1]

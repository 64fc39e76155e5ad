"""What `tw-agents train` does, from Python; and a run folder for a model that a script has trained."""

import inspect
from dataclasses import fields
from pathlib import Path
from typing import Any

import gymnasium as gym
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.utils import ConstantSchedule, FloatSchedule, LinearSchedule

import tw_envs
from tw_envs.common.checks import FilePath, UsageError, checked, parameters_of

from . import games, run_folder, training
from .learners import is_listed
from .options import SET_BY_THE_RUN
from .presets import settings_for
from .settings import Component, Settings, Table, merged


@checked
def train(
    id: str,
    *,
    out: FilePath,
    agent: str | None = None,
    preset: str = "fast",
    device: str = "auto",
    progress_bar: bool = False,
    **settings: object,
) -> BaseAlgorithm:
    """Trains an agent into a run folder as `tw-agents train` does, or goes on with the run that is there.

    :param id: Any registered id with our spaces, also as `module:Id`.
    :param out: The run folder.
    :param agent: One of the preset's, such as "ppo". By default, its first.
    :param preset: "fast", "paper" or "paper-batched".
    :param device: "auto", "cpu", "cuda", or one GPU such as "cuda:1".
    :param progress_bar: Whether to show one.
    :param settings: Any of a run's settings, such as `steps` or `options`, and the game's arguments, such as `games`.
    :return: The trained model.
    """
    own = {each.name for each in fields(Settings)}
    game = {name: settings.pop(name) for name in list(settings) if name not in own}
    folder, changes = Path(out).expanduser(), merged(settings, {"env_arguments": game})
    training.train(settings_for(id, agent, preset, **changes), folder, device, progress_bar)
    return run_folder.load(folder, device, trusted=True)


@checked
def save(model: BaseAlgorithm, folder: FilePath) -> None:
    """Writes a model as a finished run, which `load`, `evaluate` and `watch` open without pickle.

    :param model: One of our learners, or a stock one, that has the envs of a tw-envs game.
    :param folder: A new or empty folder.
    """
    folder = Path(folder).expanduser()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not an empty folder: choose another.")
    if model.env is None:
        raise UsageError("This model has no envs, which tell its game: call model.set_env first.")
    spec = model.env.get_attr("spec", 0)[0]
    if spec is None:
        raise UsageError("This model's game was not made from an id: register it, and make it with gym.make.")
    answerer = getattr(model.policy, "answerer", None)
    settings = Settings(
        env=spec.id
        if spec.id in tw_envs.GAMES
        else f"{type(model.env.get_attr('unwrapped', 0)[0]).__module__}:{spec.id}",
        algorithm=type(model).__name__ if is_listed(type(model)) else _storable(type(model)),
        preset="fast",
        steps=max(1, model.num_timesteps),
        n_envs=model.n_envs,
        seed=model.seed or 0,
        env_arguments={key: value for key, value in spec.kwargs.items() if key not in ("vocabulary", "render_mode")},
        options=_storable(_options_of(model)),
        answerer=answerer and _storable({name: each for name, each in answerer.options.items() if each is not None}),
        wrappers=_needed_wrappers(model),
        auxiliary_losses=[_component(make) for make in model.policy_kwargs.get("auxiliary_losses", ())],
    )
    settings.digest()
    folder.mkdir(parents=True, exist_ok=True)
    run_folder.save(folder, settings, model, finished=True, scoring_wrappers=settings.wrappers, curve=[])


def _options_of(model: Any) -> Table:
    """The learner's arguments, as its attributes tell them."""
    declared = parameters_of(type(model))
    options = {
        name: getattr(model, name) for name in declared.keys() - {*SET_BY_THE_RUN, "policy"} if name in vars(model)
    }
    for name, value in options.items():
        value = value.value_schedule if isinstance(value, FloatSchedule) else value
        if isinstance(value, LinearSchedule) and name == "learning_rate":
            value = [value.start, value.end]
        elif isinstance(value, ConstantSchedule) or (inspect.isfunction(value) and name.endswith(("rate", "range"))):
            value = value(1.0)  # JSON holds no function, and the weights do not depend on it
        options[name] = [value.frequency, value.unit.value] if hasattr(value, "frequency") else value
    for name in ("rollout_buffer_class", "replay_buffer_class", "demonstrations"):
        options.pop(name, None)
    left_out = ("auxiliary_losses", "answerer", "use_sde")
    options["policy_kwargs"] = {key: value for key, value in model.policy_kwargs.items() if key not in left_out}
    aliases = {policy: name for name, policy in model.policy_aliases.items()}
    return options | {"policy": aliases.get(type(model.policy), type(model.policy))}


def _needed_wrappers(model: Any) -> list[Component]:
    """Those without which the model cannot play."""
    game = model.env.get_attr("unwrapped", 0)[0]
    if (game.observation_space, game.action_space) == (model.observation_space, model.action_space):
        return []
    if game.observation_space == model.observation_space and isinstance(model.action_space, gym.spaces.Discrete):
        return [{"class": games.DISCRETE_ACTIONS}]
    raise UsageError("A wrapper of your own changes this model's spaces: train it with tw_agents.train(wrappers=...).")


def _component(make: Any) -> Component:
    return {"class": _storable(getattr(make, "func", make)), **_storable(getattr(make, "keywords", {}))}


def _storable(value: Any) -> Any:
    """Classes become `module:Class`, by their exported names if they are ours."""
    if isinstance(value, dict):
        return {key: _storable(each) for key, each in value.items()}
    if not isinstance(value, type):
        return value
    package = value.__module__.partition(".")[0]
    return f"{package if package == 'tw_agents' else value.__module__}:{value.__qualname__}"

"""The table of built-in games, and their registration with Gymnasium."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator
from gymnasium.vector import AutoresetMode

from .common.checks import one_of
from .core.base_env import TextGameEnv
from .core.world_env import WorldEnv
from .vector.batch import Batch
from .vector.vector_env import BatchVectorEnv


class Game(NamedTuple):
    summary: str
    env: str
    batch: str = "tw_envs.vector.batch:Batch"


GAMES = {
    "TW/CoinCollector-v0": Game(
        "Find the coin at the end of a chain of rooms.",
        "tw_envs.coin.env:CoinCollectorEnv",
        "tw_envs.coin.table:make_batch",
    ),
    "TW/QAit-v0": Game("Explore a house to answer a question about it.", "tw_envs.qait.env:QAitEnv"),
    "TW/QuestChoice-v0": Game("Carry out a quest by choosing commands.", "tw_envs.quests.env:QuestChoiceEnv"),
    "TW/QuestWords-v0": Game("Carry out a quest by writing commands.", "tw_envs.quests.env:QuestWordsEnv"),
    "TW/Game-v0": Game("Your own TextWorld games.", "tw_envs.own_games.env:OwnGameEnv"),
}


def bare_id(env_id: str) -> str:
    """A built-in id without the `tw_envs:` that makes Gymnasium import this package."""
    return one_of("id", str(env_id).removeprefix("tw_envs:"), GAMES)


def default_arguments(env_id: str) -> dict[str, Any]:
    parameters = inspect.signature(load_env_creator(GAMES[bare_id(env_id)].env)).parameters
    return {name: parameter.default for name, parameter in parameters.items()}


def env_maker(env_id: str, **arguments: Any) -> Callable[[], TextGameEnv]:
    """Makes the game without Gymnasium's wrappers. Users' own games have no splits, so there `split` is dropped."""
    if "split" not in default_arguments(env_id):
        arguments.pop("split", None)
    for name in arguments:
        one_of("argument", name, default_arguments(env_id))
    creator: Any = load_env_creator(GAMES[bare_id(env_id)].env)
    return partial(creator, **arguments)


def world_maker(env_id: str, **arguments: Any) -> Callable[[], WorldEnv]:
    """`env_maker` for the games that have an oracle and two engines."""
    make_env: Any = env_maker(env_id, **arguments)
    if not issubclass(make_env.func, WorldEnv):
        raise ValueError(f"{env_id} has no oracle: this works with the built-in games alone.")
    return make_env


def make_batch(env_id: str, size: int, **arguments: Any) -> Batch:
    creator: Any = load_env_creator(GAMES[bare_id(env_id)].batch)
    return creator(env_maker(env_id, **arguments), size)


def make_vector_env(
    env_id: str, num_envs: int, autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP, **arguments: Any
) -> BatchVectorEnv:
    return BatchVectorEnv(make_batch(env_id, num_envs, **arguments), autoreset_mode)


def register_games() -> None:
    for env_id, game in GAMES.items():
        # The envs check the order of calls themselves, and the two default wrappers would slow each step.
        gym.register(
            env_id, game.env, vector_entry_point=f"{__name__}:{env_id}", order_enforce=False, disable_env_checker=True
        )


def __getattr__(env_id: str) -> Callable[..., BatchVectorEnv]:
    """Each id's vector entry point. It must have a name, or the id's spec could not be saved as JSON."""
    if env_id not in GAMES:
        raise AttributeError(env_id)
    return partial(make_vector_env, env_id)

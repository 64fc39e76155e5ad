"""The table of built-in games, and their registration with Gymnasium."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator
from gymnasium.vector import AutoresetMode

from .base_env import TextGameEnv
from .batch import Batch
from .checks import one_of
from .vector import BatchVectorEnv


class Game(NamedTuple):
    summary: str
    env: str
    batch: str = "tw_envs.batch:Batch"


GAMES = {
    "TW/CoinCollector-v0": Game(
        "Find the coin at the end of a chain of rooms.",
        "tw_envs.coin.env:CoinCollectorEnv",
        "tw_envs.coin.table:make_batch",
    ),
    "TW/QAit-v0": Game("Explore a house to answer a question about it.", "tw_envs.qait.env:QAitEnv"),
}


def bare_id(env_id: str) -> str:
    """A built-in id without the `tw_envs:` that makes Gymnasium import this package."""
    return one_of("id", str(env_id).removeprefix("tw_envs:"), GAMES)


def default_arguments(env_id: str) -> dict[str, Any]:
    parameters = inspect.signature(load_env_creator(GAMES[bare_id(env_id)].env)).parameters
    return {name: parameter.default for name, parameter in parameters.items()}


def env_maker(env_id: str, **arguments: Any) -> Callable[[], TextGameEnv]:
    """Makes the game without Gymnasium's wrappers."""
    for name in arguments:
        one_of("argument", name, default_arguments(env_id))
    creator: Any = load_env_creator(GAMES[bare_id(env_id)].env)
    return partial(creator, **arguments)


def make_batch(env_id: str, size: int, **arguments: Any) -> Batch:
    creator: Any = load_env_creator(GAMES[bare_id(env_id)].batch)
    return creator(env_maker(env_id, **arguments), size)


def make_vector_env(
    env_id: str,
    num_envs: int,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    **arguments: Any,
) -> BatchVectorEnv:
    return BatchVectorEnv(make_batch(env_id, num_envs, **arguments), autoreset_mode)


def register_games() -> None:
    for env_id, game in GAMES.items():
        gym.register(env_id, game.env, vector_entry_point=partial(make_vector_env, env_id))

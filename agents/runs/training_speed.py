"""Training speed: preset `fast` on the native engine, against preset `paper` on the TextWorld engine."""

import time
import tomllib
from importlib import resources
from typing import Any, NamedTuple

from .devices import one_thread
from .presets import settings_for
from .training import build

_POOL = 10  # games that the TextWorld engine compiles, before the clock starts


class Case(NamedTuple):
    env: str
    arguments: dict[str, Any]
    target: int


_TABLES = tomllib.loads(resources.files(__package__).joinpath("speed_cases.toml").read_text("utf-8"))
CASES = {name: Case(**table) for name, table in _TABLES.items()}


@one_thread()
def steps_per_cpu_second(case: Case, preset: str, seconds: float) -> float:
    """Both presets train REINFORCE on one thread. Compiling and the first updates are not timed."""
    arguments = case.arguments | ({"backend": "textworld", "games": _POOL} if preset == "paper" else {})
    training = build(settings_for(case.env, "reinforce", preset, env_arguments=arguments), "cpu")
    model, envs = training.model, training.model.get_env()
    assert envs is not None
    for game in range(_POOL):
        envs.set_options({"game": game})
        envs.reset()
    model.learn(1, callback=training.answerer)
    steps, started = model.num_timesteps, time.process_time()
    while (elapsed := time.process_time() - started) < seconds:
        model.learn(20 * model.n_envs, callback=training.answerer, reset_num_timesteps=False)
    envs.close()
    return (model.num_timesteps - steps) / elapsed

"""The one harness for training speed."""

import time
from typing import NamedTuple

from .devices import one_thread
from .presets import settings_for
from .settings import Table
from .training import build

COIN, QAIT = "TW/CoinCollector-v0", "TW/QAit-v0"
_EARLY = {"options": {"learning_starts": 100}}  # so that updates are timed


class Case(NamedTuple):
    env: str
    agent: str | None
    preset: str
    changes: Table


CASES = {
    "coin": Case(COIN, None, "fast", {}),
    "coin-dqn": Case(COIN, "dqn", "fast", _EARLY),
    "coin-lstm": Case(COIN, "reinforce", "paper", {}),
    "coin-lstm-dqn": Case(COIN, "dqn", "paper", _EARLY),
    "qait": Case(QAIT, None, "fast", {}),
    "qait-transformer": Case(QAIT, "reinforce", "paper-batched", {}),
    "qait-transformer-dqn": Case(QAIT, "dqn", "paper-batched", _EARLY),
    "quests": Case("TW/QuestChoice-v0", "ppo", "fast", {}),
    "cooking": Case("TW/Cooking-v0", None, "fast", {"env_arguments": {"games": 20}}),
}


@one_thread()
def steps_per_second(case: Case, device: str, seconds: float) -> float:
    """End to end, with the envs. A CPU's seconds are those of its one thread, and a GPU's are the clock's.

    As long again comes first and is not timed: it holds the compiling, and the first sight of each game.
    """
    training = build(settings_for(case.env, case.agent, case.preset, **case.changes), device)
    model = training.model
    clock = time.process_time if model.device.type == "cpu" else time.perf_counter
    for _ in ("warming up", "timed"):
        steps, started = model.num_timesteps, clock()
        while (elapsed := clock() - started) < seconds:
            model.learn(20 * model.n_envs, callback=training.answerer, reset_num_timesteps=False)
    model.get_env().close()  # type: ignore[union-attr]
    return (model.num_timesteps - steps) / elapsed

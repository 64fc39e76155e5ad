"""What saving and restoring a state costs, in steps of the same game. The target is 5. Usage: python states.py"""

import pickle
import statistics
import time
from typing import Any

import numpy as np

import tw_envs
from tw_envs.command_line import print_table
from tw_envs.core.random_play import random_action

CASES: list[tuple[str, dict[str, Any]]] = [
    ("TW/CoinCollector-v0", {}),
    ("TW/CoinCollector-v0", {"mode": "hard", "level": 30}),
    ("TW/QAit-v0", {}),
    ("TW/QAit-v0", {"question": "attribute", "map": "random"}),
    ("TW/QAit-v0", {"question": "attribute", "variant": "sealed"}),
    ("TW/QuestChoice-v0", {}),
    ("TW/QuestWords-v0", {}),
    ("TW/Cooking-v0", {"level": 4, "games": 4}),
]
EPISODES, ROUNDS = 40, 7


def cost_in_steps(env: tw_envs.TextGameEnv, episodes: list[list[Any]]) -> float:
    """Replays the episodes with and without a save and a restore before each step."""
    seconds = [0.0, 0.0]
    for saving in (False, True):
        for seed, actions in enumerate(episodes):
            env.reset(seed=seed)
            start = time.process_time()
            for action in actions:
                if saving:
                    env.set_state(env.get_state())
                env.step(action)
            seconds[saving] += time.process_time() - start
    return seconds[True] / seconds[False] - 1


def measure(env_id: str, arguments: dict[str, Any]) -> list[str]:
    env, generator = tw_envs.env_maker(env_id, **{"games": 500, **arguments})(), np.random.default_rng(0)
    env.reset(seed=0)
    fresh = len(pickle.dumps(env.get_state()))
    episodes: list[list[Any]] = []
    for seed in range(EPISODES):
        env.reset(seed=seed)
        episodes.append([])
        while env.playing:
            episodes[-1].append(random_action(env, generator))
            env.step(episodes[-1][-1])
    cost = statistics.median(cost_in_steps(env, episodes) for _ in range(ROUNDS))
    for game in range(env.games):
        env.reset(options={"game": game})
    env.reset(seed=0)
    return [f"{env_id} {arguments or ''}", f"{cost:.1f}", f"{fresh:,}", f"{len(pickle.dumps(env.get_state())):,}"]


if __name__ == "__main__":
    columns = ["game", "save and restore, in steps", "bytes pickled", "bytes once the whole pool was seen"]
    print_table(columns, [measure(*case) for case in CASES])

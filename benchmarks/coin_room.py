"""Do agents find the coin's room, and what do Q-agents make of it? Usage: python coin_room.py BENCHMARK_FOLDER"""

import sys
from pathlib import Path

import numpy as np

import tw_agents
import tw_envs
from tw_agents.benchmark.folder import Folder
from tw_agents.benchmark.results import read_results
from tw_agents.benchmark.suite import run_name
from tw_envs.command_line import print_table

LEVEL = 20
folder = Folder(Path(sys.argv[1]))
env = tw_envs.world_maker("TW/CoinCollector-v0", level=LEVEL, split="valid")()
rows = []
for result in read_results(folder):
    seed = result["settings"]["seed"]
    model = tw_agents.load(folder.runs / run_name(result["task"], result["agent"], result["trial"], seed))
    model.set_random_seed(0)
    policy, arrivals, values = model.policy, 0, []
    for game in env.every_game():
        observation, _ = env.reset(options={"game": game})
        while env.playing and env.engine.state.room != LEVEL - 1:
            observation = env.step(model.predict(observation, deterministic=model.deterministic)[0])[0]
        arrivals += env.playing
        if env.playing and isinstance(model, tw_agents.WordDQN):
            inputs = policy.as_tensors({key: part[None] for key, part in observation.items()})
            go, take, *directions, coin = policy(inputs).flatten().tolist()
            values.append(((take + coin) / 2, (go + max(directions)) / 2))
    means = [f"{mean:.2f}" for mean in np.mean(values, 0)] if values else ["", ""]
    rows.append([result["agent"], str(seed), f"{arrivals / env.games:.2f}", *means])
print_table(["agent", "seed", "reaches the coin's room", "Q of taking the coin", "Q of the best move"], rows)

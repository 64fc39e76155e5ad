"""Do agents find the coin's room, and what do they make of it? Usage: python coin_room.py BENCHMARK_FOLDER [LEVEL]"""

import sys
from pathlib import Path

import numpy as np
import torch as th

import tw_agents
import tw_envs
from tw_agents.benchmark.folder import Folder
from tw_agents.benchmark.results import read_results
from tw_agents.benchmark.suite import run_name
from tw_envs.command_line import print_table

TAKE_COIN = th.tensor([[1, 4]])
folder, level = Folder(Path(sys.argv[1])), int(sys.argv[2]) if sys.argv[2:] else 20
rows = []
for result in read_results(folder):
    seed, mode = result["settings"]["seed"], result["settings"]["env_arguments"].get("mode", "easy")
    env = tw_envs.world_maker("TW/CoinCollector-v0", level=level, mode=mode, split="valid")()
    model = tw_agents.load(folder.runs / run_name(result["task"], result["agent"], result["trial"], seed))
    model.set_random_seed(0)
    policy, arrivals, values, chances = model.policy, 0, [], []
    for game in env.every_game():
        observation, _ = env.reset(options={"game": game})
        while env.playing and env.engine.state.room != level - 1:
            observation = env.step(model.predict(observation, deterministic=model.deterministic)[0])[0]
        arrivals += env.playing
        inputs = policy.as_tensors({key: part[None] for key, part in observation.items()})
        if env.playing and isinstance(model, tw_agents.WordDQN):
            go, take, *directions, coin = policy(inputs).flatten().tolist()
            values.append(((take + coin) / 2, (go + max(directions)) / 2))
        elif env.playing:
            chances.append(policy.evaluate_actions(inputs, TAKE_COIN)[1].exp().item())
    means = [f"{mean:.2f}" for mean in np.mean(values, 0)] if values else ["", ""]
    chance = f"{np.mean(chances):.2g}" if chances else ""
    rows.append([result["task"], result["agent"], str(seed), f"{arrivals / env.games:.2f}", *means, chance])
found = ["reaches the coin's room", "Q of taking the coin", "Q of the best move", "chance of taking the coin"]
print_table(["task", "agent", "seed", *found], rows)

"""What Q-agents make of the coin's room. Usage: python turning_back.py DIR, where the suite `bootstrapping` ran."""

import sys
from collections import defaultdict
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
arrivals, played = defaultdict(list), defaultdict(int)
for result in read_results(folder):
    agent = result["agent"]
    policy = tw_agents.load(folder.runs / run_name(result["task"], agent, 0, result["settings"]["seed"])).policy
    for game in env.every_game():
        observation, _ = env.reset(options={"game": game})
        while env.playing and env.engine.state.room != LEVEL - 1:
            observation = env.step(policy.predict(observation, deterministic=True)[0])[0]
        played[agent] += 1
        if env.playing:
            inputs = policy.as_tensors({key: part[None] for key, part in observation.items()})
            go, take, *directions, coin = policy(inputs).flatten().tolist()
            arrivals[agent].append(((take + coin) / 2, (go + max(directions)) / 2))
print_table(
    ["DQN", "reaches the coin's room", "Q of taking it", "Q of the best move"],
    [
        [agent, f"{len(values) / played[agent]:.2f}", *(f"{mean:.2f}" for mean in np.mean(values, 0))]
        for agent, values in arrivals.items()
    ],
)

"""A script in the manner of DRRN, GATA and ALFWorld's agents. Only the line that makes the env is ours.

Usage: python textworld_script.py GAMES [ROUNDS]. GAMES is a folder of `tw-make`'s games, or a split of ALFWorld's.
The agent learns a table of values by Q-learning. Its state is the set of facts, as GATA's graph is.
"""

import random
import sys
from collections import defaultdict
from glob import glob

from textworld import EnvInfos

import tw_envs

files = sorted(glob(f"{sys.argv[1]}/*.z8") or glob(f"{sys.argv[1]}/*/*/game.tw-pddl"))
rounds = int(sys.argv[2]) if len(sys.argv) > 2 else 100
request = EnvInfos(facts=True, admissible_commands=True, won=True)

# env = textworld.gym.make(textworld.gym.register_games(files, request, batch_size=8, max_episode_steps=50))
env = tw_envs.textworld_gym(files, request, batch_size=8, max_episode_steps=50)

values, dice, wins = defaultdict(dict), random.Random(0), []


def choices(infos):
    """For each game, the value of each command. One that was never tried looks good, so the agent explores."""
    tables = [values[frozenset(facts)] for facts in infos["facts"]]
    for table, commands in zip(tables, infos["admissible_commands"], strict=True):
        table.update({command: 0.5 for command in commands if command not in table})
    return tables


for _ in range(rounds):
    texts, infos = env.reset()
    tables, scores, dones = choices(infos), [0] * 8, [False] * 8
    while not all(dones):
        commands = [max(table, key=lambda command, table=table: (table[command], dice.random())) for table in tables]
        texts, new_scores, new_dones, infos = env.step(commands)
        new_tables = choices(infos)
        for game in (game for game in range(8) if not dones[game]):
            future = 0 if new_dones[game] else max(new_tables[game].values())
            tables[game][commands[game]] = new_scores[game] - scores[game] + 0.9 * future
        tables, scores, dones = new_tables, new_scores, new_dones
    wins += infos["won"]

print(f"Won {sum(wins[-80:])} of {len(wins[-80:])} of the last games, and {sum(wins[:80])} of the first.")

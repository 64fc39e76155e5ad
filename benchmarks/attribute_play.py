"""How a shipped agent answers attribute questions: what it does last, and how often it has the evidence."""

import sys
from collections import Counter

import torch as th

import tw_agents
import tw_envs

name = sys.argv[1] if len(sys.argv) > 1 else "qait-attribute-random"
model = tw_agents.load(name)
arguments = {"map": name.split("-")[2], "variant": [*name.split("-"), "original"][3]}
env = tw_envs.env_maker("TW/QAit-v0", question="attribute", split="test", **arguments)()
th.set_num_threads(1)
th.manual_seed(0)
last_verbs, right, informed = Counter[str](), 0, 0
for game in env.every_game():
    observation, info = env.reset(seed=game, options={"game": game})
    state, verbs = None, ["(nothing)"]
    while env.playing:
        action, state = model.predict(observation, state)
        verbs.append(env.command_from(action).split()[0])
        observation, *_, info = env.step(action)
    last_verbs[verbs[-2]] += 1
    right, informed = right + info["is_success"], informed + (info["sufficient_information"] >= 1)
print(f"Of {env.games} questions it answers {right} rightly, and has the evidence for {informed}.")
print("Its last command before the answer:", ", ".join(f"{verb} {count}" for verb, count in last_verbs.most_common()))

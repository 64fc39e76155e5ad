"""How a trained agent answers attribute questions: for each attribute, its accuracy, evidence and last command."""

import sys
from collections import Counter, defaultdict
from statistics import fmean

import torch as th

import tw_agents
import tw_envs
from tw_agents.experiments import run_folder
from tw_envs.command_line import print_table

run, split = (sys.argv[1:] or ["qait-attribute-random-sealed"])[0], (sys.argv[2:] or ["test"])[0]
model, settings = tw_agents.load(run), run_folder.read_record(run_folder.find(run))[0]
env = tw_envs.env_maker(settings.env, **settings.env_arguments, split=split)()
th.set_num_threads(1)
th.manual_seed(0)
games = defaultdict(list)
for game in env.every_game():
    observation, info = env.reset(seed=game, options={"game": game})
    state, verbs = None, ["(nothing)"]
    while env.playing:
        action, state = model.predict(observation, state)
        verbs.append(env.command_from(action).split()[0])
        observation, *_, info = env.step(action)
    for name in ("all", env.asked.attribute):
        games[name].append((info["is_success"], info["sufficient_information"] >= 1, env.steps, verbs[-2]))
rows = []
for name, played in sorted(games.items()):
    right, proven, steps, last_verbs = zip(*played, strict=True)
    usual = ", ".join(f"{verb} {count}" for verb, count in Counter(last_verbs).most_common(2))
    rows.append([name, str(len(played)), f"{fmean(right):.3f}", f"{fmean(proven):.3f}", f"{fmean(steps):.0f}", usual])
print_table(["Attribute", "Questions", "Accuracy", "Has the evidence", "Steps", "Last command before the answer"], rows)

"""How trained agents answer attribute questions: for each attribute, their accuracy, evidence and last command."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

import torch as th

import tw_agents
import tw_envs
from tw_agents.runs import run_folder
from tw_envs.command_line import print_table


class Episode(NamedTuple):
    attribute: str
    is_right: bool
    has_evidence: bool
    steps: int
    last_verb: str


def episodes_of(run: str, split: str) -> Iterator[Episode]:
    model, settings = tw_agents.load(run), run_folder.read_record(run_folder.find(run))[0]
    env = tw_envs.env_maker(settings.env, **settings.env_arguments, split=split)()
    th.manual_seed(0)
    for game in env.every_game():
        observation, info = env.reset(seed=game, options={"game": game})
        state, verbs = None, ["(nothing)"]
        while env.playing:
            action, state = model.predict(observation, state)
            verbs.append(env.command_from(action).split()[0])
            observation, *_, info = env.step(action)
        yield Episode(
            env.asked.attribute, info["is_success"], info["sufficient_information"] >= 1, env.steps, verbs[-2]
        )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("runs", nargs="*", default=["qait-attribute-random-sealed"], help="their episodes are pooled")
parser.add_argument("--split", default="test")
options = parser.parse_args()
th.set_num_threads(1)
by_attribute = defaultdict(list)
for run in options.runs:
    for episode in episodes_of(run, options.split):
        by_attribute["all"].append(episode)
        by_attribute[episode.attribute].append(episode)
rows = []
for name, played in sorted(by_attribute.items()):
    _, right, proven, steps, last_verbs = zip(*played, strict=True)
    usual = ", ".join(f"{verb} {count}" for verb, count in Counter(last_verbs).most_common(2))
    rows.append([name, str(len(played)), f"{fmean(right):.3f}", f"{fmean(proven):.3f}", f"{fmean(steps):.0f}", usual])
print_table(["Attribute", "Questions", "Accuracy", "Has the evidence", "Steps", "Last command before the answer"], rows)

"""How the shipped cooking agents win: their scores beside random play, and when they may not read the recipe."""

import argparse
from statistics import fmean

import numpy as np
import torch as th

import tw_agents
import tw_envs
from tw_envs.command_line import print_table

READ = "examine cookbook"


def play(env, choose):
    """For each game: the share of the score, whether it was won, whether the cookbook was read, and the steps."""
    for game in env.every_game():
        observation, info = env.reset(seed=game, options={"game": game})
        state, commands = None, []
        while env.playing:
            action, state = choose(env, observation, state)
            commands.append(env.command_from(action))
            observation, *_, info = env.step(action)
        yield info["score"] / info["max_score"], info["is_success"], READ in commands, len(commands)


def at_random(env, observation, state):
    return generator.choice(np.flatnonzero(observation["action_mask"][:-1])), None


def as_trained(env, observation, state):
    return model.predict(observation, state)


def without_the_cookbook(env, observation, state):
    offered = [each for each in np.flatnonzero(observation["action_mask"]) if env.command_from(each) != READ]
    mask = np.isin(np.arange(env.action_space.n), offered).astype(observation["action_mask"].dtype)
    return model.predict(observation | {"action_mask": mask}, state)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--split", default="test")
split, generator, rows = parser.parse_args().split, np.random.default_rng(0), []
th.set_num_threads(1)
th.manual_seed(0)
for level in (1, 2, 3, 4):
    model = tw_agents.load(f"cooking-{level}")
    env = tw_envs.env_maker("TW/Cooking-v0", level=level, commands="gata", split=split)()
    ours, blind, random = (
        [fmean(column) for column in zip(*play(env, player), strict=True)]
        for player in (as_trained, without_the_cookbook, at_random)
    )
    rows.append(
        [f"`cooking-{level}`", *(f"{each:.2f}" for each in (ours[0], ours[2], blind[0], random[0])), f"{ours[3]:.0f}"]
    )
print_table(["Agent", "Score", "Reads the cookbook", "Score if it may not", "Random play", "Steps"], rows)

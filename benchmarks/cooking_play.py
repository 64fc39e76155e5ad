"""How the shipped cooking agents win: their share of the score, and what is left when one help is taken away.

With --files, the agents play those games in 80 steps, as BALROG's are scored.
"""

import argparse
from statistics import fmean

import numpy as np
import torch as th

import tw_agents
import tw_envs
from tw_envs.command_line import print_table

READ = "examine cookbook"


def play(env, choose):
    """The means of the share of the score, of wins, of whether the cookbook was read, and of the steps."""
    th.manual_seed(0)
    games = []
    for game in env.every_game():
        observation, info = env.reset(seed=game, options={"game": game})
        state, commands = None, []
        while env.playing:
            action, state = choose(observation, state)
            commands.append(env.command_from(action))
            observation, *_, info = env.step(action)
        games.append((info["score"] / info["max_score"], info["is_success"], READ in commands, len(commands)))
    return [fmean(column) for column in zip(*games, strict=True)]


def compare(model, env):
    generator = np.random.default_rng(0)

    def at_random(observation, state):
        return generator.choice(np.flatnonzero(observation["action_mask"])), None

    def without_the_cookbook(observation, state):
        mask = observation["action_mask"].copy()
        mask[: len(env.commands)] = [command != READ for command in env.commands]
        return model.predict(observation | {"action_mask": mask}, state)

    def with_the_reply_alone(observation, state):
        """The room shows only where it is the reply, and the inventory only when it is asked for."""
        command = env.sections()[1]
        is_room = command.lower().startswith(("go", "look", "restart"))
        room, reply = (env.turn.description, "") if is_room else ("", env.turn.feedback)
        tokens = env.vocabulary.encode(f"{command} <|> {room} <|> {reply}")
        text = np.pad(np.array(tokens, np.int16), (0, len(observation["text"]) - len(tokens)))
        return model.predict(observation | {"text": text}, state)

    score, won, read, steps = play(env, model.predict)
    lesser = [play(env, player)[0] for player in (without_the_cookbook, with_the_reply_alone)]
    for name, weight in model.policy.named_parameters():
        if name.endswith("from_verb.weight"):
            weight.data[:, -2:] = 0  # the flags that say whether the verb stands before the thing
    lesser += [play(env, player)[0] for player in (model.predict, at_random)]
    return [*(f"{each:.2f}" for each in (score, won, read)), f"{steps:.0f}", *(f"{each:.2f}" for each in lesser)]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--split", default="test")
parser.add_argument("--files", help="a folder of cooking games")
parser.add_argument("--levels", type=int, nargs="+", default=[1, 2, 3, 4, 5])
options, rows = parser.parse_args(), []
th.set_num_threads(1)
for level in options.levels:
    agent = tw_agents.load(f"cooking-{level}")
    if options.files:
        env_id, arguments = "TW/Game-v0", {"files": options.files, "max_steps": 80}
    else:
        settings = {"max_steps": 80} if level == 5 else {"commands": "gata"}
        env_id, arguments = "TW/Cooking-v0", {"level": level, "split": options.split, **settings}
    games = tw_envs.env_maker(env_id, **tw_envs.arguments_for(agent, env_id, arguments))()
    rows.append([f"`cooking-{level}`", *compare(agent, games)])
lesser_players = ["No cookbook", "Last reply alone", "No verb flag", "Random play"]
print_table(["Agent", "Score", "Won", "Reads the cookbook", "Steps", *lesser_players], rows)

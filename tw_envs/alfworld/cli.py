"""ALFWorld's own command of `tw-envs`."""

import argparse
import sys
from pathlib import Path

from tqdm import tqdm

from ..common.checks import whole_number
from .env import ALFWorldEnv
from .reference import compared_episodes


def compare(options: argparse.Namespace) -> None:
    steps, games = whole_number("--steps", options.steps, 1), 0
    env = ALFWorldEnv(options.data, split=options.split, train_on=options.train_on)
    with tqdm(total=steps, unit="step", leave=False) as bar:
        for episode in compared_episodes(env, steps, options.seed):
            if episode.disagreement:
                sys.exit(f"The engines disagree on {episode.disagreement}")
            games += 1
            bar.update(len(episode.commands))
    print(f"Text, admissible commands and `won` agree at each of {steps:,} steps, in {games} episodes.")


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    command = commands.add_parser("alfworld-compare", help="check our ALFWorld against its own engine")
    command.add_argument("--data", type=Path, help="default: $ALFWORLD_DATA")
    command.add_argument("--split", default="valid", help="train, valid or test")
    command.add_argument("--train-on", default="train", help="train or valid_train")
    command.add_argument(
        "--steps", type=int, default=2000, help="of mixed play; ALFWorld's engine takes a few a second"
    )
    command.add_argument("--seed", type=int, default=0)
    command.set_defaults(run=compare)

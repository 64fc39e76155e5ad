"""Coin Collector through `Strings` against TextWorld's own game, in steps per CPU second. The target is 25 times.

Both play level 10 with random commands, resets included. `Strings` gets a new world in each episode.
"""

import random
import statistics
import time

import gymnasium as gym

from tw_envs.coin.wording import NOUNS, VERBS
from tw_envs.diagnostics.speed import _textworld
from tw_envs.wrappers import Strings

COMMANDS = [f"{verb} {noun}" for verb in VERBS for noun in NOUNS]


def through_strings():
    env, dice = Strings(gym.make("TW/CoinCollector-v0", level=10)), random.Random(0)
    env.reset(seed=0)

    def play():
        for command in commands:
            _, _, terminated, truncated, _ = env.step(command)
            if terminated or truncated:
                env.reset()
        return len(commands)

    while True:
        commands = dice.choices(COMMANDS, k=10_000)
        yield play


def rate(play):
    started = time.process_time()
    return play() / (time.process_time() - started)


cases = _textworld(), through_strings()
rounds = [[rate(next(case)) for case in cases] for _ in range(7)]
theirs, ours = map(statistics.median, zip(*rounds, strict=True))
print(
    f"TextWorld: {theirs:,.0f} steps per CPU second. Strings: {ours:,.0f}, which is {ours / theirs:.0f} times as many."
)

"""ALFWorld's engine beside ours: agreement, speed, memory, and the oracle's wins. It needs `pip install alfworld`."""

import argparse
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

from tw_envs.alfworld.reference import Episode, compared_episodes
from tw_envs.command_line import print_table
from tw_envs.engines.pddl.loading import load_game

ID = "TW/ALFWorld-v0"
FULL_POOL, ENVS = 3_553, 256


def make(data: Path | None, split: str) -> gym.Env:
    return gym.make(ID, data=data, split=split, train_on="valid_train")


def replay(env: gym.Env, episodes: list[Episode]) -> tuple[float, float]:
    """CPU seconds for the resets and for the steps, through `gym.make`."""
    resets = steps = 0.0
    game = env.unwrapped
    for episode in episodes:
        env.reset(options={"game": episode.game})
        actions = []
        for command in episode.commands:
            actions.append(game.commands.index(command) if command in game.commands else int(game.idle_action()))
            env.step(actions[-1])
        start = time.process_time()
        env.reset(options={"game": episode.game})
        resets += (middle := time.process_time()) - start
        for action in actions:
            env.step(action)
        steps += time.process_time() - middle
    return resets, steps


def speed(data: Path | None, steps: int) -> None:
    loads = []
    for file in make(data, "valid").unwrapped.files:
        start = time.process_time()
        load_game(file)
        loads.append(time.process_time() - start)
    env, episodes, rounds = make(data, "valid"), [], []
    for episode in compared_episodes(make(data, "valid").unwrapped, steps, seed=1):
        if episode.disagreement:
            sys.exit(f"The engines disagree on {episode.disagreement}")
        episodes.append(episode)
        rounds.append(np.median([replay(env, [episode]) for _ in range(5)], axis=0))  # in turn, so noise hits both
    _, _, _, *times = zip(*episodes, strict=True)
    theirs = [statistics.fmean(times[0]), statistics.fmean(times[1]), sum(times[2]) / steps]
    ours = [statistics.fmean(loads), np.mean(rounds, 0)[0], np.sum(rounds, 0)[1] / steps]
    print(f"The engines agree at each of {steps:,} steps, in {len(episodes)} episodes.")
    rows = zip(("load", "reset", "step"), theirs, ours, strict=True)
    print_table(
        ["CPU ms", "reference", "ours", "ratio"],
        [[name, f"{1000 * slow:.0f}", f"{1000 * fast:.3f}", f"{slow / fast:,.0f}x"] for name, slow, fast in rows],
    )
    print(f"Targets: a step 2,000x, a load under 10 ms. The slowest load took {1000 * max(loads):.0f} ms.")


def oracle(data: Path | None) -> None:
    for split in ("train", "valid", "test"):
        env, lengths = make(data, split).unwrapped, []
        for game in env.every_game():
            env.reset(options={"game": game})
            while env.playing:
                env.step(env.oracle_action())
            lengths += [env.steps] * env.state.won
        print(f"{split}: the oracle wins {len(lengths)} of {env.games}, in at most {max(lengths)} steps.")


def memory(data: Path | None) -> None:
    """Copies of the games stand in for the training set. A process of its own gives a clean measure."""
    files = [file for split in ("train", "valid", "test") for file in make(data, split).unwrapped.files]
    with tempfile.TemporaryDirectory() as folder:
        for number in range(FULL_POOL):
            file = files[number % len(files)]
            copy = Path(folder, "train", file.parts[-3], str(number), file.name)
            copy.parent.mkdir(parents=True)
            shutil.copyfile(file, copy)
        subprocess.run([sys.executable, __file__, "pool", "--data", folder], check=True)


def pool(data: Path | None) -> None:
    start = time.process_time()
    envs = gym.make_vec(ID, ENVS, data=data)
    seconds, generator = time.process_time() - start, np.random.default_rng(0)
    for first in range(0, FULL_POOL, ENVS):
        observations, _ = envs.reset(options={"game": [(first + each) % FULL_POOL for each in range(ENVS)]})
        for _ in range(20):
            observations = envs.step(generator.integers(observations["action_mask"].sum(1)))[0]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"{ENVS} envs were made in {seconds:.1f} s, and played {FULL_POOL:,} games in {peak:.0f} MB (target: 1,000).")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["speed", "oracle", "memory", "pool"])
    parser.add_argument("--data", type=Path, help="default: $ALFWORLD_DATA")
    parser.add_argument("--steps", type=int, default=1000, help="of the reference's play")
    options = parser.parse_args()
    if options.part == "speed":
        speed(options.data, options.steps)
    else:
        {"oracle": oracle, "memory": memory, "pool": pool}[options.part](options.data)

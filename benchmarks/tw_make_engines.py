"""Compares the native engine with the compiled games of all five challenges. Usage: python tw_make_engines.py FOLDER

It makes the games in FOLDER once, in about five minutes, and then plays each three times on both engines: along
its stored walkthrough, by the oracle with detours, and at random with every verb equally likely.
Last it measures how long a cached cooking game takes to load, and the memory over 10,000 resets.
"""

import gc
import json
import random
import sys
import time
import tracemalloc
from collections import Counter
from pathlib import Path

import gymnasium as gym
import textworld
from textworld.challenges import CHALLENGES
from textworld.generator import KnowledgeBase, compile_game, make_game
from tqdm import tqdm

from tw_envs.cooking.generator import Skills, generate
from tw_envs.diagnostics.agreement import first_disagreement
from tw_envs.own_games.reading import read_games


def options_for(seed):
    options = textworld.GameOptions()
    options.seeds = seed
    return options


def cooking(seed, dice):
    recipe = dice.randint(1, 5)
    take, go = dice.randint(0, recipe), dice.choice([1, 6, 9, 12])
    skills = Skills(recipe, take, go, *(dice.random() < share for share in (0.7, 0.7, 0.7, 0.45)))
    return generate(skills, dice.choice(["train", "valid", "test"]), seed)


def custom(seed, dice):
    options = options_for(seed)
    options.kb = KnowledgeBase.default()
    options.nb_rooms, options.nb_objects = dice.randint(1, 8), dice.randint(5, 30)
    options.quest_length, options.nb_parallel_quests = dice.randint(1, 5), dice.choice([1, 1, 2])
    options.grammar.theme = dice.choice(["house"] * 5 + ["basic"])
    options.grammar.include_adj, options.grammar.blend_descriptions = dice.random() < 0.3, dice.random() < 0.3
    options.grammar.allowed_variables_numbering = True
    return make_game(options)


def treasure(seed, dice):
    return CHALLENGES["tw-treasure_hunter"][1]({"level": dice.randint(1, 22)}, options_for(seed))


def simple(seed, dice):
    rewards, goal = dice.choice(["dense", "balanced", "sparse"]), dice.choice(["detailed", "brief", "none"])
    return CHALLENGES["tw-simple"][1](
        {"rewards": rewards, "goal": goal, "test": dice.random() < 0.5}, options_for(seed)
    )


def coin(seed, dice):
    level = dice.choice([0, 100, 200]) + dice.randint(1, 10)
    return CHALLENGES["tw-coin_collector"][1]({"level": level}, options_for(seed))


def make_games(folder):
    mixture = [cooking, custom, cooking, treasure, cooking, simple, custom, cooking, coin, cooking, custom]
    for seed, make in enumerate(tqdm(mixture * 11, "making", leave=False)):
        options = options_for(seed)
        options.path = str(folder / f"{make.__name__}-{seed}.z8")
        if not Path(options.path).exists():
            try:
                game = make(seed, random.Random(seed))
            except (ValueError, AttributeError):  # TextWorld's generators fail on a few seeds
                continue
            compile_game(game, options)


def compare(folder):
    games, disagreements = Counter(), 0
    for story in tqdm(sorted(folder.glob("*.z8")), "comparing", leave=False):
        if why := read_games(story)[0].why_not_native:
            print(f"{story.name} {why}, and so is left to the interpreter.")
            continue
        walkthrough = json.loads(story.with_suffix(".json").read_bytes())["metadata"].get("walkthrough", ())
        for opening, oracle_share, max_steps in ((walkthrough, 1.0, 200), ((), 0.6, 100), ((), 0.0, 50)):
            arguments = {"files": story, "max_steps": max_steps}
            if disagreement := first_disagreement("TW/Game-v0", 0, oracle_share, opening=opening, **arguments):
                disagreements += 1
                print(disagreement)
        games[story.stem.partition("-")[0]] += 1
    print(f"{disagreements} of {3 * games.total()} episodes differ, on {games.total()} games: {dict(games)}")
    return disagreements


def loading_and_memory():
    env = gym.make("TW/Cooking-v0", level=4, games=100).unwrapped
    env.pool.make_all()
    gc.freeze()  # or a collection would go through all that TextWorld has left behind
    times = []
    for game in range(env.games):
        started = time.process_time()
        env.reset(options={"game": game})
        times.append(1000 * (time.process_time() - started))
    print(f"A cached game loads and starts in {sum(times) / len(times):.1f} ms, and at worst {max(times):.1f} ms.")
    tracemalloc.start()
    env.reset(seed=0)
    for resets in range(1, 10_001):
        env.reset()
        env.step(0)
        if resets in (1_000, 5_000, 10_000):
            print(f"After {resets:,} resets, {tracemalloc.get_traced_memory()[0] / 1e6:.2f} MB more is in use.")


if __name__ == "__main__":
    make_games(Path(sys.argv[1]))
    failed = compare(Path(sys.argv[1]))
    loading_and_memory()
    sys.exit(bool(failed))

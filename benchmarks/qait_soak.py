"""The oracle plays 100,800 new games of QAit, of every kind and split, while the process's memory is watched."""

import resource
from itertools import product

import tw_envs

KINDS = list(product(["location", "existence", "attribute"], ["fixed", "random"], ["original", "strict"]))
GAMES = 2_800  # of each kind and split

for split in ("train", "valid", "test"):
    right = informed = flawed = longest = 0
    for question, map, variant in KINDS:
        env = tw_envs.env_maker("TW/QAit-v0", question=question, map=map, variant=variant, split=split, games=GAMES)()
        for game in range(GAMES):
            env.reset(seed=game, options={"game": game})
            while env.playing:
                flawed += chr(env.vocabulary.unknown_id) in env.text + env.goal
                longest = max(longest, len(env.text))
                info = env.step(env.oracle_action())[4]
            right += info["is_success"]
            informed += info["sufficient_information"] >= 1
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{split}: {right} right and {informed} with full evidence, of {GAMES * len(KINDS)}; ", end="")
    print(f"{flawed} texts with an unknown word; longest text {longest}; peak memory {peak:.1f} MB", flush=True)

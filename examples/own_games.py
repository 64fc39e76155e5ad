"""Trains on all but one of your TextWorld games, and plays the last. Usage: python own_games.py FOLDER [STEPS]

To make some: for seed in 1 2 3 4; do tw-make custom --quest-length 2 --seed $seed --output games/$seed.z8; done
"""

import sys
from pathlib import Path

import tw_agents
import tw_envs

GAME = "TW/Game-v0"
*training, held_out = sorted(Path(sys.argv[1]).glob("*.z8"))
steps = int(sys.argv[2]) if len(sys.argv) > 2 else 10_000

envs = tw_agents.make_vec_env(GAME, n_envs=4, files=training, max_steps=20)
model = tw_agents.WordPPO("WordPolicy", envs, n_steps=16, batch_size=64, n_epochs=4, learning_rate=3e-3, gamma=0.9)
model.learn(steps)

for name, files in (("training", training), ("unseen", held_out)):
    rows = tw_envs.evaluate(model, GAME, files=files, max_steps=20)  # in the spaces that the model learned
    print(f"Won {sum(row['is_success'] for row in rows)} of {len(rows)} {name} games.")

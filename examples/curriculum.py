"""A curriculum: each run starts from the one before, on longer games. Usage: python curriculum.py [STEPS]"""

import sys
import tempfile
from pathlib import Path

import tw_agents
import tw_envs

GAME = "TW/CoinCollector-v0"
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
folder = Path(tempfile.mkdtemp(prefix="curriculum-", dir="."))

# In a long game with dead ends, a new agent hardly ever comes upon the coin.
game = {"mode": "medium", "games": 500, "bonus_on_win": True}
start = None
for level in (2, 4, 8):
    out = folder / f"level-{level}"
    model = tw_agents.train(
        GAME, agent="ppo", level=level, **game, steps=steps, validations=1, start_from=start, out=out
    )
    start = out

rows = tw_envs.evaluate(model, GAME, mode="medium", level=10)
print(f"Won {sum(row['is_success'] for row in rows)} of {len(rows)} unseen games of level 10, with the model in {out}.")

"""Runs the leak meter on every kind of QAit game, and keeps the readings that reports print beside scores."""

from itertools import product

import tw_envs
from tw_agents.evaluation.leaks import FILE, KEYS

rows = [(*KEYS, "attribute", "accuracy")]
for game in product(("location", "existence", "attribute"), ("fixed", "random"), ("original", "strict", "sealed")):
    rows += [(*game, name, f"{accuracy:.3f}") for name, accuracy in tw_envs.leak_meter(*game).items()]
    print(*rows[-1])
FILE.write_text("".join(",".join(row) + "\n" for row in rows), "utf-8")

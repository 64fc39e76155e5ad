"""Where lost quests first leave the oracle's way. Usage: python quest_failures.py BENCHMARK_FOLDER [GAMES]"""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import torch as th

import tw_agents
import tw_envs
from tw_envs.command_line import print_table
from tw_envs.quests.catalogue import form_of

ID = "TW/QuestChoice-v0"
GAME = {"split": "test", "games": int(sys.argv[2]) if len(sys.argv) > 2 else 200, "max_steps": 15}


def first_mistakes(run: Path) -> Iterator[str]:
    with TemporaryDirectory() as folder:
        tw_envs.evaluate(tw_agents.load(run, trusted=True), ID, n_envs=64, transcripts=f"{folder}/t.jsonl", **GAME)
        rows = list(map(json.loads, Path(folder, "t.jsonl").read_text().splitlines()))
    env = tw_envs.env_maker(ID, **GAME)()
    for row in (row for row in rows if not row["is_success"]):
        env.reset(options={"game": row["game"]})
        for message in row["messages"][2::2]:
            if (said := message["content"]) != (wanted := env.command_from(env.oracle_action())):
                yield f"{form_of(said)} for {form_of(wanted)}"
                break
            env.step(env.oracle_action())


th.set_num_threads(1)
folder, mistakes = Path(sys.argv[1]), defaultdict(Counter)
for run in sorted(folder.glob("runs/*")):
    if (result := folder / f"results/{run.name}.json").exists():
        mistakes[json.loads(result.read_text())["agent"]].update(first_mistakes(run))
rows = [
    [agent, str(counts.total()), "; ".join(f"{name}: {count}" for name, count in counts.most_common(4))]
    for agent, counts in mistakes.items()
]
print_table(["Model", "Lost games", "Commonest first mistakes"], rows)

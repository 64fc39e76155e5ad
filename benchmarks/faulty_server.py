"""`EndpointPlayer` plays 100 games against a stand-in server on loopback that makes every kind of fault.

The client is killed halfway and started again. The target is that at most 5% of the requests are repeats.
"""

import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

talking = runpy.run_path(str(Path(__file__).parents[1] / "tests/talking.py"))
CLIENT = """
import sys, tw_envs
player = tw_envs.llm.EndpointPlayer(sys.argv[1], "stand-in", api_key="made-up", timeout=2)
tw_envs.evaluate_player(player, "TW/CoinCollector-v0", level=5, max_steps=15, games=100, transcripts=sys.argv[2])
"""
KILLED_AT = 600  # requests


def answer(messages):
    if len(requests) >= KILLED_AT:
        first.kill()
    room = messages[-1]["content"].partition("On offer")[0]
    exits = re.findall("north|south|east|west", room) or ["look"]
    return talking["completion"]("take coin" if "coin" in room else exits[len(messages) // 2 % len(exits)], messages)


os.environ["no_proxy"] = "127.0.0.1"
faulty, made = talking["with_faults"](answer, share=0.02, context=500)
with tempfile.TemporaryDirectory() as folder, talking["serving"](faulty) as (url, requests):
    file = Path(folder, "games.jsonl")
    command = [sys.executable, "-c", CLIENT, url, file]
    first = subprocess.Popen(command)
    print(f"The first client ended with {first.wait()} after {len(requests)} requests.")
    subprocess.run(command, check=True)
    rows = [json.loads(line) for line in file.read_text().splitlines()]
turns = sum(row["steps"] for row in rows)
print(f"Faults: {dict(made)}")
print(
    f"{len(rows)} games took {turns} turns and {len(requests)} requests: {1 - turns / len(requests):.1%} were repeats."
)

"""Types 2,000 varied commands into cooking games, through `Strings` and into the compiled games beside it.

Usage: python typed_commands.py FOLDER, where tw_make_engines.py has made its games.
"""

import runpy
import sys
from pathlib import Path

side_by_side = runpy.run_path(str(Path(__file__).parents[1] / "tests/typists.py"))["side_by_side"]

stories = sorted(Path(sys.argv[1]).glob("cooking-*.z8"))[-20:]
rows = [row for seed, story in enumerate(stories) for row in side_by_side(story, 100, 1000 + seed)]
differing = [row for row in rows if row[1] != row[2]]
for command, ours, theirs, changed in differing:
    print(f"{command!r}{', which was played' * changed}\n  ours:     {ours}\n  compiled: {theirs}")
print(f"{len(rows) - len(differing)} of {len(rows)} commands, on {len(stories)} games, get the compiled game's reply.")

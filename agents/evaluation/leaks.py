"""What `tw_envs.leak_meter` reads on each kind of QAit game. benchmarks/leaks.py measures it, which takes minutes."""

import csv
from collections.abc import Mapping
from functools import cache

import tw_envs

from ..files import DATA

FILE = DATA / "leaks.csv"
QAIT, KEYS = "TW/QAit-v0", ("question", "map", "variant")


@cache
def _readings() -> dict[tuple[str, ...], float]:
    rows = csv.DictReader(FILE.read_text("utf-8").splitlines())
    return {tuple(row[key] for key in KEYS): float(row["accuracy"]) for row in rows if row["attribute"] == "all"}


def leak_floor(env_id: str, arguments: Mapping[str, object]) -> float | None:
    """The accuracy of an observer who tests nothing, or None for another game than QAit."""
    if env_id.rpartition(":")[2] != QAIT:  # not `bare_id`: a report must import no module that its results name
        return None
    game = {**tw_envs.default_arguments(QAIT), **arguments}
    return _readings().get(tuple(str(game[key]) for key in KEYS))

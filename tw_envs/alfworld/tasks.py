"""The six types of task, by which papers report their scores."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any

from ..common.checks import UsageError

# The names in papers' tables, and those of ALFWorld's folders.
TASKS = {
    "pick": "pick_and_place_simple",
    "look": "look_at_obj_in_light",
    "clean": "pick_clean_then_place_in_recep",
    "heat": "pick_heat_then_place_in_recep",
    "cool": "pick_cool_then_place_in_recep",
    "pick2": "pick_two_obj_and_place",
}


def success_by_task(rows: Iterable[Mapping[str, Any]]) -> dict[str, float]:
    """The share of games won for each type of task that was played, and under `all` the share of all games.

    :param rows: What `tw_envs.evaluate` returns for `TW/ALFWorld-v0`, or the last `info` of each game.
    """
    wins = defaultdict(list)
    for row in rows:
        if not {"task", "is_success"} <= row.keys():
            raise UsageError("A row lacks `task` or `is_success`: give what tw_envs.evaluate returns for ALFWorld.")
        for group in (row["task"], "all"):
            wins[group].append(row["is_success"])
    return {group: fmean(wins[group]) for group in (*TASKS, "all") if group in wins}

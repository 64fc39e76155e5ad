"""Brings the files of a benchmark's folder from formats 1 and 2 to format 3, as they are read.

Each function takes one file's content, and gives any other format back as it is.
"""

import hashlib
import json
from collections.abc import Callable, Iterator
from typing import Any

import tw_envs

from .settings import upgraded_settings

Record = dict[str, Any]
Results = Callable[[str], Iterator[Record]]  # the folder's results whose names match a pattern, upgraded

_OLDER = (1, 2)


def result(stored: Record) -> Record:
    """Format 1 did not say which games a set played, or its step limit. Neither format had the validation score."""
    if stored["format"] not in _OLDER:
        return stored
    settings, evaluations = upgraded_settings(stored["settings"]), stored["evaluations"]
    training = {key: value for key, value in settings["env_arguments"].items() if key not in ("games", "split")}
    facts = stored.get("validation") or _facts(settings, training | settings["validation"], "valid")
    last = [row for row in stored["curve"] if row["set"] == "valid"][-1]
    scores = {name: _facts(settings, evaluations[name], "test") | each for name, each in stored["scores"].items()}
    changes = {"settings": settings, "trained_here": True, "scores": scores, "validation": last | facts}
    return stored | changes | {"format": 3}


def references(stored: Record, results: Results) -> Record:
    """They were shares of games won, and format 1 did not name the game."""
    if stored["format"] not in _OLDER:
        return stored
    games = (each["settings"]["env"] for each in results("*") if each["task"] == stored["task"])
    scores = {name: {"success": each} for name, each in stored["scores"].items()}
    env = stored.get("env") or next(games, "")
    return {"format": 3, "task": stored["task"], "env": env, "evaluations": stored["evaluations"], "scores": scores}


def plan(stored: Record, results: Results) -> Record:
    """A task's terms are those of its first result. In format 1, so are the sets that a trial is to be scored on."""
    if stored["format"] not in _OLDER:
        return stored
    tasks: Record = {}
    sets: Record = {}
    for name in stored["runs"]:
        for found in results(name):
            settings, evaluations = found["settings"], found["evaluations"]
            terms = {key: settings[key] for key in ("env", "env_arguments", "steps", "episodes", "shaping")}
            terms |= {"pretrained": settings["start_from"] is not None, "evaluations": evaluations, "measure": None}
            tasks.setdefault(found["task"], terms)
            sets.setdefault(name.rpartition("-s")[0], {key: _digest(each) for key, each in evaluations.items()})
    return stored | {"format": 3, "version": "", "tasks": tasks, "entered": [], "sets": stored.get("sets", sets)}


def _facts(settings: Record, arguments: Record, usual_split: str) -> Record:
    """What a set really played. Format 1's own games had no splits."""
    defaults = tw_envs.default_arguments(settings["env"]) if settings["env"] in tw_envs.GAMES else {}
    split, files = arguments.get("split", usual_split), arguments.get("files")
    if files is not None and files != settings["env_arguments"].get("files"):
        split = "valid" if files == settings["validation"].get("files") else "given"
    elif files is not None or split == settings["env_arguments"].get("split"):
        split = "train"
    return {"split": split, "max_steps": (defaults | arguments).get("max_steps")}


def _digest(evaluation: Record) -> str:
    return hashlib.sha256(json.dumps({"split": "test", **evaluation}, sort_keys=True).encode()).hexdigest()[:8]

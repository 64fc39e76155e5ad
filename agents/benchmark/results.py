"""A benchmark's result files, as rows."""

import csv
import io
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import Any

import tw_envs
from tw_envs.common.files import write_atomically

from .folder import Folder, Record

METRICS = ("success", "sufficient_information", "accuracy", "action_precision", "steps_played")


def validation_score(result: Record) -> float:
    last = [row for row in result["curve"] if row["set"] == "valid"][-1]
    return float(last.get("accuracy", last["success"]))


def read_results(folder: Folder) -> list[Record]:
    """In the suite's order. `chosen` marks, for each task and agent, the trial that did best on validation."""
    found = (folder.read(folder.result_file(name)) for name in folder.plan()["runs"])
    results = [result for result in found if result is not None]
    trials: defaultdict[tuple[str, str], defaultdict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        trials[result["task"], result["agent"]][result["trial"]].append(validation_score(result))
    best = {pair: max(scores, key=lambda trial: mean(scores[trial])) for pair, scores in trials.items()}
    return [{**each, "chosen": each["trial"] == best[each["task"], each["agent"]]} for each in results]


def game_arguments(settings: Record) -> dict[str, Any]:
    return tw_envs.default_arguments(settings["env"]) | settings["env_arguments"]


def method_of(settings: Record) -> dict[str, str]:
    """What a score must name to be read rightly."""
    shaping, game = settings["shaping"], game_arguments(settings)
    return {
        "algorithm": settings["algorithm"],
        "preset": settings["preset"],
        "reward": " ".join(f"{key}={game[key]}" for key in ("reward", "bonus") if key in game) or "the game's score",
        "shaping": "none" if shaping is None else " ".join(f"{name}={weight}" for name, weight in shaping.items()),
        "answerer": "none" if settings["answerer"] is None else settings["answerer"].get("encoder", "compact"),
    }


def write_scores(folder: Folder, out: Path | None = None) -> None:
    """A row for each run and evaluation set. It holds no times or paths, so a repeat gives the same file."""
    rows: list[dict[str, Any]] = [
        {
            **{key: result[key] for key in ("task", "agent", "trial", "chosen")},
            **{"seed": result["settings"]["seed"], "evaluation": name, "env": result["settings"]["env"]},
            **{"split": result["evaluations"][name].get("split", ""), **method_of(result["settings"])},
            **{"steps": result["steps_done"], "games": scores["games"], "play": scores["play"]},
            **{metric: round(scores[metric], 6) if metric in scores else "" for metric in METRICS},
        }
        for result in read_results(folder)
        for name, scores in result["scores"].items()
    ]
    if not rows:
        raise ValueError(f"{folder.path} has no finished run yet: let `tw-agents benchmark` go on.")
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\r\n")
    writer.writerows([rows[0], *([_as_text(cell) for cell in row.values()] for row in rows)])
    write_atomically((out or folder.path) / "scores.csv", text.getvalue().encode())


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a name that begins like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

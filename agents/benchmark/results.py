"""A benchmark's result files, as rows."""

from collections import defaultdict
from functools import cache
from pathlib import Path
from statistics import mean
from typing import Any

import tw_envs
from tw_envs import UsageError

from ..evaluation.scoring import main_score
from ..runs.games import split_played
from ..runs.settings import COMPONENTS, Component, Settings, Table
from ..files import write_csv
from .folder import Folder, Record, set_digest, trial_of

METRICS = ("success", "sufficient_information", "accuracy", "action_precision", "steps_played", "normalised_score")


def last_validation(result: Record) -> Record:
    return dict([row for row in result["curve"] if row["set"] == "valid"][-1])


def validation_score(result: Record) -> float:
    return main_score(last_validation(result))


def read_results(folder: Folder) -> list[Record]:
    """In the suite's order. `chosen` marks, for each task and agent, the trial that did best on validation.

    A run that has yet to be scored on a set that has changed counts as unfinished.
    """
    plan, results = folder.plan(), []
    for name in plan["runs"]:
        if (result := folder.read(folder.result_file(name))) is not None:
            scored = {key: set_digest(each) for key, each in result["evaluations"].items()}
            wanted = plan.get("sets", {}).get(trial_of(name), scored)
            if wanted.items() <= scored.items():
                sets = {part: {key: result[part][key] for key in wanted} for part in ("evaluations", "scores")}
                results.append(_with_facts(result | sets))
    trials: defaultdict[tuple[str, str], defaultdict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        trials[result["task"], result["agent"]][result["trial"]].append(validation_score(result))
    best = {pair: max(scores, key=lambda trial: mean(scores[trial])) for pair, scores in trials.items()}
    return [{**each, "chosen": each["trial"] == best[each["task"], each["agent"]]} for each in results]


def finished_results(folder: Folder) -> list[Record]:
    if results := read_results(folder):
        return results
    raise UsageError(f"{folder.path} has no finished run yet: let `tw-agents benchmark` go on.")


def _with_facts(result: Record) -> Record:
    """Format 1 did not store which games a set played, or its step limit. They follow from its arguments."""
    settings = Settings(**result["settings"])

    def facts(arguments: Table, split: str) -> Table:
        played = "train" if "files" in arguments else arguments.get("split", split)
        limit = (defaults_of(settings.env) | arguments).get("max_steps")
        return {"split": split_played(settings, arguments, played), "max_steps": limit}

    scores = {name: facts(result["evaluations"][name], "test") | each for name, each in result["scores"].items()}
    return {"validation": facts(settings.validation_sets()["valid"], "valid"), **result, "scores": scores}


@cache
def defaults_of(env_id: str) -> Table:
    """Those of built-in games alone: a report must not import the module that a stranger's results name."""
    return tw_envs.default_arguments(env_id) if env_id in tw_envs.GAMES else {}


@cache
def reward_arguments_of(env_id: str) -> tuple[str, ...]:
    return tuple(tw_envs.game_info(env_id).reward_arguments) if env_id in tw_envs.GAMES else ()


def game_arguments(settings: Record) -> Table:
    return dict(defaults_of(settings["env"]) | settings["env_arguments"])


def method_of(settings: Record) -> dict[str, str]:
    """What a score must name to be read rightly."""
    shaping, game, rewards = settings["shaping"], game_arguments(settings), reward_arguments_of(settings["env"])
    return {
        "algorithm": settings["algorithm"],
        "preset": settings["preset"],
        "reward": " ".join(f"{key}={game[key]}" for key in rewards if key in game) or "the game's score",
        "shaping": "none" if shaping is None else " ".join(f"{name}={weight}" for name, weight in shaping.items()),
        "answerer": "none" if settings["answerer"] is None else settings["answerer"].get("encoder", "compact"),
    }


def additions_of(settings: Record) -> dict[str, str]:
    """The wrappers, callbacks and auxiliary losses that a run trained with."""
    return {kind: components_in_words(settings.get(kind, [])) for kind in COMPONENTS}


def components_in_words(listed: list[Component]) -> str:
    def in_words(component: Component) -> str:
        arguments = ", ".join(f"{name}={value}" for name, value in component.items() if name != "class")
        return str(component.get("class")) + f"({arguments})" * bool(arguments)

    return " ".join(map(in_words, listed))


def write_scores(folder: Folder, out: Path | None = None) -> None:
    """A row for each run and evaluation set. It holds no times or paths, so a repeat gives the same file."""

    def rounded(scores: Record, metrics: tuple[str, ...]) -> dict[str, Any]:
        return {metric: round(scores[metric], 6) if metric in scores else "" for metric in metrics}

    rows = [
        {
            **{key: result[key] for key in ("task", "agent", "trial", "chosen")},
            **{"seed": result["settings"]["seed"], "evaluation": name, "env": result["settings"]["env"]},
            **{"split": scores["split"], **method_of(result["settings"])},
            **{"steps": result["steps_done"], "games": scores["games"], "play": scores["play"]},
            **rounded(scores, (*METRICS, "return")),
            **{"max_steps": scores["max_steps"], **additions_of(result["settings"])},
        }
        for result in finished_results(folder)
        for name, scores in result["scores"].items()
    ]
    write_csv((out or folder.path) / "scores.csv", rows)

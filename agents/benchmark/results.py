"""A benchmark's result files, as rows."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import Any

from tw_envs import UsageError

from ..evaluation.leaks import leak_floor
from ..evaluation.scoring import main_metric
from ..files import write_csv
from ..runs.settings import COMPONENTS, Settings, Table
from .folder import Folder, set_digest, trial_of
from .jobs import Record
from .sets import components_in_words, game_arguments, games_of, reward_arguments_of

METRICS = ("success", "sufficient_information", "accuracy", "action_precision", "steps_played", "normalised_score")

Groups = dict[tuple[str, str], list[Record]]  # by task and agent: the chosen trial's runs


def read_results(folder: Folder) -> list[Record]:
    """In the suite's order, with `chosen` and, on QAit, with the `leak_meter` beside each score.

    A run that has yet to be scored on a set that has changed counts as unfinished.
    """
    plan, results = folder.plan(), []
    for name in plan["runs"]:
        result, wanted = folder.read(folder.result_file(name)), plan["sets"].get(trial_of(name))
        if result is None or wanted is None:
            continue
        if wanted.items() <= {key: set_digest(each) for key, each in result["evaluations"].items()}.items():
            sets = {part: {key: result[part][key] for key in wanted} for part in ("evaluations", "scores")}
            results.append(_with_leak_meter(result | sets))
    return with_choices(results)


def finished_results(folder: Folder) -> list[Record]:
    if results := read_results(folder):
        return results
    raise UsageError(f"{folder.path} has no finished run yet: let `tw-agents benchmark` go on.")


def _with_leak_meter(result: Record) -> Record:
    env_id = result["settings"]["env"]

    def with_reading(scores: Table, arguments: Table) -> Table:
        reading = leak_floor(env_id, arguments)
        return scores if reading is None else scores | {"leak_meter": reading}

    scores = {name: with_reading(each, result["evaluations"][name]) for name, each in result["scores"].items()}
    return result | {"scores": scores, "validation": with_reading(result["validation"], validation_games(result))}


def validation_games(result: Record) -> Table:
    settings = Settings(**result["settings"])
    return games_of(settings.env, {"split": "valid", **settings.validation_sets()["valid"]})


def validation_metric(results: Iterable[Record]) -> str:
    """The finest that all of these runs have, so that a choice among them goes by one measure."""
    return main_metric(dict.fromkeys(set.intersection(*(set(each["validation"]) for each in results))))


def with_choices(results: list[Record]) -> list[Record]:
    """`chosen` marks, for each task and agent, the trial that did best on validation."""
    pairs: Groups = defaultdict(list)
    for result in results:
        pairs[result["task"], result["agent"]].append(result)
    best = {pair: best_trial(runs) for pair, runs in pairs.items()}
    return [{**each, "chosen": each["trial"] == best[each["task"], each["agent"]]} for each in results]


def best_trial(runs: list[Record]) -> int:
    """Of one agent on one task."""
    if len(trials := on_shared_seeds(runs)) == 1:
        return next(iter(trials))
    metric = validation_metric(runs)
    return max(trials, key=lambda trial: fmean(run["validation"][metric] for run in trials[trial]))


def on_shared_seeds(runs: list[Record]) -> dict[int, list[Record]]:
    """Each trial's runs on the seeds that all trials have, or all its runs if there is no such seed."""
    trials = defaultdict(list)
    for run in runs:
        trials[run["trial"]].append(run)
    shared = set.intersection(*({run["settings"]["seed"] for run in each} for each in trials.values()))
    return {trial: [run for run in each if run["settings"]["seed"] in shared] or each for trial, each in trials.items()}


def grouped(results: list[Record]) -> Groups:
    groups: Groups = defaultdict(list)
    for result in results:
        if result["chosen"]:
            groups[result["task"], result["agent"]].append(result)
    return dict(groups)


def method_of(result: Record) -> dict[str, str]:
    """What a score must name to be read rightly. Of an agent that was trained elsewhere, only its factory is known."""
    settings = result["settings"]
    if not result["trained_here"]:
        return {"algorithm": settings["algorithm"]} | dict.fromkeys(("preset", "reward", "shaping", "answerer"), "")
    shaping, game, rewards = settings["shaping"], game_arguments(settings), reward_arguments_of(settings["env"])
    return {
        "algorithm": settings["algorithm"],
        "preset": settings["preset"],
        "reward": " ".join(f"{key}={game[key]}" for key in rewards if game.get(key, False) is not False)
        or "the game's score",
        "shaping": "none" if shaping is None else " ".join(f"{name}={weight}" for name, weight in shaping.items()),
        "answerer": "none" if settings["answerer"] is None else settings["answerer"].get("encoder", "compact"),
    }


def additions_of(result: Record) -> dict[str, str]:
    """The wrappers, callbacks and auxiliary losses that a run trained with."""
    return {kind: components_in_words(result["settings"][kind]) for kind in COMPONENTS}


def write_scores(results: list[Record], out: Path) -> None:
    """A row for each run and evaluation set. It holds no times or paths, so a repeat gives the same file."""

    def rounded(scores: Record, metrics: tuple[str, ...]) -> dict[str, Any]:
        return {metric: round(scores[metric], 6) if metric in scores else "" for metric in metrics}

    rows = [
        {
            **{key: result[key] for key in ("task", "agent", "trial", "chosen")},
            **{"seed": result["settings"]["seed"], "evaluation": name, "env": result["settings"]["env"]},
            **{"split": scores["split"], **method_of(result)},
            "steps": result["steps_done"] if result["trained_here"] else "",
            **{"games": scores["games"], "play": scores["play"], **rounded(scores, (*METRICS, "return"))},
            **{"max_steps": scores["max_steps"], **additions_of(result)},
            **rounded(scores, ("leak_meter", "not_understood")),
            "trained_here": result["trained_here"],
        }
        for result in results
        for name, scores in result["scores"].items()
    ]
    write_csv(out / "scores.csv", rows)

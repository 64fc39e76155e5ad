"""The tables of a report, as plain text cells."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, compress
from typing import Any, NamedTuple

from ..files import DATA
from . import statistics
from .folder import Folder, Record
from .results import METRICS, game_arguments, method_of, validation_score

Groups = dict[tuple[str, str], list[Record]]  # by task and agent: the chosen trial's runs


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def grouped(results: list[Record]) -> Groups:
    groups: Groups = defaultdict(list)
    for result in results:
        if result["chosen"]:
            groups[result["task"], result["agent"]].append(result)
    return dict(groups)


def make_tables(folder: Folder, results: list[Record]) -> list[Table]:
    groups = grouped(results)
    sets = list(dict.fromkeys(name for runs in groups.values() for name in runs[0]["scores"]))
    tables = [_scores(folder, groups, sets, metric) for metric in METRICS]
    tables += [_overall(groups, sets), _improvement(groups, sets), _aliasing(groups)]
    tables += [_trials(results), _methods(groups)]
    return [_without_empty_columns(table) for table in tables if table.rows]


def _without_empty_columns(table: Table) -> Table:
    used = [any(column) for column in zip(*table.rows, strict=True)]
    return Table(table.title, list(compress(table.header, used)), [list(compress(row, used)) for row in table.rows])


def _values(runs: list[Record], name: str, metric: str = "success") -> list[float]:
    return [run["scores"][name][metric] for run in runs if metric in run["scores"].get(name, {})]


def _scores(folder: Folder, groups: Groups, sets: list[str], metric: str) -> Table:
    rows = []
    for task in dict.fromkeys(task for task, _ in groups):
        of_task = {agent: runs for (name, agent), runs in groups.items() if name == task}
        for agent, runs in of_task.items():
            columns = [_values(runs, name, metric) for name in sets]
            if any(columns):
                rows.append(
                    [task, agent, str(len(runs)), *(str(statistics.mean(each)) if each else "" for each in columns)]
                )
        beside: defaultdict[str, dict[str, str]] = defaultdict(dict)
        references = folder.read(folder.references_file(task)) if metric == "success" else None
        for name, scores in (references["scores"] if references else {}).items():
            for label, value in scores.items():
                beside[f"({label})"][name] = f"{value:.3f}"
        for label, name, value in _published(next(iter(of_task.values()))[0], metric):
            beside[label][name] = value
        rows += [[task, label, "", *(cells.get(name, "") for name in sets)] for label, cells in beside.items()]
    return Table(
        f"{metric.replace('_', ' ').capitalize()}: mean (95% interval)", ["task", "agent", "seeds", *sets], rows
    )


def _published(run: Record, metric: str) -> Iterator[tuple[str, str, str]]:
    """The papers' figures for this run's game and pool, under the first set with their split and way of play."""
    settings = run["settings"]
    game = game_arguments(settings)
    with (DATA / "published.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            wanted = (pair.split("=") for pair in row["arguments"].split())
            fits = row["env"] == settings["env"] and all(str(game[key]) == value for key, value in wanted)
            alike = [
                name
                for name, each in run["evaluations"].items()
                if each.get("split") == row["split"] and each["play"] in ("usual", row["play"])
            ]
            if fits and alike and row.get(metric):
                yield f"{row['agent']}, published by {row['source']}", alike[0], row[metric]


def _by_task(groups: Groups, agent: str, name: str) -> dict[str, list[float]]:
    found = {task: _values(runs, name) for (task, other), runs in groups.items() if other == agent}
    return {task: values for task, values in found.items() if values}


def _overall(groups: Groups, sets: list[str]) -> Table:
    rows = []
    for agent in dict.fromkeys(agent for _, agent in groups):
        columns = [list(_by_task(groups, agent, name).values()) for name in sets]
        rows.append([agent, *(str(statistics.interquartile_mean(each)) if each else "" for each in columns)])
    return Table("Success: interquartile mean over tasks and seeds", ["agent", *sets], rows)


def _improvement(groups: Groups, sets: list[str]) -> Table:
    rows = []
    for first, second in combinations(dict.fromkeys(agent for _, agent in groups), 2):
        cells = []
        for name in sets:
            ours, theirs = _by_task(groups, first, name), _by_task(groups, second, name)
            shared = [task for task in ours if task in theirs]
            sides = ([side[task] for task in shared] for side in (ours, theirs))
            cells.append(str(statistics.probability_of_improvement(*sides)) if shared else "")
        rows += [[first, second, *cells]] if any(cells) else []
    return Table("Success: probability of improvement", ["agent", "over", *sets], rows)


def _aliasing(groups: Groups) -> Table:
    def probes(run: Record) -> list[dict[str, float]]:
        return [row["aliasing"] for row in run["curve"] if row.get("aliasing")]

    probed = {pair: runs for pair, runs in groups.items() if probes(runs[0])}
    names = list(dict.fromkeys(name for runs in probed.values() for name in probes(runs[0])[-1]))
    rows = [
        [*pair, *(str(statistics.mean([probes(run)[-1][name] for run in runs])) for name in names)]
        for pair, runs in probed.items()
    ]
    return Table("Distances between history states after training, on validation", ["task", "agent", *names], rows)


def _trials(results: list[Record]) -> Table:
    """Every setting that was tried, so that a reader can check that the agents were tuned alike."""
    tried: defaultdict[tuple[str, str], defaultdict[int, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        tried[result["task"], result["agent"]][result["trial"]].append(result)
    rows = []
    for pair, trials in tried.items():
        settings = {trial: set(_assignments(runs[0]["settings"] | {"seed": 0})) for trial, runs in trials.items()}
        shared = set.intersection(*settings.values())
        for trial, runs in trials.items() if len(trials) > 1 else ():
            score = statistics.mean([validation_score(run) for run in runs])
            own = " ".join(sorted(settings[trial] - shared)) or "(the agent's own)"
            rows.append([*pair, str(trial), own, str(score), "chosen" * runs[0]["chosen"]])
    return Table("Trials, and their scores on validation", ["task", "agent", "trial", "settings", "score", ""], rows)


def _assignments(table: Record, prefix: str = "") -> Iterator[str]:
    for key, value in table.items():
        yield from _assignments(value, f"{prefix}{key}.") if isinstance(value, dict) else [f"{prefix}{key}={value}"]


def _methods(groups: Groups) -> Table:
    rows: list[dict[str, Any]] = [
        {
            **{"task": task, "agent": agent, **method_of(runs[0]["settings"]), "trial": runs[0]["trial"]},
            "play": "/".join(dict.fromkeys(scores["play"] for scores in runs[0]["scores"].values())),
            "steps": f"{runs[0]['steps_done']:,}",
            "CPU seconds a run": round(sum(run["cpu_seconds"] for run in runs) / len(runs)),
        }
        for (task, agent), runs in groups.items()
    ]
    return Table("How each was trained", list(rows[0]), [[str(cell) for cell in row.values()] for row in rows])

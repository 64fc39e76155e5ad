"""The tables of a report, as plain text cells."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import combinations, compress
from statistics import fmean
from typing import Any, NamedTuple

from ..evaluation.leaks import leak_floor
from ..evaluation.scoring import main_metric
from ..files import DATA
from . import statistics
from .folder import Folder, Record
from .results import METRICS, additions_of, game_arguments, last_validation, method_of, validation_score
from .sets import Groups, arguments_in_words, games_of, grouped, like_with_like, references_for, sizes_in_words

__all__ = ["Table", "grouped", "make_tables", "published_for"]

_INFORMATION = "sufficient_information"
_ON_INFORMATION = "In square brackets is the mean sufficient information: what the agent had seen when it answered."

ByTask = dict[str, list[Record]]  # one agent's scores on one set: for each task, those of each seed


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""  # which games the scores were taken on


def make_tables(folder: Folder, results: list[Record]) -> list[Table]:
    groups = like_with_like(grouped(results))
    by_agent: dict[str, dict[str, ByTask]] = {}
    for (task, agent), runs in groups.items():
        for run in runs:
            for name, scores in run["scores"].items():
                by_agent.setdefault(agent, {}).setdefault(name, {}).setdefault(task, []).append(scores)
    sets = list(dict.fromkeys(name for runs in groups.values() for run in runs for name in run["scores"]))
    tables = [_scores(folder, groups, sets, metric) for metric in METRICS]
    for metric in ("success", "normalised_score"):
        tables += [_overall(by_agent, sets, metric), _improvement(by_agent, sets, metric)]
    tables += [_aliasing(groups), _trials(results), _sets(groups), _methods(groups)]
    return [_without_empty_columns(table) for table in tables if table.rows]


def _without_empty_columns(table: Table) -> Table:
    used = [any(column) for column in zip(*table.rows, strict=True)]
    rows = [list(compress(row, used)) for row in table.rows]
    return table._replace(header=list(compress(table.header, used)), rows=rows)


def _title(metric: str) -> str:
    return metric.replace("_", " ").capitalize()


def _with_information(estimate: object, scores: list[Record], metric: str) -> str:
    """A right answer may be a guess, so the share of them never stands alone."""
    known = metric == "success" and all(_INFORMATION in each for each in scores)
    return f"{estimate} [{fmean(each[_INFORMATION] for each in scores):.3f}]" if known else str(estimate)


def _note(shown: Iterable[tuple[str, Record]], metric: str | None) -> str:
    """Each set's games, split and step limit. `metric` is that of the cells, if they hold means."""
    by_set: defaultdict[str, list[Record]] = defaultdict(list)
    for name, scores in shown:
        by_set[name].append(scores)
    by_words: defaultdict[str, list[str]] = defaultdict(list)
    for name, each in by_set.items():
        by_words[sizes_in_words(each)].append(f'"{name}"')
    sentences = [
        f"The set {names[0]} has {words}." if len(names) == 1 else f"The sets {', '.join(names)} each have {words}."
        for words, names in by_words.items()
    ]
    informs = metric == "success" and any(_INFORMATION in scores for each in by_set.values() for scores in each)
    return " ".join(sentences + [_ON_INFORMATION] * informs)


def _scores(folder: Folder, groups: Groups, sets: list[str], metric: str) -> Table:
    by_task: defaultdict[str, dict[str, list[Record]]] = defaultdict(dict)
    for (task, agent), runs in groups.items():
        by_task[task][agent] = runs
    rows, shown = [], []
    for task, agents in by_task.items():
        beside: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for agent, runs in agents.items():
            cells = {}
            for name in runs[0]["scores"]:
                if scores := [run["scores"][name] for run in runs if metric in run["scores"].get(name, {})]:
                    cells[name] = _with_information(statistics.mean([each[metric] for each in scores]), scores, metric)
                    shown.append((name, scores[0]))
            rows += [[task, agent, str(len(runs)), *(cells.get(name, "") for name in sets)]] if cells else []
            for name, values in references_for(folder, runs[0]).items() if metric == "success" else ():
                for label, value in values.items():
                    beside[f"({label})"][name] = f"{value:.3f}"
                game = games_of(env := runs[0]["settings"]["env"], runs[0]["evaluations"][name])
                if (floor := leak_floor(env, game)) is not None:
                    beside["(leak meter)"][name] = f"{floor:.3f}"
        for name, figures in published_for(next(iter(agents.values()))[0]):
            if figures.get(metric):
                known = f" [{figures[_INFORMATION]}]" if metric == "success" and figures[_INFORMATION] else ""
                beside[f"{figures['agent']}, published by {figures['source']}"][name] = figures[metric] + known
        rows += [[task, label, "", *(cells.get(name, "") for name in sets)] for label, cells in beside.items()]
    title = f"{_title(metric)}: mean (95% interval)"
    return Table(title, ["task", "agent", "seeds", *sets], rows if shown else [], _note(shown, metric))


@cache
def _published() -> list[dict[str, str]]:
    with (DATA / "published.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def published_for(run: Record) -> Iterator[tuple[str, dict[str, str]]]:
    """The papers' rows for this run's game and pool, each under the first set with its games and way of play."""
    settings = run["settings"]
    game = game_arguments(settings)
    for row in _published():
        wanted = dict(pair.split("=") for pair in row["arguments"].split())
        if row["env"] != settings["env"] or any(str(game.get(key)) != value for key, value in wanted.items()):
            continue
        for name, evaluation in run["evaluations"].items():
            played = games_of(settings["env"], evaluation) | {"games": game.get("games")}
            fits = all(str(played.get(key, value)) == value for key, value in wanted.items())
            if fits and run["scores"][name]["split"] == row["split"] and evaluation["play"] in ("usual", row["play"]):
                yield name, row
                break


def _having(metric: str, of_agent: dict[str, ByTask], name: str) -> ByTask:
    return {task: seeds for task, seeds in of_agent.get(name, {}).items() if all(metric in each for each in seeds)}


def _values(by_task: ByTask, tasks: list[str], metric: str) -> list[list[float]]:
    return [[scores[metric] for scores in by_task[task]] for task in tasks]


def _tasks_in_words(tasks: Iterable[str], every: int) -> str:
    tasks = list(tasks)
    return f"all {every}" if len(tasks) == every > 1 else "; ".join(tasks)


def _tasks_of(by_agent: dict[str, dict[str, ByTask]], metric: str) -> dict[str, dict[str, None]]:
    return {
        agent: dict.fromkeys(task for name in scores for task in _having(metric, scores, name))
        for agent, scores in by_agent.items()
    }


def _overall(by_agent: dict[str, dict[str, ByTask]], sets: list[str], metric: str) -> Table:
    """A block of rows for each group of tasks that some agent ran, with all the agents that ran the whole group."""
    ran, rows, shown = _tasks_of(by_agent, metric), [], []
    every = len({task for tasks in ran.values() for task in tasks})
    for tasks in {frozenset(tasks): tasks for tasks in ran.values() if tasks}.values():
        agents = [agent for agent in ran if tasks.keys() <= ran[agent].keys()]
        cells: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for name in sets:
            sides = {agent: side for agent in agents if (side := _having(metric, by_agent[agent], name))}
            shared = [task for task in tasks if all(task in side for side in sides.values())]
            for agent, side in sides.items() if shared else ():
                scores = [each for task in shared for each in side[task]]
                estimate = statistics.interquartile_mean(_values(side, shared, metric))
                partly = f" on {len(shared)} of them" if len(shared) < len(tasks) else ""
                cells[agent][name] = _with_information(estimate, scores, metric) + partly
                shown += [(name, each) for each in scores]
        label = _tasks_in_words(tasks, every)
        rows += [[label, agent, *(cells[agent].get(name, "") for name in sets)] for agent in agents if cells[agent]]
    title = f"{_title(metric)}: interquartile mean over tasks and seeds"
    return Table(
        title, ["tasks", "agent", *sets], rows, "Compare only rows with the same tasks. " + _note(shown, metric)
    )


def _improvement(by_agent: dict[str, dict[str, ByTask]], sets: list[str], metric: str) -> Table:
    ran, rows, shown = _tasks_of(by_agent, metric), [], []
    every = len({task for tasks in ran.values() for task in tasks})
    for first, second in combinations(by_agent, 2):
        cells, tasks = [], [task for task in ran[first] if task in ran[second]]
        for name in sets:
            ours, theirs = (_having(metric, by_agent[agent], name) for agent in (first, second))
            shared = [task for task in ours if task in theirs]
            sides = (_values(side, shared, metric) for side in (ours, theirs))
            partly = f" on {len(shared)} of them" if len(shared) < len(tasks) else ""
            cells.append(f"{statistics.probability_of_improvement(*sides)}{partly}" if shared else "")
            shown += [(name, ours[task][0]) for task in shared]
        rows += [[_tasks_in_words(tasks, every), first, second, *cells]] if any(cells) else []
    title = f"{_title(metric)}: probability of improvement"
    return Table(title, ["tasks", "agent", "over", *sets], rows, _note(shown, None))


def _aliasing(groups: Groups) -> Table:
    def last_probe(run: Record) -> dict[str, float]:
        return next((row["aliasing"] for row in reversed(run["curve"]) if row.get("aliasing")), {})

    probed = {pair: list(map(last_probe, runs)) for pair, runs in groups.items() if all(map(last_probe, runs))}
    names = list(dict.fromkeys(name for probes in probed.values() for name in probes[0]))
    rows = [
        [*pair, *(str(statistics.mean([each[name] for each in probes])) if name in probes[0] else "" for name in names)]
        for pair, probes in probed.items()
    ]
    return Table("Distances between history states after training, on validation", ["task", "agent", *names], rows)


def _trials(results: list[Record]) -> Table:
    """Every setting that was tried, so that a reader can check that the agents were tuned alike."""
    tried: defaultdict[tuple[str, str], defaultdict[int, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        tried[result["task"], result["agent"]][result["trial"]].append(result)
    rows, shown = [], []
    for pair, trials in tried.items():
        settings = {trial: set(_assignments(runs[0]["settings"] | {"seed": 0})) for trial, runs in trials.items()}
        shared = set.intersection(*settings.values())
        for trial, runs in trials.items() if len(trials) > 1 else ():
            last = [last_validation(run) | run["validation"] for run in runs]
            score = _with_information(statistics.mean(list(map(validation_score, runs))), last, main_metric(last[0]))
            own = " ".join(sorted(settings[trial] - shared)) or "(the agent's own)"
            rows.append([*pair, str(trial), own, str(len(runs)), score, "chosen" * runs[0]["chosen"]])
            shown.append(("valid", last[0]))
    header = ["task", "agent", "trial", "settings", "seeds", "score", ""]
    return Table("Trials, and their scores on validation", header, rows, _note(shown, "success"))


def _assignments(table: Record, prefix: str = "") -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, list) and all(isinstance(each, dict) for each in value):
            value = dict(enumerate(value))
        yield from _assignments(value, f"{prefix}{key}.") if isinstance(value, dict) else [f"{prefix}{key}={value}"]


def _sets(groups: Groups) -> Table:
    tasks: defaultdict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
    for (task, _), (run, *_) in groups.items():
        for name, scores in run["scores"].items():
            games = games_of(run["settings"]["env"], run["evaluations"][name])
            given = {key: games[key] for key in games.keys() & run["evaluations"][name].keys()}
            others = {key: given[key] for key in sorted(given.keys() - {"split", "games", "max_steps"})}
            facts = scores["split"], f"{scores['games']:,}", str(scores["max_steps"] or "")
            tasks[name, games["env"], *facts, arguments_in_words(others)][task] = None
    every = len({task for task, _ in groups})
    rows = [[name, _tasks_in_words(each, every), *facts] for (name, *facts), each in tasks.items()]
    return Table("The games of each set", ["set", "tasks", "game", "split", "games", "step limit", "arguments"], rows)


def _methods(groups: Groups) -> Table:
    rows: list[dict[str, Any]] = [
        {
            **{"task": task, "agent": agent, **method_of(runs[0]["settings"])},
            **{kind.replace("_", " "): words for kind, words in additions_of(runs[0]["settings"]).items()},
            "trial": runs[0]["trial"],
            "play": "/".join(dict.fromkeys(scores["play"] for scores in runs[0]["scores"].values())),
            "mean steps": f"{round(fmean(run['steps_done'] for run in runs)):,}",
            "CPU seconds a run": round(fmean(run["cpu_seconds"] for run in runs)),
        }
        for (task, agent), runs in groups.items()
    ]
    return Table("How each was trained", list(rows[0]), [[str(cell) for cell in row.values()] for row in rows])

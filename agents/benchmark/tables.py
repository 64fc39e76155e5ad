"""The tables of a report."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress
from statistics import fmean
from typing import Any

from . import statistics, summaries
from .cells import INFORMATION, Shown, Table, note_on, note_on_leaks, tasks_in_words, title_of, with_information
from .comparison import Comparison, shown_name
from .jobs import Record, game_of
from .published import published_for, source_of
from .results import METRICS, Groups, additions_of, method_of, on_shared_seeds, validation_metric
from .sets import arguments_in_words, games_of


def make_tables(comparison: Comparison) -> list[Table]:
    """The first is the main one."""
    groups, is_board = comparison.groups, comparison.is_scaled or comparison.has_entrants
    by_task = [_scores(comparison, metric) for metric in (*METRICS, "not_understood")]
    summed_up = [
        make(comparison, metric)
        for metric in summaries.metrics_of(comparison)
        for make in (summaries.interquartile_means, summaries.improvements)
    ]
    tables = [summaries.overview(comparison), *summed_up, *by_task] if is_board else by_task + summed_up
    tables += [_aliasing(groups), _trials(comparison.runs), _sets(groups), _methods(groups)]
    tables += [_terms(comparison)] if comparison.version else []
    return [_without_empty_columns(table) for table in tables if table.rows]


def _without_empty_columns(table: Table) -> Table:
    used = [any(column) for column in zip(*table.rows, strict=True)]
    rows = [list(compress(row, used)) for row in table.rows]
    return table._replace(header=list(compress(table.header, used)), rows=rows)


def _scores(comparison: Comparison, metric: str) -> Table:
    by_task: defaultdict[str, dict[str, list[Record]]] = defaultdict(dict)
    for (task, agent), runs in comparison.groups.items():
        by_task[task][agent] = runs
    sets = list(dict.fromkeys(name for runs in comparison.groups.values() for run in runs for name in run["scores"]))
    rows, shown = [], []
    for task, agents in by_task.items():
        beside: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for agent, runs in agents.items():
            cells = {}
            for name in runs[0]["scores"]:
                if scores := [run["scores"][name] for run in runs if metric in run["scores"].get(name, {})]:
                    cells[name] = with_information(statistics.mean([each[metric] for each in scores]), scores, metric)
                    shown.append(Shown(task, name, scores[0]))
                    for label, value in comparison.beside_run(runs[0], name, metric).items():
                        beside[f"({label})"][name] = f"{value:.3f}"
            rows += [[task, agent, str(len(runs)), *(cells.get(name, "") for name in sets)]] if cells else []
        first = next(iter(agents.values()))[0]
        for name, row in published_for(first):
            if row.get(metric) and metric in first["scores"][name]:
                known = f" [{row[INFORMATION]}]" if metric == "success" and row[INFORMATION] else ""
                source = source_of(row, first["scores"][name]["max_steps"])
                beside[f"{row['agent']}, published by {source}"][name] = row[metric] + known
        rows += [[task, label, "", *(cells.get(name, "") for name in sets)] for label, cells in beside.items()]
    note = note_on(shown, metric) + note_on_leaks(shown) * (metric != "success")
    return Table(f"{title_of(metric)}: mean (95% interval)", ["task", "agent", "seeds", *sets], rows, note)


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
    tried = defaultdict(list)
    for result in results:
        tried[result["task"], shown_name(result)].append(result)
    rows, shown = [], []
    for pair, of_pair in tried.items():
        if len(trials := on_shared_seeds(of_pair)) == 1:
            continue
        settings = {trial: set(_assignments(runs[0]["settings"] | {"seed": 0})) for trial, runs in trials.items()}
        shared = set.intersection(*settings.values())
        metric = validation_metric(of_pair)
        for trial, runs in trials.items():
            kept = [run["validation"] for run in runs]
            score = with_information(statistics.mean([each[metric] for each in kept]), kept, metric)
            reading = f"{kept[0]['leak_meter']:.3f}" if "leak_meter" in kept[0] else ""
            own = " ".join(sorted(settings[trial] - shared)) or "(the agent's own)"
            cells = [metric.replace("_", " "), score, reading, "chosen" * runs[0]["chosen"]]
            rows.append([*pair, str(trial), own, str(len(runs)), *cells])
            shown.append(Shown(pair[0], "valid", kept[0]))
    header = ["task", "agent", "trial", "settings", "seeds", "measure", "score", "leak meter", ""]
    return Table("Trials, and their scores on validation", header, rows, note_on(shown, "success"))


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
    rows = [[name, tasks_in_words(each, every), *facts] for (name, *facts), each in tasks.items()]
    return Table("The games of each set", ["set", "tasks", "game", "split", "games", "step limit", "arguments"], rows)


def _methods(groups: Groups) -> Table:
    def cost(runs: list[Record], key: str) -> str:
        return f"{round(fmean(run[key] for run in runs)):,}" if runs[0]["trained_here"] else ""

    rows: list[dict[str, Any]] = [
        {
            **{"task": task, "agent": agent, **method_of(runs[0])},
            **{kind.replace("_", " "): words for kind, words in additions_of(runs[0]).items()},
            "trial": runs[0]["trial"],
            "play": "/".join(dict.fromkeys(scores["play"] for scores in runs[0]["scores"].values())),
            "mean steps": cost(runs, "steps_done"),
            "CPU seconds a run": cost(runs, "cpu_seconds"),
        }
        for (task, agent), runs in groups.items()
    ]
    header = list(rows[0]) if rows else []
    return Table("How each was trained", header, [[str(cell) for cell in row.values()] for row in rows])


def _terms(comparison: Comparison) -> Table:
    def tested_on(terms: Record) -> Iterator[str]:
        for evaluation in terms["evaluations"].values():
            own = {key: value for key, value in game_of(evaluation).items() if terms["env_arguments"].get(key) != value}
            yield arguments_in_words(own)

    rows = [
        [
            task,
            terms["env"],
            arguments_in_words(terms["env_arguments"]),
            f"{terms['steps']:,}",
            "; ".join(tested_on(terms)),
        ]
        for task, terms in comparison.tasks.items()
    ]
    header = ["task", "game", "training arguments", "steps", "what differs in the test"]
    return Table(f"The terms of protocol {comparison.version}", header, rows)

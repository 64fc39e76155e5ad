"""Figures for a paper: one column wide, readable in grey, and each with a caption that says what is drawn."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from . import statistics, summaries
from .canvas import Canvas, Drawing, finish, flow
from .cells import INFORMATION, note_on_leaks, tasks_in_words, title_of
from .comparison import BESIDE, Comparison
from .families import Family, Tasks
from .jobs import Record
from .published import published_for, source_of
from .sets import games_of, sizes_in_words

_INFORMATION_STYLE: dict[str, Any] = {"linestyle": "", "marker": "x", "mew": 0.6, "gid": "information"}
_BARS = "Bars are 95% bootstrap intervals over training seeds."

Point = tuple[float, str, list[str]]  # a place on the x axis, the task there, and the sets to average


class Figures:
    """Each method gives None if the suite lacks the data for its figure."""

    def __init__(self, comparison: Comparison, canvas: Canvas, tasks: Tasks) -> None:
        self._comparison, self._canvas, self._tasks = comparison, canvas, tasks

    def against_pool(self) -> Drawing | None:
        families = [(each, self._sets_of_family(each)) for each in self._tasks.families if len(each.tasks) > 1]
        if not (families := [(family, sets) for family, sets in families if sets]):
            return None
        pool_of = self._tasks.pool
        pools = sorted({pool_of(task) for family, _ in families for task in family.tasks})
        (figure, places), points = flow(len(families)), []
        for axes, (family, sets) in zip(places, families, strict=True):
            points += (own := [(pools.index(pool_of(task)), task, sets) for task in family.tasks])
            self._plot(axes, own)
            axes.set_xticks(range(len(pools)), ["∞" if pool == np.inf else f"{pool:,}" for pool in pools])
            self._canvas.entitle(axes, family.title)
        finish(figure, "training games", "test games won")
        names = list(dict.fromkeys(name for _, sets in families for name in sets))
        listed = ", ".join(f'"{name}"' for name in names)
        over = f"the mean over the sets {listed}, each of" if len(names) > 1 else f"taken on the set {listed}, of"
        caption = f"Test score against the size of the training pool. It is {over} {self._sizes(points)}. {_BARS}"
        return Drawing(figure, caption)

    def against_level(self) -> Drawing | None:
        """Or against whichever one number the test sets of a task differ in."""
        varied = {task: _varied_argument(self._tasks.first_run(task)) for task in self._tasks.agents}
        argument = next(filter(None, varied.values()), None)
        if argument is None:
            return None
        (figure, places), points = self._tasks.grid([task for task in varied if varied[task] == argument]), []
        for task, axes in places.items():
            sets = _test_sets(self._tasks.first_run(task))
            points += (own := sorted((games[argument], task, [name]) for name, games in sets.items()))
            self._plot(axes, own)
            axes.xaxis.set_major_locator(MaxNLocator(3, integer=True, steps=[1, 2, 5, 10]))
        finish(figure, f"test {argument}", "test games won")
        return Drawing(figure, f"Test score against {argument}. Each point is taken on {self._sizes(points)}. {_BARS}")

    def profiles(self) -> Drawing | None:
        """A panel for each block of the interquartile means, on its first set."""
        metric = summaries.metrics_of(self._comparison)[0]
        scores = summaries.Scores(self._comparison, metric)
        if not (blocks := [block for block in scores.blocks() if block.sets]):
            return None
        (figure, places), shown = flow(len(blocks)), []
        firsts = [next(iter(block.sets.items())) for block in blocks]
        for name, sides in firsts:
            shown += [each for side in sides.values() for each in summaries.shown_in(name, side)]
        values = [each.scores[metric] for each in shown]
        thresholds = np.linspace(min(0, *values) - 0.01, max(1, *values) + 0.01, 205)
        for axes, (name, sides) in zip(places, firsts, strict=True):
            for agent, side in sides.items():
                shares, band = statistics.performance_profile(summaries.values_of(side, metric), thresholds)
                style: dict[str, Any] = self._canvas.agent(agent) | {"marker": None}
                axes.plot(thresholds, shares, **style)
                if band:
                    axes.fill_between(thresholds, *band, color=style["color"], alpha=0.15, linewidth=0)
            count = tasks_in_words(side, scores.every) if len(side) in (1, scores.every) else str(len(side))
            title = count if len(side) == 1 else f"{count} tasks"
            self._canvas.entitle(axes, title, *[name] * (len(scores.sets) > 1), width=50 // min(len(blocks), 2))
        finish(figure, title_of(metric).lower(), "share of runs above it")
        return Drawing(
            figure,
            "Performance profiles: the share of runs that score more than each value, as the mean over a panel's "
            f"tasks, on {sizes_in_words(each.scores for each in shown)}. The panels are the blocks of the table of "
            "interquartile means. Bands are 95% stratified bootstrap intervals." + note_on_leaks(shown),
        )

    def _sets_of_family(self, family: Family) -> list[str]:
        sets = [_test_sets(self._tasks.first_run(task)) for task in family.tasks]
        return [name for name, games in sets[0].items() if all(each.get(name) == games for each in sets)]

    def _sizes(self, points: Sequence[Point]) -> str:
        return sizes_in_words(self._tasks.first_run(task)["scores"][name] for _, task, sets in points for name in sets)

    def _plot(self, axes: Axes, points: Sequence[Point]) -> None:
        lines: defaultdict[str, list[tuple[float, statistics.Estimate]]] = defaultdict(list)
        beside: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
        for x, task, sets in points:
            for agent, runs in self._tasks.agents[task].items():
                if all(name in run["scores"] for run in runs for name in sets):
                    scores = [fmean(run["scores"][name]["success"] for name in sets) for run in runs]
                    lines[agent].append((x, statistics.mean(scores)))
                    known = [run["scores"][name].get(INFORMATION) for run in runs for name in sets]
                    if None not in known:
                        colour = self._canvas.agent(agent)["color"]
                        axes.plot(x, fmean(known), **_INFORMATION_STYLE, color=colour, label=" sufficient information")
            for label, score in self._beside(self._tasks.first_run(task), sets).items():
                beside[label].append((x, score))
        for agent, line in lines.items():
            xs, style = [x for x, _ in line], self._canvas.agent(agent)
            axes.plot(xs, [each.value for _, each in line], **style, zorder=3)
            low, high = np.transpose([each.interval or (each.value, each.value) for _, each in line])
            axes.vlines(xs, low, high, color=style["color"], linewidth=0.6, zorder=3)
        for label, values in beside.items():
            axes.plot(*zip(*values, strict=True), **self._canvas.reference(label))

    def _beside(self, run: Record, sets: list[str]) -> dict[str, float]:
        found = [self._comparison.beside_run(run, name) for name in sets]
        beside = {
            label: fmean(each[label] for each in found) for label in BESIDE if all(label in each for each in found)
        }
        for name, row in published_for(run):
            if [name] == sets and row["success"]:
                beside[f"{row['agent']} ({source_of(row, run['scores'][name]['max_steps'])})"] = float(row["success"])
        return beside


def _test_sets(run: Record) -> dict[str, Record]:
    """The games of the test sets that have the first one's way of play, checkpoint and step limit."""
    kinds = {
        name: (evaluation["play"], evaluation.get("checkpoint"), run["scores"][name]["max_steps"])
        for name, evaluation in run["evaluations"].items()
        if run["scores"][name]["split"] == "test"
    }
    alike = [name for name, kind in kinds.items() if kind == next(iter(kinds.values()))]
    return {name: games_of(run["settings"]["env"], run["evaluations"][name]) for name in alike}


def _varied_argument(run: Record) -> str | None:
    sets = list(_test_sets(run).values())
    varied = {key for one in sets for key in one if key != "games" and one[key] != sets[0].get(key)}
    is_number = all(isinstance(one.get(key), int | float) for one in sets for key in varied)
    return varied.pop() if len(varied) == 1 and is_number else None

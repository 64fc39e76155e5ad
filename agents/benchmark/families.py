"""Finds the tasks that differ in the size of their training pool alone, and lays them out side by side."""

import re
import textwrap
from collections import defaultdict
from math import inf
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..runs.settings import Table
from .canvas import Canvas, flow, panels
from .comparison import Comparison
from .jobs import Record, without_seed
from .sets import arguments_in_words, game_arguments, games_and_play_of

_MOST_COLUMNS = 5

Agents = dict[str, list[Record]]  # one task's runs, by agent


class Family(NamedTuple):
    title: str
    tasks: list[str]  # from the smallest pool to the largest


class Tasks:
    def __init__(self, comparison: Comparison, canvas: Canvas) -> None:
        self._canvas = canvas
        self.agents: dict[str, Agents] = {}
        for (task, agent), runs in comparison.groups.items():
            self.agents.setdefault(task, {})[agent] = runs
        self._trials: defaultdict[str, dict[tuple[str, int], Table]] = defaultdict(dict)
        for run in comparison.runs:
            self._trials[run["task"]].setdefault((run["agent"], run["trial"]), _all_but_the_pool(run))
        self.families = self._find_families()

    def first_run(self, task: str) -> Record:
        return next(iter(self.agents[task].values()))[0]

    def pool(self, task: str) -> float:
        return game_arguments(self.first_run(task)["settings"]).get("games") or inf

    def grid(self, tasks: list[str]) -> tuple[Figure, dict[str, Axes]]:
        """A row for each family and a column for each pool, if the suite varies the pool."""
        rows = [each for each in self.families if set(each.tasks) & set(tasks)]
        pools = sorted(set(map(self.pool, tasks)))
        if not 1 < len(pools) <= _MOST_COLUMNS or len(tasks) <= 0.6 * len(rows) * len(pools):
            figure, places = flow(len(tasks))
            for task, axes in zip(tasks, places, strict=True):
                self._canvas.entitle(axes, task, width=50 // min(len(tasks), 2))
            return figure, dict(zip(tasks, places, strict=True))
        cells = {
            task: (row, pools.index(self.pool(task)))
            for row, family in enumerate(rows)
            for task in family.tasks
            if task in tasks
        }
        figure, places = panels(list(cells.values()), 0.85 if len(rows) > 1 else 1.2)
        for (row, column), axes in zip(cells.values(), places, strict=True):
            if row == min(other for other, same in cells.values() if same == column):
                pool = pools[column]
                title = "unlimited games" if pool == inf else f"{pool:,} game{'s' * (pool != 1)}"
                axes.set_title(title.replace(" ", "\n") if len(pools) == _MOST_COLUMNS else title)
            if len(rows) > 1 and column == max(other for same, other in cells.values() if same == row):
                axes.yaxis.set_label_position("right")
                axes.set_ylabel(textwrap.fill(rows[row].title, 14, max_lines=3), rotation=-90, va="bottom")
        return figure, dict(zip(cells, places, strict=True))

    def _find_families(self) -> list[Family]:
        families: list[list[str]] = []
        for task in self.agents:
            fitting = (each for each in families if all(self._differ_in_pool_alone(task, other) for other in each))
            if family := next(fitting, None):
                family.append(task)
            else:
                families.append([task])
        games = [self._game(tasks[0]) for tasks in families]
        ordered = [sorted(tasks, key=self.pool) for tasks in families]
        titles = [self._title(tasks, games) for tasks in ordered]
        return [
            Family(
                title
                if len(titles) == 1 or (title and titles.count(title) == 1)
                else ", ".join(map(self._canvas.lettering, tasks)),
                tasks,
            )
            for title, tasks in zip(titles, ordered, strict=True)
        ]

    def _differ_in_pool_alone(self, one: str, other: str) -> bool:
        """Every trial of every agent that both have must agree, and so must their test sets."""
        ours, theirs = self._trials[one], self._trials[other]
        shared = ours.keys() & theirs.keys()
        return (
            self.pool(one) != self.pool(other)
            and bool(shared)
            and all(_agree(ours[key], theirs[key]) for key in shared)
        )

    def _game(self, task: str) -> Table:
        settings = self.first_run(task)["settings"]
        return {"env": settings["env"], **game_arguments(settings), "games": None}

    def _title(self, tasks: list[str], games: list[Table]) -> str:
        """What the tasks' names share, as "easy" of "easy, 10 games"; or else what sets their game apart."""
        starts = {re.split(r"\d|unlimited", self._canvas.lettering(task))[0].strip(" ,;:-_([") for task in tasks}
        game = self._game(tasks[0])
        alike = [each for each in games if each["env"] == game["env"]]
        own = {name: value for name, value in game.items() if any(each.get(name) != value for each in alike)}
        return (starts.pop() if len(starts) == 1 else "") or arguments_in_words(own)


def _all_but_the_pool(run: Record) -> Table:
    settings = run["settings"]
    game = game_arguments(settings) | {"games": None}
    tests = {
        name: games_and_play_of(settings["env"], evaluation)
        for name, evaluation in run["evaluations"].items()
        if run["scores"][name]["split"] == "test"
    }
    return {"settings": without_seed(settings) | {"env_arguments": game}, "tests": tests}


def _agree(one: Table, other: Table) -> bool:
    """A task may have test sets that the other lacks, which no figure joins."""
    shared = one["tests"].keys() & other["tests"].keys()
    return one["settings"] == other["settings"] and all(one["tests"][name] == other["tests"][name] for name in shared)

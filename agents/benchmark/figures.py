"""Figures for a paper: one column wide, readable in grey, and each with a caption that says what is drawn."""

import io
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from statistics import fmean
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from ..runs.settings import digest
from . import statistics
from .curves import on_common_steps
from .folder import Folder, Record
from .lettering import Lettering
from .results import game_arguments
from .sets import Groups, arguments_in_words, games_of, references_for, references_of_curves, sizes_in_words
from .tables import published_for

_WIDTH, _MOST_HEIGHT = 3.3, 8.0  # in inches: a column, and what a page leaves for the panels
_FONT, _MOST_COLUMNS, _MOST_PANELS = 7, 5, 45
# Okabe and Ito's colours, in an order in which neighbours also differ in grey.
_COLOURS = ("#000000", "#e69f00", "#0072b2", "#cc79a7", "#009e73", "#d55e00", "#56b4e9")
_LINES, _MARKERS = ("-", (0, (4, 1.5)), (0, (4, 1, 1, 1)), (0, (1, 1))), "os^Dv"
_REFERENCES: dict[str, dict[str, Any]] = {
    "ceiling": {"color": "0.8", "linewidth": 2.5, "zorder": 1},
    "random": {"color": "0.5", "linewidth": 0.9, "linestyle": (0, (1, 1.5)), "zorder": 1.5},
}
_INFORMATION: dict[str, Any] = {"label": " sufficient information", "linestyle": "", "marker": "x", "mew": 0.6}
_BARS = "Bars are 95% bootstrap intervals over training seeds."

Agents = dict[str, list[Record]]  # one task's runs, by agent
Point = tuple[float, Agents, list[str]]  # a place on the x axis, the task there, and the sets to average


class Drawing(NamedTuple):
    name: str
    caption: str
    files: dict[str, bytes]  # by ending


class _TooTallError(Exception):
    pass


class _Family(NamedTuple):
    """Tasks that differ in the size of their training pool alone."""

    title: str
    tasks: list[str]  # from the smallest pool to the largest


def draw_figures(folder: Folder, groups: Groups, lettering: Lettering) -> Iterator[Drawing]:
    """Those that the suite has the data for, and that fit on a page."""
    if len({task for task, _ in groups}) > _MOST_PANELS:
        return
    artist = _Artist(folder, groups, lettering)
    style = {
        **{"font.family": lettering.families, "font.size": _FONT, "axes.titlesize": _FONT, "text.parse_math": False},
        **{"axes.spines.top": False, "axes.spines.right": False, "axes.linewidth": 0.6, "axes.titlepad": 3},
        **{f"{axis}tick.major.{key}": size for axis in "xy" for key, size in (("size", 2), ("pad", 1.5))},
        **{"pdf.fonttype": 42, "svg.hashsalt": "tw-envs"},  # publishers refuse Type 3 fonts; the salt fixes the ids
    }
    for name, draw in (("pool", artist.against_pool), ("level", artist.against_level), ("curves", artist.curves)):
        drawing = None
        with mpl.rc_context(style), suppress(_TooTallError):  # type: ignore[arg-type]
            drawn = draw()
            drawing = drawn and Drawing(f"figure-{name}", drawn[1], _files(drawn[0]))
        if drawing:
            yield drawing


def _files(figure: Figure) -> dict[str, bytes]:
    files = {}
    for ending, undated in (("pdf", "CreationDate"), ("svg", "Date")):
        figure.savefig(content := io.BytesIO(), format=ending, metadata={undated: None})
        files[ending] = content.getvalue()
    return files


def _first(agents: Agents) -> Record:
    return next(iter(agents.values()))[0]


def _pool(agents: Agents) -> float:
    return game_arguments(_first(agents)["settings"]).get("games") or np.inf


def _test_sets(run: Record) -> list[str]:
    """The test sets that have the first one's way of play and step limit."""
    kinds = {
        name: (run["evaluations"][name]["play"], scores["max_steps"])
        for name, scores in run["scores"].items()
        if scores["split"] == "test"
    }
    return [name for name, kind in kinds.items() if kind == next(iter(kinds.values()))]


class _Artist:
    def __init__(self, folder: Folder, groups: Groups, lettering: Lettering) -> None:
        self._folder, self._lettering = folder, lettering
        self.tasks: dict[str, Agents] = {}
        for (task, agent), runs in groups.items():
            self.tasks.setdefault(task, {})[agent] = runs
        self._agents = list(dict.fromkeys(agent for _, agent in groups))
        self._published: list[str] = []
        self._families = self._find_families()

    def against_pool(self) -> tuple[Figure, str] | None:
        families = [each for each in self._families if len(each.tasks) > 1 and self._sets_of(each.tasks[0])]
        if not families:
            return None
        pools = sorted({_pool(self.tasks[task]) for family in families for task in family.tasks})
        figure, places = _flow(len(families))
        for axes, family in zip(places, families, strict=True):
            sets = self._sets_of(family.tasks[0])
            self._plot(axes, [(pools.index(_pool(self.tasks[task])), self.tasks[task], sets) for task in family.tasks])
            axes.set_xticks(range(len(pools)), ["∞" if pool == np.inf else f"{pool:,}" for pool in pools])
            self._entitle(axes, family.title, 2)
        _finish(figure, "training games", "test games won")
        tasks = [task for family in families for task in family.tasks]
        names = list(dict.fromkeys(name for task in tasks for name in self._sets_of(task)))
        listed = ", ".join(f'"{name}"' for name in names)
        over = f"the mean over the sets {listed}, each of" if len(names) > 1 else f"taken on the set {listed}, of"
        return figure, f"Test score against the size of the training pool. It is {over} {self._sizes(tasks)}. {_BARS}"

    def against_level(self) -> tuple[Figure, str] | None:
        """Or against whichever one number the test sets of a task differ in."""
        varied = {task: self._varied_argument(task) for task in self.tasks}
        argument = next(filter(None, varied.values()), None)
        if argument is None:
            return None
        figure, places = self._grid([task for task in self.tasks if varied[task] == argument])
        for task, axes in places.items():
            agents, run = self.tasks[task], _first(self.tasks[task])
            values = {name: games_of(run["settings"]["env"], run["evaluations"][name]) for name in _test_sets(run)}
            points: list[Point] = [(each[argument], agents, [name]) for name, each in values.items()]
            self._plot(axes, sorted(points, key=lambda point: point[0]))
            axes.xaxis.set_major_locator(MaxNLocator(3, integer=True, steps=[1, 2, 5, 10]))
        _finish(figure, f"test {argument}", "test games won")
        return figure, f"Test score against {argument}. Each point is taken on {self._sizes(list(places))}. {_BARS}"

    def curves(self) -> tuple[Figure, str] | None:
        (figure, places), framed = self._grid(list(self.tasks)), False
        for task, axes in places.items():
            for label, score in references_of_curves(self._folder, _first(self.tasks[task])).items():
                axes.axhline(score, label=f" {label}", **_REFERENCES[label])
                framed = True
            for agent, runs in self.tasks[task].items():
                steps, scores = on_common_steps(list(map(_mean_curve, runs)))
                style: dict[str, Any] = self._style(agent) | {"marker": "." if len(steps) == 1 else None}
                axes.plot(steps, scores.mean(0), **style)
                axes.fill_between(steps, scores.min(0), scores.max(0), color=style["color"], alpha=0.15, linewidth=0)
            axes.xaxis.set(major_locator=MaxNLocator(2, steps=[1, 2, 5, 10]), major_formatter=EngFormatter(sep=""))
        axes.set_xlim(left=0)
        _finish(figure, "training steps", "validation games won")
        last = [run["curve"][-1] | run["validation"] for run in map(_first, self.tasks.values())]
        return figure, (
            f"Validation score along training, as the mean over a task's validation sets, of {sizes_in_words(last)}. "
            "Lines are the mean over seeds, and bands reach from the worst seed to the best."
            + " The random player and the ceiling played test games of the same kind."
            * framed
        )

    def _find_families(self) -> list[_Family]:
        members: dict[str, list[str]] = {}
        games: dict[str, Record] = {}
        for task, agents in self.tasks.items():
            settings = _first(agents)["settings"]
            game = {"env": settings["env"], **game_arguments(settings), "games": None}
            key = digest({"game": game, "others": [settings[name] for name in ("steps", "episodes", "validation")]})
            while any(_pool(self.tasks[other]) == _pool(agents) for other in members.get(key, ())):
                key += "+"  # it differs from that task in something else
            members.setdefault(key, []).append(task)
            games[key] = game
        families = []
        for key, tasks in members.items():
            tasks.sort(key=lambda task: _pool(self.tasks[task]))
            titles = {re.split(r"\d|unlimited", self._lettering(task))[0].strip(" ,;:-_([") for task in tasks}
            title = titles.pop() if len(titles) == 1 else ""  # as "easy" of "easy, 10 games"
            alike = [each for each in games.values() if each["env"] == games[key]["env"]]
            own = {name: value for name, value in games[key].items() if any(each.get(name) != value for each in alike)}
            families.append(_Family(title or arguments_in_words(own), tasks))
        return families

    def _sets_of(self, task: str) -> list[str]:
        return _test_sets(_first(self.tasks[task]))

    def _sizes(self, tasks: list[str]) -> str:
        return sizes_in_words(
            _first(self.tasks[task])["scores"][name] for task in tasks for name in self._sets_of(task)
        )

    def _varied_argument(self, task: str) -> str | None:
        run = _first(self.tasks[task])
        sets = [games_of(run["settings"]["env"], run["evaluations"][name]) for name in _test_sets(run)]
        varied = {key for one in sets for key in one if key != "games" and one[key] != sets[0].get(key)}
        is_number = all(isinstance(one.get(key), int | float) for one in sets for key in varied)
        return varied.pop() if len(varied) == 1 and is_number else None

    def _grid(self, tasks: list[str]) -> tuple[Figure, dict[str, Axes]]:
        """A row for each family and a column for each pool, if the suite varies the pool."""
        rows = [each for each in self._families if set(each.tasks) & set(tasks)]
        pools = sorted({_pool(self.tasks[task]) for task in tasks})
        if not 1 < len(pools) <= _MOST_COLUMNS or len(tasks) <= 0.6 * len(rows) * len(pools):
            figure, flow = _flow(len(tasks))
            for task, axes in zip(tasks, flow, strict=True):
                self._entitle(axes, task, min(len(tasks), 2))
            return figure, dict(zip(tasks, flow, strict=True))
        cells = {
            task: (row, pools.index(_pool(self.tasks[task])))
            for row, family in enumerate(rows)
            for task in family.tasks
            if task in tasks
        }
        figure, places = _panels(list(cells.values()), 0.85 if len(rows) > 1 else 1.2)
        for (row, column), axes in zip(cells.values(), places, strict=True):
            if row == min(other for other, same in cells.values() if same == column):
                pool = pools[column]
                title = "unlimited games" if pool == np.inf else f"{pool:,} game{'s' * (pool != 1)}"
                axes.set_title(title.replace(" ", "\n") if len(pools) == _MOST_COLUMNS else title)
            if len(rows) > 1 and column == max(other for same, other in cells.values() if same == row):
                axes.yaxis.set_label_position("right")
                axes.set_ylabel(
                    textwrap.fill(self._lettering(rows[row].title), 14, max_lines=3), rotation=-90, va="bottom"
                )
        return figure, dict(zip(cells, places, strict=True))

    def _entitle(self, axes: Axes, title: str, columns: int) -> None:
        axes.set_title(textwrap.fill(self._lettering(title), 50 // columns, max_lines=2, placeholder="…"))

    def _style(self, agent: str) -> dict[str, Any]:
        order = self._agents.index(agent)
        looks = {"color": _COLOURS, "linestyle": _LINES, "marker": _MARKERS}
        style = {key: choices[order % len(choices)] for key, choices in looks.items()}
        # The space keeps a name that begins with an underscore in the legend.
        return style | {"label": f" {self._lettering(agent)}", "linewidth": 1, "markersize": 4 if order == 0 else 2.5}

    def _plot(self, axes: Axes, points: list[Point]) -> None:
        lines: dict[str, list[tuple[float, statistics.Estimate]]] = {}
        beside: dict[str, list[tuple[float, float]]] = {}
        for x, agents, sets in points:
            for agent, runs in agents.items():
                if all(name in run["scores"] for run in runs for name in sets):
                    scores = [fmean(run["scores"][name]["success"] for name in sets) for run in runs]
                    lines.setdefault(agent, []).append((x, statistics.mean(scores)))
                    known = [run["scores"][name].get("sufficient_information") for run in runs for name in sets]
                    if None not in known:
                        axes.plot(x, fmean(known), **_INFORMATION, color=self._style(agent)["color"])
            found = references_for(self._folder, _first(agents))
            for label in _REFERENCES:
                if all(label in found.get(name, {}) for name in sets):
                    beside.setdefault(label, []).append((x, fmean(found[name][label] for name in sets)))
            for name, row in published_for(_first(agents)):
                if [name] == sets and row["success"]:
                    beside.setdefault(f"{row['agent']} ({row['source']})", []).append((x, float(row["success"])))
        for agent, line in lines.items():
            xs, style = [x for x, _ in line], self._style(agent)
            axes.plot(xs, [each.value for _, each in line], **style, zorder=3)
            low, high = np.transpose([each.interval or (each.value, each.value) for _, each in line])
            axes.vlines(xs, low, high, color=style["color"], linewidth=0.6, zorder=3)
        for label, values in beside.items():
            axes.plot(*zip(*values, strict=True), label=f" {label}", **(_REFERENCES.get(label) or self._hollow(label)))

    def _hollow(self, label: str) -> dict[str, Any]:
        if label not in self._published:
            self._published.append(label)
        marker = "osD^vP"[self._published.index(label) % 6]
        return {"linestyle": "", "marker": marker, "markersize": 4, "mfc": "none", "mec": "0.3", "mew": 0.6}


def _mean_curve(run: Record) -> list[tuple[int, float]]:
    by_step: dict[int, list[float]] = {}
    for row in run["curve"]:
        by_step.setdefault(row["steps"], []).append(row["success"])
    return [(steps, fmean(scores)) for steps, scores in by_step.items()]


def _flow(count: int) -> tuple[Figure, list[Axes]]:
    return _panels([divmod(index, 2) for index in range(count)], 1.7 if count == 1 else 1.3)


def _panels(cells: list[tuple[int, int]], row_height: float) -> tuple[Figure, list[Axes]]:
    """Panels that share both axes. Only the outer ones have labels on their ticks."""
    rows, columns = (max(each) + 1 for each in zip(*cells, strict=True))
    if rows * row_height > _MOST_HEIGHT:
        raise _TooTallError
    figure = Figure(figsize=(_WIDTH, rows * row_height), layout="constrained")
    grid, places = figure.add_gridspec(rows, columns), list[Axes]()
    for row, column in cells:
        axes = figure.add_subplot(grid[row, column], sharex=places[0] if places else None)
        axes.set(ylim=(-0.04, 1.04), yticks=(0, 0.5, 1), xmargin=0.08)
        axes.tick_params(labelleft=(row, column - 1) not in cells, labelbottom=(row + 1, column) not in cells)
        places.append(axes)
    return figure, places


def _finish(figure: Figure, x: str, y: str) -> None:
    """The labels of the axes, and one legend above all panels."""
    handles: dict[str, Any] = {}
    for axes in figure.axes:
        for line, label in zip(*axes.get_legend_handles_labels(), strict=True):
            handles.setdefault(label, line)
    labels = sorted(handles, key=lambda label: (handles[label].get_linestyle() == "None", label.strip() in _REFERENCES))
    columns = max(1, min(4, 68 // (max(map(len, labels)) + 5)))
    figure.legend(
        [handles[label] for label in labels],
        [textwrap.fill(label, 52) for label in labels],
        loc="outside upper center",
        ncols=columns,
        frameon=False,
        fontsize=_FONT - 0.5,
        **{"handletextpad": 0.2, "columnspacing": 0.9, "labelspacing": 0.3, "borderpad": 0},
    )
    figure.supxlabel(x, fontsize=_FONT)
    figure.supylabel(y, fontsize=_FONT)
    figure.set_figheight(figure.get_figheight() + 0.4 + 0.13 * np.ceil(len(labels) / columns))

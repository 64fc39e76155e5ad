"""Learning curves: the mean over seeds, in a band from the worst to the best."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from ..evaluation.leaks import leak_floor
from ..runs.settings import Settings
from .canvas import Canvas, Drawing, finish, panels
from .comparison import BESIDE, Comparison
from .families import Agents, Tasks
from .jobs import Record
from .results import validation_metric
from .sets import games_of, sizes_in_words

_PANELS_PER_PAGE, _COLUMNS = 24, 4
_UNBOUNDED = ("sufficient_information", "training_reward")  # the measures that may pass 1


class _Panel(NamedTuple):
    task: str
    sets: list[str]  # the validation sets whose mean is drawn
    measure: str


class Curves:
    """Draws the figure for a paper and the pages of details in one way."""

    def __init__(self, comparison: Comparison, canvas: Canvas, tasks: Tasks) -> None:
        self._comparison, self._canvas, self._tasks = comparison, canvas, tasks
        self._agents: dict[str, Agents] = {}
        for task, agents in tasks.agents.items():
            if trained := {agent: runs for agent, runs in agents.items() if runs[0]["trained_here"]}:
                self._agents[task] = trained

    def figure(self) -> Drawing | None:
        """Games won, with a panel for each task."""
        if not self._agents:
            return None
        figure, places = self._tasks.grid(list(self._agents))
        for task, axes in places.items():
            self._plot(axes, _Panel(task, self._sets_of(task), "success"))
        axes.set_xlim(left=0)
        finish(figure, "training steps", "validation games won")
        sizes = sizes_in_words(self._first_run(task)["validation"] for task in places)
        is_framed = any(line.get_label() == " random" for axes in figure.axes for line in axes.lines)
        return Drawing(
            figure,
            f"Validation score along training, as the mean over a task's validation sets, of {sizes}. "
            "Lines are the mean over seeds, and bands reach from the worst seed to the best."
            + " The random player and the ceiling played test games of the same kind."
            * is_framed,
        )

    def pages(self) -> Iterator[Figure]:
        """A panel for each task, validation set and measure, and one for each task's training reward."""
        found = [panel for task in self._agents for panel in self._panels_of(task)]
        for first in range(0, len(found), _PANELS_PER_PAGE):
            page = found[first : first + _PANELS_PER_PAGE]
            columns = min(len(page), 3 if len(page) in (5, 6, 9) else _COLUMNS)
            cells = [divmod(index, columns) for index in range(len(page))]
            figure, places = panels(cells, 1.6, 2.2 * max(2, columns), shared=False)
            for panel, axes in zip(page, places, strict=True):
                self._plot(axes, panel)
                self._canvas.entitle(axes, panel.task, *(name for name in panel.sets if name != "valid"), width=36)
                label = "validation " * (panel.measure not in _UNBOUNDED) + panel.measure.replace("_", " ")
                axes.set(xlim=(0, None), ylabel=label)
                if panel.measure in _UNBOUNDED:
                    axes.yaxis.set_major_locator(MaxNLocator(3))
                    axes.autoscale(axis="y")
            finish(figure, "training steps", "")
            yield figure

    def _first_run(self, task: str) -> Record:
        return next(iter(self._agents[task].values()))[0]

    def _sets_of(self, task: str) -> list[str]:
        return list(dict.fromkeys(row["set"] for row in self._first_run(task)["curve"]))

    def _panels_of(self, task: str) -> Iterator[_Panel]:
        firsts = [runs[0] for runs in self._agents[task].values()]
        rows = [row for run in firsts for row in run["curve"]]
        measures = [*dict.fromkeys(validation_metric([run]) for run in firsts), *_UNBOUNDED]
        for name in dict.fromkeys(row["set"] for row in rows):
            for measure in measures:
                if any(row["set"] == name and measure in row for row in rows):
                    yield _Panel(task, [name], measure)

    def _plot(self, axes: Axes, panel: _Panel) -> None:
        for label, score in self._beside(panel).items():
            axes.axhline(score, **self._canvas.reference(label))
        usual = _validation_games(self._first_run(panel.task), panel.sets)
        for agent, runs in self._agents[panel.task].items():
            if curves := [curve for run in runs if len(curve := _curve_of(run, panel))]:
                steps = max(curves, key=lambda curve: curve[-1, 0])[:, 0]
                # A seed that ended sooner keeps its last score.
                scores = np.array([np.interp(steps, *curve.T) for curve in curves])
                style: dict[str, Any] = self._canvas.agent(agent) | {"marker": "." if len(steps) == 1 else None}
                if _validation_games(runs[0], panel.sets) != usual:
                    style |= {"label": f"{style['label']} (other games)", "gid": f"{style['gid']}-other", "alpha": 0.6}
                axes.plot(steps, scores.mean(0), **style)
                axes.fill_between(steps, scores.min(0), scores.max(0), color=style["color"], alpha=0.15, linewidth=0)
        axes.xaxis.set(major_locator=MaxNLocator(2, steps=[1, 2, 5, 10]), major_formatter=EngFormatter(sep=""))

    def _beside(self, panel: _Panel) -> dict[str, float]:
        """Random play and the ceiling are known on test sets only, so each set needs one with its arguments."""
        run, found = self._first_run(panel.task), []
        env_id = run["settings"]["env"]
        for games in _validation_games(run, panel.sets):
            wanted = games | {"split": "train" if games.get("split") == "train" else "test", "games": None}
            alike = (
                name for name, each in run["evaluations"].items() if games_of(env_id, each) | {"games": None} == wanted
            )
            name = next(alike, None)
            found.append({} if name is None else self._comparison.beside_run(run, name, panel.measure))
            if panel.measure in ("success", "accuracy") and (reading := leak_floor(env_id, games)) is not None:
                found[-1]["leak meter"] = reading
        return {label: fmean(each[label] for each in found) for label in BESIDE if all(label in each for each in found)}


def _validation_games(run: Record, names: list[str]) -> list[Record]:
    sets = Settings(**run["settings"]).validation_sets()
    return [games_of(run["settings"]["env"], sets[name]) | {"games": None} if name in sets else {} for name in names]


def _curve_of(run: Record, panel: _Panel) -> Any:
    """A row of steps and score for each validation."""
    by_step = defaultdict(list)
    for row in run["curve"]:
        if row["set"] in panel.sets and panel.measure in row:
            by_step[row["steps"]].append(row[panel.measure])
    return np.array([(steps, fmean(scores)) for steps, scores in by_step.items()])

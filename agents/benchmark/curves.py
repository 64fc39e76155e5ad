"""Learning curves: the mean over seeds, in a band from the worst to the best."""

import io
import math
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator
from numpy.typing import NDArray

from ..evaluation.scoring import main_metric
from .lettering import Lettering
from .sets import Groups

Curve = list[tuple[int, float]]
Panels = dict[tuple[str, str, str], dict[str, list[Curve]]]  # by task, set and measure, then by agent

_PANELS_PER_PAGE = 24
_WIDTH, _HEIGHT, _LEGEND_ROW = 3.6, 2.9, 0.3  # in inches


def lettering_for(groups: Groups) -> Lettering:
    sets = (row["set"] for runs in groups.values() for row in runs[0]["curve"])
    return Lettering([*(name for pair in groups for name in pair), *sets])


def draw_curves(groups: Groups) -> bytes:
    """The first of `curve_pages`."""
    return next(curve_pages(groups, lettering_for(groups)))


def curve_pages(groups: Groups, lettering: Lettering) -> Iterator[bytes]:
    """PNGs with a panel for each task and validation set, and one for each task's training reward."""
    panels, agents = list(_panels(groups).items()), list(dict.fromkeys(agent for _, agent in groups))
    for first in range(0, len(panels), _PANELS_PER_PAGE):
        with mpl.rc_context({"font.family": lettering.families, "text.parse_math": False}):
            page = _draw_page(dict(panels[first : first + _PANELS_PER_PAGE]), agents, lettering)
        yield page


def on_common_steps(curves: list[Curve]) -> tuple[list[int], NDArray[np.float64]]:
    """The longest curve's steps, and a row of scores for each seed. One that ended sooner keeps its last score."""
    steps = [step for step, _ in max(curves, key=lambda curve: curve[-1])]
    return steps, np.array([np.interp(steps, curve[:, 0], curve[:, 1]) for curve in map(np.array, curves)])


def _draw_page(panels: Panels, agents: list[str], lettering: Lettering) -> bytes:
    columns = min(len(panels), 3 if len(panels) in (5, 6, 9) else 4)
    rows, shown = math.ceil(len(panels) / columns), {agent for by_agent in panels.values() for agent in by_agent}
    # Fixed margins: Matplotlib's layout engines take time that grows faster than the number of panels.
    foot = 0.7 + _LEGEND_ROW * math.ceil(len(shown) / columns)
    width, height = max(6, _WIDTH * columns), _HEIGHT * rows + foot - 0.5
    figure, lines = Figure(figsize=(width, height)), {}
    margins: dict[str, Any] = {"left": 0.8 / width, "right": 1 - 0.2 / width, "top": 1 - 0.5 / height}
    grid = figure.add_gridspec(rows, columns, bottom=foot / height, wspace=0.3, hspace=0.55, **margins)
    for index, ((task, name, measure), by_agent) in enumerate(panels.items()):
        axes = figure.add_subplot(grid[index], xlabel="steps", ylabel=measure)
        title = lettering(task) + ("" if name == "valid" else f": {lettering(name)}")
        axes.set_title(textwrap.fill(title, 38, max_lines=2, placeholder="…"), fontsize=10, y=1)
        axes.xaxis.set(major_locator=MaxNLocator(4), major_formatter=EngFormatter(sep=""))
        axes.grid(alpha=0.3)
        for agent, curves in by_agent.items():
            (steps, scores), order = on_common_steps(curves), agents.index(agent)
            style: dict[str, Any] = {"color": f"C{order}", "linestyle": ("-", "--", ":")[order // 10 % 3]}
            (lines[agent],) = axes.plot(steps, scores.mean(0), marker=".", **style)
            axes.fill_between(steps, scores.min(0), scores.max(0), color=f"C{order}", alpha=0.15, linewidth=0)
        axes.set_xlim(left=0)
        if measure != "training reward":
            axes.set_ylim(-0.03, 1.03)
    # The space keeps a name that begins with an underscore in the legend.
    figure.legend(lines.values(), [f" {lettering(agent)}" for agent in lines], loc="lower center", ncols=columns)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=90)
    return picture.getvalue()


def _panels(groups: Groups) -> Panels:
    panels: Panels = {}
    for (task, agent), runs in groups.items():
        for run in runs:
            curves: defaultdict[tuple[str, str, str], Curve] = defaultdict(list)
            for row in run["curve"]:
                metric = main_metric(row)
                measures = {f"validation {metric.replace('_', ' ')}": metric}
                measures |= {each.replace("_", " "): each for each in ("sufficient_information", "training_reward")}
                for measure, key in measures.items():
                    if key in row:
                        curves[task, row["set"], measure].append((row["steps"], row[key]))
            for panel, curve in curves.items():
                panels.setdefault(panel, {}).setdefault(agent, []).append(curve)
    return panels

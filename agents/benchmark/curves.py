"""Learning curves: the mean over seeds, in a band from the worst to the best."""

import io
import math
from collections import defaultdict

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from .tables import Groups

Curve = list[tuple[int, float]]


def draw_curves(groups: Groups) -> bytes:
    """A PNG with a panel for each task and validation set, and one for each task's training reward."""
    panels = _panels(groups)
    agents = list(dict.fromkeys(agent for _, agent in groups))
    columns = min(len(panels), 3 if len(panels) in (5, 6, 9) else 4)
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(max(6, 3.6 * columns), 2.8 * rows + 1), layout="constrained")
    grid, lines = figure.add_gridspec(rows, columns, wspace=0.06), {}
    for index, ((title, measure), by_agent) in enumerate(panels.items()):
        axes = figure.add_subplot(grid[index], xlabel="steps", ylabel=measure)
        axes.set_title(title, parse_math=False, fontsize=10)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
        for agent, curves in by_agent.items():
            steps, order = [step for step, _ in max(curves, key=lambda curve: curve[-1])], agents.index(agent)
            scores = np.array([np.interp(steps, curve[:, 0], curve[:, 1]) for curve in map(np.array, curves)])
            style = {"color": f"C{order}", "linestyle": ("-", "--", ":")[order // 10 % 3], "marker": "."}
            (lines[agent],) = axes.plot(steps, scores.mean(0), **style)  # type: ignore[arg-type]
            axes.fill_between(steps, scores.min(0), scores.max(0), color=f"C{order}", alpha=0.15, linewidth=0)
        axes.set_xlim(left=0)
        if measure.startswith("validation"):
            axes.set_ylim(-0.03, 1.03)
    # The space keeps a name that begins with an underscore in the legend.
    legend = figure.legend(lines.values(), [f" {agent}" for agent in lines], loc="outside lower center", ncols=columns)
    for text in legend.get_texts():
        text.set_parse_math(False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=90)
    return picture.getvalue()


def _panels(groups: Groups) -> dict[tuple[str, str], dict[str, list[Curve]]]:
    """By title and measure, then by agent: a curve for each seed."""
    panels: defaultdict[tuple[str, str], defaultdict[str, list[Curve]]] = defaultdict(lambda: defaultdict(list))
    for (task, agent), runs in groups.items():
        for run in runs:
            curves: defaultdict[tuple[str, str], Curve] = defaultdict(list)
            for row in run["curve"]:
                metric = "accuracy" if "accuracy" in row else "success"
                title = task if row["set"] == "valid" else f"{task}: {row['set']}"
                curves[title, f"validation {metric}"].append((row["steps"], row[metric]))
                if "training_reward" in row:
                    curves[task, "training reward"].append((row["steps"], row["training_reward"]))
            for panel, curve in curves.items():
                panels[panel][agent].append(curve)
    return dict(panels)

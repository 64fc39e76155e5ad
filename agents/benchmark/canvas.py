"""What all of a report's pictures share: their style, their panels and legend, and their files."""

import io
import textwrap
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from .lettering import Lettering

COLUMN = 3.3  # in inches
_FONT, _MOST_HEIGHT = 7, 8.0  # the height is what a page leaves for the panels
_STYLE = {
    **{"font.size": _FONT, "axes.titlesize": _FONT, "text.parse_math": False},
    **{"axes.spines.top": False, "axes.spines.right": False, "axes.linewidth": 0.6, "axes.titlepad": 3},
    **{f"{axis}tick.major.{key}": size for axis in "xy" for key, size in (("size", 2), ("pad", 1.5))},
    **{"pdf.fonttype": 42, "svg.hashsalt": "tw-envs"},  # publishers refuse Type 3 fonts; the salt fixes the ids
}
# Okabe and Ito's colours, in an order in which neighbours also differ in grey.
_COLOURS = ("#000000", "#e69f00", "#0072b2", "#cc79a7", "#009e73", "#d55e00", "#56b4e9")
_LINES, _MARKERS = ("-", (0, (4, 1.5)), (0, (4, 1, 1, 1)), (0, (1, 1))), "os^Dv"
_REFERENCES: dict[str, dict[str, Any]] = {
    "ceiling": {"color": "0.8", "linewidth": 2.5, "zorder": 1},
    "random": {"color": "0.5", "linewidth": 0.9, "linestyle": (0, (1, 1.5)), "zorder": 1.5},
    "leak meter": {"color": "#b2182b", "linewidth": 0.9, "linestyle": (0, (6, 1, 1, 1, 1, 1)), "zorder": 1.5},
}
_SAVING: dict[str, dict[str, Any]] = {
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": {"Date": None}},
    "png": {"dpi": 150},
}


class Drawing(NamedTuple):
    figure: Figure
    caption: str


class TooTallError(Exception):
    """The figure would not fit on a page."""


class Canvas:
    """Gives each agent one look in all pictures. A line's `gid` tells the legend whose it is, whatever its label."""

    def __init__(self, agents: Iterable[str], names: Iterable[str]) -> None:
        self._agents = list(dict.fromkeys(agents))
        self._published: list[str] = []
        self.lettering = Lettering([*self._agents, *names])

    def in_our_style(self) -> AbstractContextManager[None]:
        """None of the user's settings hold in it: `text.usetex`, for one, would send users' names to TeX."""
        return matplotlib.style.context(["default", _STYLE | {"font.family": self.lettering.families}])

    def agent(self, name: str) -> dict[str, Any]:
        order = self._agents.index(name)
        looks = {"color": _COLOURS, "linestyle": _LINES, "marker": _MARKERS}
        style = {key: choices[order % len(choices)] for key, choices in looks.items()}
        # The space keeps a name that begins with an underscore in the legend.
        style |= {"label": f" {self.lettering(name)}", "gid": f"agent-{order}"}
        return style | {"linewidth": 1, "markersize": 4 if order == 0 else 2.5}

    def reference(self, name: str) -> dict[str, Any]:
        """The random player, the ceiling, the leak meter, or else a published figure."""
        if name in _REFERENCES:
            return {"label": f" {name}", "gid": f"reference-{name[:4]}", **_REFERENCES[name]}
        if name not in self._published:
            self._published.append(name)
        order = self._published.index(name)
        style = {"linestyle": "", "marker": "osD^vP"[order % 6], "markersize": 4, "mfc": "none", "mec": "0.3"}
        return style | {"label": f" {name}", "gid": f"published-{order}", "mew": 0.6}

    def entitle(self, axes: Axes, *names: str, width: int = 25) -> None:
        title = ": ".join(map(self.lettering, names))
        axes.set_title(textwrap.fill(title, width, max_lines=2, placeholder="…"))

    def files(self, figure: Figure, *endings: str) -> dict[str, bytes]:
        # Matplotlib embeds any font as TrueType, and viewers show nothing of one that is not, such as Noto Sans CJK.
        for text in figure.findobj(Text):
            if self.lettering.needs_another_font(text.get_text()):
                text.set_path_effects([patheffects.Normal()])  # it is then drawn as outlines
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine(None)  # or each file would lay it out again, and draw it twice
        files = {}
        for ending in endings:
            figure.savefig(content := io.BytesIO(), format=ending, **_SAVING[ending])
            files[ending] = content.getvalue()
        return files


def flow(count: int) -> tuple[Figure, list[Axes]]:
    """So many panels, two abreast in a column."""
    return panels([divmod(index, 2) for index in range(count)], 1.7 if count == 1 else 1.3)


def panels(
    cells: list[tuple[int, int]], row_height: float, width: float = COLUMN, shared: bool = True
) -> tuple[Figure, list[Axes]]:
    """Panels for scores from 0 to 1. If they have `shared` axes, only the outer ones have labels on their ticks."""
    rows, columns = (max(each) + 1 for each in zip(*cells, strict=True))
    if shared and rows * row_height > _MOST_HEIGHT:
        raise TooTallError
    figure = Figure(figsize=(width, rows * row_height), layout="constrained")
    grid, places = figure.add_gridspec(rows, columns), list[Axes]()
    for row, column in cells:
        axes = figure.add_subplot(grid[row, column], sharex=places[0] if places and shared else None)
        axes.set(ylim=(-0.04, 1.04), yticks=(0, 0.5, 1), xmargin=0.08)
        if shared:
            axes.tick_params(labelleft=(row, column - 1) not in cells, labelbottom=(row + 1, column) not in cells)
        places.append(axes)
    return figure, places


def finish(figure: Figure, x: str, y: str) -> None:
    """The labels of the axes, and one legend above all panels."""
    found = {line.get_gid(): line for axes in figure.axes for line in axes.lines if line.get_gid()}
    lines = sorted(
        found.values(), key=lambda line: (line.get_linestyle() == "None", "agent" not in str(line.get_gid()))
    )
    labels = [str(line.get_label()) for line in lines]
    columns = max(1, min(4, round(68 * figure.get_figwidth() / COLUMN) // (max(map(len, labels)) + 5)))
    figure.legend(
        lines,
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

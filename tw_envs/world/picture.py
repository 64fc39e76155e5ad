"""Draws the map, the player's trail and the current text."""

import textwrap
from functools import cache
from itertools import count, pairwise

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from .description import NO_EXIT, OFFSETS, World

WIDTH, HEIGHT, MARGIN = 832, 400, 28
_PAPER, _INK, _FAINT, _SEEN, _TRAIL, _DOOR = "#faf8f2", "#222222", "#c9c5b9", "#9ec5e8", "#d9480f", "#7a5230"


def draw(world: World | None, trail: list[int], text: str) -> NDArray[np.uint8]:
    image = Image.new("RGB", (WIDTH, HEIGHT), _PAPER)
    canvas = ImageDraw.Draw(image)
    if world is not None:
        _draw_map(canvas, world, trail)
    _draw_text(canvas, text)
    return np.array(image)


def _lay_out(world: World) -> dict[int, tuple[int, int]]:
    """A cell for each room. Maps need not fit a grid, so a corridor stretches past cells that are taken."""
    cells, taken, frontier = {0: (0, 0)}, {(0, 0)}, [0]
    for room in frontier:
        x, y = cells[room]
        for (dx, dy), other in zip(OFFSETS, world.exits[room], strict=True):
            if other != NO_EXIT and other not in cells:
                ahead = ((x + dx * length, y + dy * length) for length in count(1))
                cells[other] = next(cell for cell in ahead if cell not in taken)
                taken.add(cells[other])
                frontier.append(other)
    return cells


def _draw_map(canvas: ImageDraw.ImageDraw, world: World, trail: list[int]) -> None:
    cells = _lay_out(world)
    corners = np.array(list(cells.values()))
    low, high = corners.min(0), corners.max(0)
    scale = min(72, (HEIGHT - 2 * MARGIN) / ((high - low).max() + 0.5))
    at = {room: HEIGHT / 2 + (np.array(cell) - (low + high) / 2) * scale for room, cell in cells.items()}

    def box(centre: NDArray[np.float64], radius: float) -> list[float]:
        return [*(centre - radius), *(centre + radius)]

    for room, exits in enumerate(world.exits):
        for other in exits:
            if other > room:
                canvas.line([*at[room], *at[other]], _FAINT, 2)
    for room, other in pairwise(trail):
        canvas.line([*at[room], *at[other]], _TRAIL, 3)
    for room, direction in world.doors:
        canvas.rectangle(box((at[room] + at[world.exits[room][direction]]) / 2, scale / 14), _DOOR)
    visited = set(trail)
    for room in cells:
        canvas.rectangle(box(at[room], scale / 4), _SEEN if room in visited else _PAPER, _INK)
    canvas.ellipse(box(at[trail[-1]], max(2, scale / 7)), _TRAIL)


def _draw_text(canvas: ImageDraw.ImageDraw, text: str) -> None:
    for size in (15, 13, 11, 9, 7):
        wrapped = "\n\n".join(textwrap.fill(part, 800 // size) for part in text.splitlines())
        if canvas.multiline_textbbox((0, 0), wrapped, _font(size))[3] <= HEIGHT - MARGIN:
            break
    canvas.multiline_text((HEIGHT + 10, MARGIN / 2), wrapped, _INK, _font(size))


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)

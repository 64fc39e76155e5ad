"""QAit's rooms, connections and doors."""

import math
from functools import cache
from typing import NamedTuple

from ..common.dice import Dice
from ..world.description import DIRECTIONS, OFFSETS, Thing
from .catalogue import BY_KIND, ROOMS

Link = tuple[int, int, int, Thing | None]  # a room, a direction, the room that lies there, and a door


class Layout(NamedTuple):
    names: tuple[str, ...]
    links: list[Link]


_FIXED_ROOMS = ("livingroom", "pantry", "driveway", "shed", "corridor", "bedroom")
_FIXED_WAY = (
    ("south", "aluminium door"),
    ("west", None),
    ("north", "fiberglass door"),
    ("west", "plastic gate"),
    ("south", None),
)
_DOORS: dict[str | None, Thing] = {door.name: door for door in BY_KIND["door"]}
_FIXED_LINKS = [
    (room, DIRECTIONS.index(direction), room + 1, _DOORS.get(door)) for room, (direction, door) in enumerate(_FIXED_WAY)
]


def fixed_map(dice: Dice) -> Layout:
    return Layout(_FIXED_ROOMS, _FIXED_LINKS)


def random_map(dice: Dice) -> Layout:
    """A random walk on a small grid. Every edge that it crosses becomes a connection, so loops occur."""
    size = dice.between(2, len(ROOMS))
    side = math.ceil(math.sqrt(size + 1))
    cell = dice.between(0, side - 2) + side * dice.between(0, side - 2)
    steps, random = _steps_on_grid(side), dice.random
    room_at = {cell: 0}
    crossed: dict[int, tuple[int, int, int]] = {}
    while len(room_at) < size:
        if step := steps[cell][math.floor(random() * 4)]:
            direction, edge, next_cell = step
            if edge not in crossed:
                crossed[edge] = room_at[cell], direction, room_at.setdefault(next_cell, len(room_at))
            cell = next_cell
    names, doors, doorless = list(ROOMS), list(BY_KIND["door"]), list(crossed.values())
    links: list[Link] = [(*dice.pop(doorless), dice.pop(doors)) for _ in range((len(crossed) + 1) // 2)]
    links += [(*way, None) for way in doorless]
    return Layout(tuple([dice.pop(names) for _ in range(size)]), links)


@cache
def _steps_on_grid(side: int) -> list[list[tuple[int, int, int] | None]]:
    """For each cell and direction that stays on the grid: the direction, a number for the edge, and the next cell."""

    def step(cell: int, direction: int) -> tuple[int, int, int] | None:
        x, y = cell % side + OFFSETS[direction][0], cell // side + OFFSETS[direction][1]
        other = x + side * y
        return (direction, 1 << cell | 1 << other, other) if 0 <= x < side and 0 <= y < side else None

    return [[step(cell, direction) for direction in range(4)] for cell in range(side * side)]


MAPS = {"fixed": fixed_map, "random": random_map}

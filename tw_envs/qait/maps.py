"""QAit's rooms, connections and doors."""

import math
from typing import NamedTuple

from ..common.dice import Dice
from ..world.description import DIRECTIONS, OFFSETS, Thing, opposite
from .catalogue import BY_KIND, ROOMS


class Link(NamedTuple):
    room: int
    direction: int
    other: int
    door: Thing | None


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


def fixed_map(dice: Dice) -> Layout:
    doors: dict[str | None, Thing] = {door.name: door for door in BY_KIND["door"]}
    links = [
        Link(room, DIRECTIONS.index(direction), room + 1, doors.get(door))
        for room, (direction, door) in enumerate(_FIXED_WAY)
    ]
    return Layout(_FIXED_ROOMS, links)


def random_map(dice: Dice) -> Layout:
    """A random walk on a small grid. Every edge that it crosses becomes a connection, so loops occur."""
    size = dice.between(2, len(ROOMS))
    side = math.ceil(math.sqrt(size + 1))
    x, y = dice.between(0, side - 2), dice.between(0, side - 2)
    room_at = {(x, y): 0}
    crossed: dict[tuple[int, int], int] = {}
    while len(room_at) < size:
        direction = dice.between(0, 3)
        dx, dy = OFFSETS[direction]
        if 0 <= x + dx < side and 0 <= y + dy < side:
            room = room_at[x, y]
            x, y = x + dx, y + dy
            other = room_at.setdefault((x, y), len(room_at))
            if (other, opposite(direction)) not in crossed:
                crossed[room, direction] = other
    names, doors = list(ROOMS), list(BY_KIND["door"])
    doorless = [Link(room, direction, other, None) for (room, direction), other in crossed.items()]
    with_door = [dice.pop(doorless)._replace(door=dice.pop(doors)) for _ in range((len(crossed) + 1) // 2)]
    return Layout(tuple(dice.pop(names) for _ in range(size)), with_door + doorless)


MAPS = {"fixed": fixed_map, "random": random_map}

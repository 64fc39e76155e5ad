"""Shortest ways through a world's rooms."""

from collections import deque
from typing import NamedTuple
from weakref import WeakKeyDictionary

from .description import NO_EXIT, World, opposite


def directions_to(world: World, goal: int) -> dict[int, int]:
    """For each other room of `world`, the direction of a shortest way to the room `goal`. Nearer rooms come first."""
    directions: dict[int, int] = {}
    frontier = deque([goal])
    while frontier:
        for direction, room in enumerate(world.exits[frontier.popleft()]):
            if room not in (NO_EXIT, goal) and room not in directions:
                directions[room] = opposite(direction)
                frontier.append(room)
    return directions


def distances_from(world: World, origin: int) -> dict[int, int]:
    """The number of moves to each room."""
    distances = {origin: 0}
    for room, direction in directions_to(world, origin).items():
        distances[room] = distances[world.exits[room][direction]] + 1
    return distances


class Routes(NamedTuple):
    """For each room, the direction of a shortest way to one goal (which has none itself), and its number of moves."""

    directions: dict[int, int]
    distances: dict[int, int]


_routes: WeakKeyDictionary[World, dict[int, Routes]] = WeakKeyDictionary()


def routes_to(world: World, goal: int) -> Routes:
    """The shortest ways to a room, whatever doors are shut. They are kept, so an oracle may ask at each step.

    :param world: Any world.
    :param goal: The number of the room.
    """
    known = _routes.setdefault(world, {})
    if goal not in known:
        known[goal] = Routes(directions_to(world, goal), distances_from(world, goal))
    return known[goal]

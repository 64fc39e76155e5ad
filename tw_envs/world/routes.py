"""Shortest ways through a world's rooms."""

from collections import deque

from .description import NO_EXIT, World, opposite


def directions_to(world: World, goal: int) -> dict[int, int]:
    """For each other room, the direction of a shortest way to `goal`. Nearer rooms come first."""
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

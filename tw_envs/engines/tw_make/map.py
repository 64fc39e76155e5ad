"""A game's rooms in the form that pictures are drawn from."""

from ...world.description import DIRECTIONS, NO_EXIT, World
from .game import Game


def map_of(game: Game | None, trail: list[str]) -> tuple[World, list[int]]:
    """An empty world with the same rooms and doors, and the trail through it. An unknown game gets one room."""
    if game is None:
        return World("", ((NO_EXIT,) * len(DIRECTIONS),), 0, (), ()), [0]
    rooms = [game.first_room]
    for room in rooms:
        rooms += {other: None for other, _ in game.rooms[room].exits.values() if other not in rooms}
    ways = [[game.rooms[room].exits.get(direction) for direction in DIRECTIONS] for room in rooms]
    exits = tuple(tuple(rooms.index(way.room) if way else NO_EXIT for way in each) for each in ways)
    doors = {(room, side): 0 for room, each in enumerate(ways) for side, way in enumerate(each) if way and way.door}
    return World("", exits, 0, (), (), doors), [rooms.index(room) for room in trail]

"""Coin Collector's worlds: a chain of rooms, with dead ends hung on it."""

from itertools import count
from zlib import crc32

from ..common.dice import Dice
from ..world.description import NO_EXIT, Passage, RoomWording, Thing, World, floor_of, opposite
from .wording import describe_room

DEAD_ENDS = {"easy": 0, "medium": 1, "hard": 2}  # for each room of the chain
COIN = 0
_THINGS = (Thing("coin", "object", frozenset({"portable"})),)

# Short games are few enough to recur by chance, so the first room's text decides which split may use it.
_SPLIT_BY_DIGIT = ("train",) * 8 + ("valid", "test")


class CoinWorld(World):
    def word_room(self, room: int) -> RoomWording:
        return RoomWording("", (Passage(None, describe_room(Dice(f"{self.seed}/{room}"), self.exits[room])),))


def generate(mode: str, level: int, split: str, game: int) -> World:
    seed = f"coin/{mode}/{level}/{split}/{game}"
    exits = _draw_map(Dice(seed), level, DEAD_ENDS[mode])
    worlds = (CoinWorld(f"{seed}/{draft}", exits, 0, _THINGS, (floor_of(level - 1),)) for draft in count())
    return next(world for world in worlds if _split_of(world) == split)


def _split_of(world: World) -> str:
    return _SPLIT_BY_DIGIT[crc32(world.wording(0).passages[0].text.encode()) % 10]


def _draw_map(dice: Dice, level: int, dead_ends: int) -> tuple[tuple[int, ...], ...]:
    rooms = level * (1 + dead_ends)
    exits = [[NO_EXIT] * 4 for _ in range(rooms)]
    free = [[0, 1, 2, 3] for _ in range(level)]
    for room in range(1, rooms):
        parent = room - 1 if room < level else room % level
        direction = dice.pop(free[parent])
        exits[parent][direction], exits[room][opposite(direction)] = room, parent
        if room < level:
            free[room].remove(opposite(direction))
    return tuple(map(tuple, exits))

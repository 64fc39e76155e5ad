"""The immutable description of a game: rooms, things and their wording."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Self

from ..common.checks import UsageError
from ..text.vocabulary import Packed

DIRECTIONS = ("north", "south", "east", "west")
OFFSETS = ((0, -1), (0, 1), (1, 0), (-1, 0))  # for each direction, on a grid whose y runs south
NO_EXIT = -1

# A thing's place is the index of its holder, the floor of a room, or one of these.
INVENTORY, GONE, DOORWAY = -1, -2, -3


def floor_of(room: int) -> int:
    """The place of a thing that lies in the room with the number `room`."""
    return -4 - room


def room_with(floor: int) -> int:
    return -4 - floor


def opposite(direction: int) -> int:
    """The way back from a `direction`, both as indices of `DIRECTIONS`."""
    return direction ^ 1


CONTAINERS = frozenset({"container", "oven"})
SUPPORTERS = frozenset({"supporter", "stove"})
HOLDERS = CONTAINERS | SUPPORTERS


class Thing(NamedTuple):
    """Something in a world.

    :param name: In lower case, of one or two words.
    :param kind: container, oven, supporter, stove, barbecue, door, key, object, food or fixture.
    :param attributes: Any of portable, holder, openable, edible, drinkable, cuttable, cookable, sharp and heat_source.
    :param article: What stands in place of "a" or "an".
    """

    name: str
    kind: str
    attributes: frozenset[str]
    article: str = ""

    @property
    def noun(self) -> str:
        return self.name.rpartition(" ")[2]

    @property
    def needs_cooking(self) -> bool:
        return "cookable" in self.attributes and "edible" not in self.attributes


class Passage(NamedTuple):
    """Part of a room's description, in the forms that the state of `thing` chooses between. Each is packed.

    :param thing: The index of a thing, or None for a text that never changes.
    :param text: With no thing, the only form; otherwise the form for when it is open and has nothing in or on it.
    :param closed: For when it is closed.
    :param filled: For when it holds something, with `tw_envs.CONTENTS` where the list goes.
    :param locked: For when it is locked.
    """

    thing: int | None
    text: Packed
    closed: Packed = ""
    filled: Packed = ""
    locked: Packed = ""


class RoomWording(NamedTuple):
    """How a room reads. The engine adds what lies on the floor.

    :param title: Packed, and possibly empty.
    :param passages: The description, in order.
    """

    title: Packed
    passages: tuple[Passage, ...]


@dataclass(frozen=True, eq=False)
class World:
    """A game at its start. A subclass supplies `word_room`, which is called only when a room is first seen.

    :param seed: A text from which all wording follows.
    :param exits: For each room and each of `DIRECTIONS`, a room or `NO_EXIT`.
    :param start: The player's room.
    :param things: All that is in the world, doors included.
    :param places: For each thing: `floor_of(room)`, its holder's index, `INVENTORY`, or `DOORWAY` for a door. Things in
        one place are listed in this order.
    :param doors: For each `(room, direction)` with a door, from both sides, the door's index.
    :param closed: The things that start closed.
    :param keys: For each container that starts locked, its key.
    :param veiled: Things that are listed on the floor and examined as plain objects, whatever their kind.
    """

    seed: str
    exits: tuple[tuple[int, ...], ...]
    start: int
    things: tuple[Thing, ...]
    places: tuple[int, ...]
    doors: Mapping[tuple[int, int], int] = field(default_factory=dict)
    closed: frozenset[int] = frozenset()
    keys: Mapping[int, int] = field(default_factory=dict)
    veiled: frozenset[int] = field(default=frozenset(), kw_only=True)
    one_noun_verbs: ClassVar[bool] = False  # whether it has verbs such as `cook`, which choose their own tools
    contents: dict[int, list[int]] = field(init=False, repr=False)  # what starts in each place that has anything
    _wordings: dict[int, RoomWording] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if len(self.things) != len(self.places):
            raise UsageError(f"{len(self.things)} things need as many places, not {len(self.places)}.")
        if not 0 <= self.start < len(self.exits):
            raise UsageError(f"The start, room {self.start}, is not among the {len(self.exits)} rooms.")
        contents: dict[int, list[int]] = {}
        for thing, place in enumerate(self.places):
            if place in contents:
                contents[place].append(thing)
            else:
                contents[place] = [thing]
        object.__setattr__(self, "contents", contents)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def wording(self, room: int) -> RoomWording:
        wording = self._wordings.get(room)
        if wording is None:
            wording = self._wordings[room] = self.word_room(room)
        return wording

    def word_room(self, room: int) -> RoomWording:
        """How the room with the number `room` reads. It must be the same on every call."""
        raise NotImplementedError

    def word_thing(self, thing: int) -> Packed:
        """The sentence with which examining the thing with the index `thing` begins."""
        return ""

"""The immutable description of a game: rooms, things and their wording."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from ..text.vocabulary import Packed

DIRECTIONS = ("north", "south", "east", "west")
OFFSETS = ((0, -1), (0, 1), (1, 0), (-1, 0))  # for each direction, on a grid whose y runs south
NO_EXIT = -1

# A thing's place is the index of its holder, the floor of a room, or one of these.
INVENTORY, GONE, DOORWAY = -1, -2, -3


def floor_of(room: int) -> int:
    return -4 - room


def room_with(floor: int) -> int:
    return -4 - floor


def opposite(direction: int) -> int:
    return direction ^ 1


CONTAINERS = frozenset({"container", "oven"})
SUPPORTERS = frozenset({"supporter", "stove"})
HOLDERS = CONTAINERS | SUPPORTERS


class Thing(NamedTuple):
    name: str  # lower case, one or two words
    kind: str  # container, oven, supporter, stove, barbecue, door, key, object or food
    attributes: frozenset[str]
    article: str = ""  # in place of "a" or "an"

    @property
    def noun(self) -> str:
        return self.name.rpartition(" ")[2]

    @property
    def needs_cooking(self) -> bool:
        return "cookable" in self.attributes and "edible" not in self.attributes


class Passage(NamedTuple):
    """Part of a room's description, in the forms that the state of `thing` chooses between."""

    thing: int | None
    text: Packed  # with no thing, the only form; otherwise when it is open and has nothing in or on it
    closed: Packed = ""
    filled: Packed = ""  # with the CONTENTS placeholder
    locked: Packed = ""


class RoomWording(NamedTuple):
    title: Packed
    passages: tuple[Passage, ...]


@dataclass(frozen=True, eq=False)
class World:
    """A game at its start. Subclasses supply the wording, which is drawn only when it is needed."""

    seed: str  # all wording follows from it
    exits: tuple[tuple[int, ...], ...]  # for each room and direction: a room, or NO_EXIT
    start: int
    things: tuple[Thing, ...]
    places: tuple[int, ...]  # for each thing; things in one place are listed in this order
    doors: Mapping[tuple[int, int], int] = field(default_factory=dict)  # (room, direction): thing
    closed: frozenset[int] = frozenset()
    keys: Mapping[int, int] = field(default_factory=dict)  # each container that starts locked: its key
    one_noun_verbs: ClassVar[bool] = False  # whether it has QAit's verbs, which choose their own tools
    _wordings: dict[int, RoomWording] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if len(self.things) != len(self.places):
            raise ValueError(f"{len(self.things)} things need as many places, not {len(self.places)}.")
        if not 0 <= self.start < len(self.exits):
            raise ValueError(f"The start, room {self.start}, is not among the {len(self.exits)} rooms.")

    def wording(self, room: int) -> RoomWording:
        wording = self._wordings.get(room)
        if wording is None:
            wording = self._wordings[room] = self.word_room(room)
        return wording

    def word_room(self, room: int) -> RoomWording:
        raise NotImplementedError

    def word_thing(self, thing: int) -> Packed:
        """The sentence with which examining the thing begins."""
        return ""

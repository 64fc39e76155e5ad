"""What play changes in a world. Both engines keep it up to date."""

from dataclasses import dataclass
from typing import Self

from .description import DOORWAY, GONE, INVENTORY, World, floor_of, room_with

CUTS = ("sliced", "chopped", "diced")
COOKINGS = ("fried", "roasted", "grilled", "burned")


@dataclass(slots=True)
class State:
    room: int
    places: list[int]
    closed: set[int]
    locked: set[int]  # these are closed too
    cut: dict[int, str]  # thing: one of CUTS
    cooked: dict[int, str]  # thing: one of COOKINGS

    @classmethod
    def at_start(cls, world: World) -> Self:
        return cls(world.start, list(world.places), set(world.closed), set(world.keys), {}, {})

    def copy(self) -> "State":
        return State(self.room, [*self.places], {*self.closed}, {*self.locked}, {**self.cut}, {**self.cooked})

    def holds(self, thing: int) -> bool:
        return self.places[thing] == INVENTORY

    def is_shut_in(self, thing: int) -> bool:
        return self.places[thing] in self.closed

    def room_of(self, thing: int) -> int | None:
        """Where a thing is, even if held or shut in. A door or a thing that is gone has no room."""
        place = self.places[thing]
        if place >= 0:
            place = self.places[place]
        if place in (GONE, DOORWAY):
            return None
        return self.room if place == INVENTORY else room_with(place)

    def is_at_hand(self, thing: int) -> bool:
        """Whether it is held, or in this room and not shut in."""
        place = self.places[thing]
        if place >= 0 and place not in self.closed:
            place = self.places[place]
        return place == INVENTORY or place == floor_of(self.room)

"""Furnishes a map as the original QAit does."""

from dataclasses import dataclass, field
from math import floor
from typing import ClassVar

from ..common.dice import Dice
from ..text.vocabulary import Packed
from ..world.description import DOORWAY, HOLDERS, INVENTORY, NO_EXIT, RoomWording, Thing, World, floor_of, opposite
from . import wording
from .catalogue import ADJECTIVES, ATTRIBUTES, BY_KIND, made_up_names
from .maps import MAPS

# A room has space for one thing of each role.
_INSIDE, _TOP, _HEAT = 1, 2, 4
_ROLES = {"container": _INSIDE, "oven": _INSIDE | _HEAT, "supporter": _TOP, "stove": _TOP | _HEAT, "barbecue": _HEAT}
_RENAMING_ORDER = ("barbecue", "container", "food", "key", "object", "oven", "supporter", "stove")
_KINDS_WITH = {
    attribute: [
        kind
        for kind, things in BY_KIND.items()
        if kind != "door" and any(attribute in each.attributes for each in things)
    ]
    for attribute in ATTRIBUTES
}
_PLAIN = frozenset({"portable"})
_CHANCE_OF_CLOSED = 0.25


@dataclass(frozen=True, eq=False)
class QAitWorld(World):
    one_noun_verbs: ClassVar[bool] = True
    room_names: tuple[str, ...] = ()
    renamed: tuple[int, ...] = ()  # the things with made-up names
    _examined: dict[int, Packed] = field(default_factory=dict, init=False, repr=False)

    def word_room(self, room: int) -> RoomWording:
        return wording.grammar().describe_room(Dice(f"{self.seed}/room{room}"), self, room, self.room_names[room])

    def word_thing(self, thing: int) -> Packed:
        if thing not in self._examined:
            self._examined[thing] = wording.describe_thing(Dice(f"{self.seed}/thing{thing}"), self.things[thing])
        return self._examined[thing]


def generate(question: str, map: str, variant: str, split: str, game: int) -> QAitWorld:
    seed = f"qait/{question}/{map}/{split}/{game}"
    dice = Dice(seed)
    names, links = MAPS[map](dice)
    house = _House(dice, len(names))
    exits = [[NO_EXIT] * 4 for _ in names]
    doors = {}
    for room, direction, other, door in links:
        exits[room][direction], exits[other][opposite(direction)] = other, room
        if door is not None:
            doors[room, direction] = doors[other, opposite(direction)] = house.add(door, DOORWAY)

    budget = dice.between(3 * len(names), 6 * len(names))
    wanted_holders = min(2 * len(names), round(budget * dice.normal(0.3, 0.05)))
    renamed: tuple[int, ...] = ()
    if (question, variant) == ("attribute", "sealed"):
        renamed = house.furnish_for_sealing(budget - len(names), wanted_holders, list(made_up_names(variant, split)))
    else:
        house.add_portables(budget - len(names) - house.add_holders(wanted_holders))
        if question == "attribute":
            renamed = house.rename(list(made_up_names(variant, split)), house.spread_attributes())
    openable = [index for index, thing in enumerate(house.things) if "openable" in thing.attributes]
    return QAitWorld(
        seed=seed,
        exits=tuple([tuple(row) for row in exits]),
        start=dice.between(0, len(names) - 1),
        things=tuple(house.things),
        places=tuple(house.places),
        doors=doors,
        closed=frozenset([index for index in openable if dice.random() < _CHANCE_OF_CLOSED]),
        room_names=names,
        renamed=renamed,
    )


# For two attributes, the foods that have it and that a command can name in full.
_TEST_FOODS = {
    attribute: {
        food
        for food in BY_KIND["food"]
        if attribute in food.attributes and set(food.name.split()[:-1]) <= set(ADJECTIVES)
    }
    for attribute in ("cuttable", "cookable")
}


class _House:
    def __init__(self, dice: Dice, rooms: int) -> None:
        self.things: list[Thing] = []
        self.places: list[int] = []
        self._dice = dice
        self._unused = {kind: list(things) for kind, things in BY_KIND.items() if kind != "door"}
        self._roles_taken = [0] * rooms
        self._spots = [INVENTORY, *range(floor_of(0), floor_of(rooms), -1)]  # where a portable can go

    def add(self, thing: Thing, place: int) -> int:
        self.things.append(thing)
        self.places.append(place)
        return len(self.things) - 1

    def add_holders(self, wanted: int) -> int:
        """Returns how many found room. One that fits nowhere is redrawn, and its name stays spent."""
        placed, kinds = 0, ["container", "oven", "supporter", "stove"]
        while placed < wanted and kinds:
            placed += self._place(self._draw(kinds))
        return placed

    def add_portables(self, wanted: int) -> None:
        kinds, random, spots = ["food", "key", "object"], self._dice.random, self._spots
        for _ in range(wanted):
            self.things.append(self._draw(kinds))
            self.places.append(spots[floor(random() * len(spots))])

    def spread_attributes(self) -> dict[str, int]:
        """Add things until each attribute is on two of them. Returns how many, doors aside, have each."""
        counts, failures = dict.fromkeys(ATTRIBUTES, 0), 0
        for thing in self.things:
            if thing.kind != "door":
                _count(counts, thing, 1)
        while failures < 10 and (scarce := [name for name in ATTRIBUTES if counts[name] < 2]):
            attribute = self._dice.pick(scarce)
            suitable = [
                each for kind in _KINDS_WITH[attribute] for each in self._unused[kind] if attribute in each.attributes
            ]
            if suitable and self._place(thing := self._dice.pick(suitable)):
                self._unused[thing.kind].remove(thing)
                _count(counts, thing, 1)
                failures = 0
            else:
                failures += 1
        return counts

    def rename(self, names: list[str], still_real: dict[str, int]) -> tuple[int, ...]:
        """Give made-up names to things that cover the attributes, while real names still cover them too."""
        by_kind: dict[str, list[int]] = {kind: [] for kind in BY_KIND}
        for index, thing in enumerate(self.things):
            by_kind[thing.kind].append(index)
        covered: set[str] = set()
        renamed = []
        for kind in _RENAMING_ORDER:
            for index in by_kind[kind]:
                thing = self.things[index]
                if not thing.attributes <= covered and min(map(still_real.__getitem__, thing.attributes)) > 1:
                    self.things[index] = Thing(self._dice.pop(names), *thing[1:])
                    _count(still_real, thing, -1)
                    covered |= thing.attributes
                    renamed.append(index)
        return tuple(renamed)

    def furnish_for_sealing(self, budget: int, wanted_holders: int, names: list[str]) -> tuple[int, ...]:
        """Adds 3 to 5 made-up things, which are plain objects until a question tosses for one. Returns them.

        The first lies in a room without furniture, where it could turn out to be anything.
        """
        dice, count = self._dice, self._dice.between(3, 5)
        bare_room = dice.between(0, len(self._roles_taken) - 1)
        self._roles_taken[bare_room] = _INSIDE | _TOP | _HEAT
        self.add_portables(budget - self.add_holders(wanted_holders) - count)
        for foods in _TEST_FOODS.values():  # blades and heat are tested on these
            if foods.isdisjoint(self.things):
                self._place(dice.pick([each for each in self._unused["food"] if each in foods]))
        places = [floor_of(bare_room), *[dice.pick(self._spots) for _ in range(count - 1)]]
        return tuple([self.add(Thing(dice.pop(names), "object", _PLAIN), place) for place in places])

    def _draw(self, kinds: list[str]) -> Thing:
        """An unused thing of one of `kinds`, from which a kind is struck when its names run out."""
        random = self._dice.random  # `pick` and `pop`, without the calls
        kind = kinds[floor(random() * len(kinds))]
        unused = self._unused[kind]
        thing = unused.pop(floor(random() * len(unused)))
        if not unused:
            kinds.remove(kind)
        return thing

    def _place(self, thing: Thing) -> bool:
        roles = _ROLES.get(thing.kind)
        if roles is None:
            self.add(thing, self._dice.pick(self._spots))
            return True
        rooms = [room for room, taken in enumerate(self._roles_taken) if not taken & roles]
        if rooms:
            room = self._dice.pick(rooms)
            self._roles_taken[room] |= roles
            index = self.add(thing, floor_of(room))
            if thing.kind in HOLDERS:
                self._spots.append(index)
        return bool(rooms)


def _count(counts: dict[str, int], thing: Thing, change: int) -> None:
    for attribute in thing.attributes:
        counts[attribute] += change

"""A world in play, and how it reads: the room's description, lists and names."""

from collections import defaultdict
from functools import cache

from ...text.grammar import CONTENTS
from ...text.vocabulary import Packed, Vocabulary
from ...world.description import HOLDERS, INVENTORY, Thing, World, floor_of
from ...world.state import State


class Scene:
    def __init__(self, world: World, vocabulary: Vocabulary) -> None:
        self.world = world
        self.things = world.things
        self.state = State.at_start(world)
        self.say = vocabulary.phrase
        self.contents: defaultdict[int, list[int]] = defaultdict(list)
        for thing, place in enumerate(world.places):
            self.contents[place].append(thing)
        self.changed = False  # set by whatever changes a thing

    def move(self, thing: int, place: int) -> None:
        self.contents[self.state.places[thing]].remove(thing)
        self.contents[place].insert(0, thing)
        self.state.places[thing] = place
        self.changed = True

    def fixture(self, kinds: frozenset[str]) -> int | None:
        """The thing of one of these kinds that stands in this room."""
        here = self.contents[floor_of(self.state.room)]
        return next((thing for thing in here if self.things[thing].kind in kinds), None)

    def describe(self) -> Packed:
        text, passages = self.world.wording(self.state.room)
        for passage in passages:
            if passage.thing in self.state.closed:
                text += passage.locked if passage.thing in self.state.locked else passage.closed
            elif passage.thing is not None and (contents := self.contents[passage.thing]):
                text += passage.filled.replace(CONTENTS, self.list_of(contents))
            else:
                text += passage.text
        here = self.contents[floor_of(self.state.room)]
        veiled = self.world.veiled
        if here and (loose := [each for each in here if self.things[each].kind not in HOLDERS or each in veiled]):
            text += self.say("There is {} on the floor.", self.list_of(loose))
        return text

    def inventory(self) -> Packed:
        if held := self.contents[INVENTORY]:
            return self.say("Inventory. You are carrying: {}.", self.list_of(held))
        return self.say("Inventory. You are carrying nothing.")

    def name(self, thing: int) -> Packed:
        return self.say(self.things[thing].name)

    def the(self, thing: int) -> Packed:
        # TextWorld's doors have proper names.
        return self.name(thing) if self.things[thing].kind == "door" else self.say("the {}", self.name(thing))

    def list_of(self, things: list[int]) -> Packed:
        cut, cooked = self.state.cut, self.state.cooked
        names = [self.say(_listed(self.things[each], cut.get(each), cooked.get(each))) for each in things]
        return self.series(names, "and")

    def series(self, names: list[Packed], conjunction: str) -> Packed:
        if len(names) == 1:
            return names[0]
        return self.say(",").join(names[:-1]) + self.say(conjunction) + names[-1]


@cache
def _listed(thing: Thing, cut: str | None, cooked: str | None) -> str:
    raw = "raw" if thing.needs_cooking and not cooked else None
    name = " ".join(filter(None, (raw, cut, cooked, thing.name)))
    return f"{thing.article or ('an' if name[0] in 'aeiou' else 'a')} {name}"

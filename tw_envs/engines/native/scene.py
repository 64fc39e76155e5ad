"""A world in play, and how it reads: the room's description, lists and names."""

from collections import defaultdict
from functools import cache, lru_cache
from typing import Any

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
        self._listed = _listings_of(vocabulary)
        self.contents = defaultdict(list, world.contents)  # the lists are the world's, so a move replaces them
        self.changed = False  # set by whatever changes a thing

    def in_world(self, world: World) -> "Scene":
        """A scene that shares this one's state, in a `world` that differs only in its names and wording."""
        scene = object.__new__(Scene)
        vars(scene).update(vars(self), world=world, things=world.things)
        return scene

    def copy(self) -> "Scene":
        scene = self.in_world(self.world)
        scene.state, scene.contents = self.state.copy(), self.contents.copy()
        return scene

    def move(self, thing: int, place: int) -> None:
        source = self.state.places[thing]
        self.contents[source] = [each for each in self.contents[source] if each != thing]
        self.contents[place] = [thing, *self.contents[place]]
        self.state.places[thing] = place
        self.changed = True

    def fixture(self, kinds: frozenset[str]) -> int | None:
        """The thing of one of these kinds that stands in this room."""
        here = self.contents[floor_of(self.state.room)]
        return next((thing for thing in here if self.things[thing].kind in kinds), None)

    def describe(self) -> Packed:
        state, things = self.state, self.things
        description, passages = self.world.wording(state.room)
        for thing, text, closed, filled, locked in passages:
            if thing in state.closed:
                text = locked if thing in state.locked else closed
            elif thing is not None and (contents := self.contents.get(thing)):
                text = filled.replace(CONTENTS, self.list_of(contents))
            description += text
        here = self.contents[floor_of(state.room)]
        veiled = self.world.veiled
        if here and (loose := [each for each in here if things[each].kind not in HOLDERS or each in veiled]):
            description += self.say("There is {} on the floor.", self.list_of(loose))
        return description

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
        if cut or cooked:
            names = [self.say(_in_a_list(self.things[each], cut.get(each), cooked.get(each))) for each in things]
        else:
            names = [self._listed[self.things[each]] for each in things]
        return self.series(names, "and")

    def series(self, names: list[Packed], conjunction: str) -> Packed:
        if len(names) == 1:
            return names[0]
        return self.say(",").join(names[:-1]) + self.say(conjunction) + names[-1]


class _Listings(dict[Thing, Packed]):
    """How lists name each thing that is neither cut nor cooked."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary

    def __missing__(self, thing: Thing) -> Packed:
        listed = self._vocabulary.phrase(_in_a_list(thing, None, None))
        if chr(Vocabulary.unknown_id) not in listed:  # or only the first env to meet the word would be warned
            self[thing] = listed
        return listed

    def __reduce__(self) -> tuple[Any, ...]:
        return _listings_of, (self._vocabulary,)


@lru_cache(maxsize=16)
def _listings_of(vocabulary: Vocabulary) -> _Listings:
    return _Listings(vocabulary)


@cache
def _in_a_list(thing: Thing, cut: str | None, cooked: str | None) -> str:
    raw = "raw" if thing.needs_cooking and not cooked else None
    name = " ".join(filter(None, (raw, cut, cooked, thing.name)))
    return f"{thing.article or ('an' if name[0] in 'aeiou' else 'a')} {name}"

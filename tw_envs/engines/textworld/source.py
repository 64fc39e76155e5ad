"""From a world to a TextWorld game and its Inform 7 source."""

from collections import Counter
from importlib import resources
from pathlib import Path

from ...text.grammar import CONTENTS
from ...text.vocabulary import Packed, Vocabulary
from ...world.description import (
    CONTAINERS,
    DIRECTIONS,
    DOORWAY,
    INVENTORY,
    SUPPORTERS,
    Passage,
    World,
    opposite,
    room_with,
)

_TYPES = {"container": "c", "oven": "c", "supporter": "s", "stove": "s", "door": "d", "key": "k"}
_FIXED = ("barbecue", "fixture")  # neither portable nor holders
_TYPES |= dict.fromkeys(_FIXED, "t")
_HEAT_STYLES = {"stove": 1, "oven": 2, "barbecue": 3}
# Inform's own "edible" would bring its own rules along.
_PROPERTIES = {"edible": "palatable"} | {name: name for name in ("drinkable", "cuttable", "cookable", "sharp")}
_ESCAPES = str.maketrans({"[": "[bracket]", "]": "[close bracket]", '"': "[quotation mark]", "'": "[']"})


class Blueprint:
    """All that goes into a game file, worked out without importing TextWorld."""

    def __init__(self, world: World, vocabulary: Vocabulary) -> None:
        self.world = world
        self._vocabulary = vocabulary
        self._types = [_TYPES.get(thing.kind, "o") for thing in world.things]
        # GameMaker numbers each type's entities in the order in which they are made.
        made: Counter[str] = Counter()
        self._ids = []
        for type_ in self._types:
            self._ids.append(f"{type_}_{made[type_]}")
            made[type_] += 1
        self._rooms = [" ".join(map(self._passage, world.wording(room).passages)) for room in range(len(world.exits))]
        self._sentences = [self._quote(world.word_thing(thing)) for thing in range(len(world.things))]
        self._additions = self._write_additions()

    def identity(self) -> str:
        """A text that differs whenever the game file would."""
        world = self.world
        things = [(thing.name, thing.article) for thing in world.things]
        layout = (world.exits, world.start, world.places, sorted(world.doors.items()), sorted(world.closed))
        return repr((layout, sorted(world.keys.items()), things, self._rooms, self._sentences, self._additions))

    def compile(self, path: Path) -> None:
        from textworld.generator.inform7 import compile_inform7_game

        compile_inform7_game(self._base_source() + self._additions, str(path))

    def _base_source(self) -> str:
        import textworld
        from textworld.generator.inform7 import generate_inform7_source

        world, maker = self.world, textworld.GameMaker()
        # TextWorld makes variable names of rooms' names, so the titles come with the additions.
        rooms = [maker.new_room(f"chamber{index}", text) for index, text in enumerate(self._rooms)]
        things = [
            maker.new(type_, thing.name, sentence)
            for type_, thing, sentence in zip(self._types, world.things, self._sentences, strict=True)
        ]
        for index, (thing, place) in enumerate(zip(things, world.places, strict=True)):
            thing.infos.indefinite = world.things[index].article or None
            if index in world.keys:
                thing.add_property("locked")
                maker.add_fact("match", things[world.keys[index]], thing)
            elif "openable" in world.things[index].attributes:
                thing.add_property("closed" if index in world.closed else "open")
            if place == INVENTORY:
                maker.inventory.add(thing)
            elif place != DOORWAY:
                (things[place] if place >= 0 else rooms[room_with(place)]).add(thing)
        for room, exits in enumerate(world.exits):
            for direction, other in enumerate(exits):
                if other > room:
                    way_back = rooms[other].exits[DIRECTIONS[opposite(direction)]]
                    path = maker.connect(rooms[room].exits[DIRECTIONS[direction]], way_back)
                    if (room, direction) in world.doors:
                        path.door = things[world.doors[room, direction]]
        maker.set_player(rooms[world.start])
        return str(generate_inform7_source(maker.build(validate=False)))

    def _write_additions(self) -> str:
        world = self.world
        files = ["report.ni", "household.ni"] if world.one_noun_verbs else ["report.ni"]
        files += ["veiled.ni"] if world.veiled else []
        lines = ["", *(resources.files(__package__).joinpath(name).read_text("utf-8") for name in files)]
        setup = []
        for room in range(len(world.exits)):
            lines.append(f"The serial of r_{room} is {room}.")
            setup.append(f'now the printed name of r_{room} is "{self._quote(world.wording(room).title)} "')
        for index, (id_, thing) in enumerate(zip(self._ids, world.things, strict=True)):
            lines.append(f"The serial of {id_} is {index}.")
            lines += [f"The {id_} is {_PROPERTIES[name]}." for name in _PROPERTIES if name in thing.attributes]
            if thing.kind in _HEAT_STYLES:
                lines.append(f"The heat style of {id_} is {_HEAT_STYLES[thing.kind]}.")
            if index in world.veiled:
                lines.append(f"The {id_} is veiled.")
            if thing.kind in _FIXED:
                lines.append(f"The {id_} is fixed in place.")
        # A moved thing goes to the front of its list, so moving the last first sets the world's order.
        for id_, place in reversed(list(zip(self._ids, world.places, strict=True))):
            if place != DOORWAY:
                setup.append(f"move {id_} to the holder of {id_}")
        lines += ["", "When play begins:", *(f"\t{step};" for step in setup), "\treport the state."]
        return "\n".join(lines) + "\n"

    def _passage(self, passage: Passage) -> str:
        text = self._quote(passage.text)
        if passage.thing is None:
            return text
        id_, kind = self._ids[passage.thing], self.world.things[passage.thing].kind
        branches = [] if kind in SUPPORTERS else [(f"{id_} is closed", self._quote(passage.closed))]
        if passage.locked:
            branches.insert(0, (f"{id_} is locked", self._quote(passage.locked)))
        if passage.filled:
            where = f"{'in' if kind in CONTAINERS else 'on'} {id_}"
            filled = f" [contents of {id_}] ".join(map(self._quote, passage.filled.split(CONTENTS)))
            branches.append((f"there is something {where}", filled))
        cases = "[else ".join(f"if {condition}]{branch}" for condition, branch in branches)
        return f"[{cases}[otherwise]{text}[end if]"

    def _quote(self, text: Packed) -> str:
        return self._vocabulary.unpack(text).translate(_ESCAPES)

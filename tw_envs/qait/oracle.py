"""An expert who knows the world, and gathers the evidence that the score asks for."""

from collections.abc import Collection

from ..engines.interface import Command, WorldEngine
from ..world.description import CONTAINERS, DIRECTIONS, GONE, room_with
from ..world.routes import directions_to, distances_from
from .scoring import StrictScore


class NoEvidenceError(Exception):
    """The evidence can no longer be had."""


class Oracle:
    """Plans from the state as it stands. Each helper gives the next command, or None once its aim is met."""

    def __init__(
        self, engine: WorldEngine, score: StrictScore, modifiers: Collection[str], unseen: Collection[int] = ()
    ) -> None:
        self._world, self._state, self._score = engine.world, engine.state, score
        self._modifiers = modifiers
        self._unseen = unseen  # held things that the masks do not offer yet
        self._distances = distances_from(engine.world, engine.state.room)

    def next_command(self) -> Command | None:
        """None when it is time to answer."""
        question, score = self._score.question, self._score
        if score.is_settled():
            return None
        if question.thing is None:
            return self._search()
        if not question.attribute:
            return self.approach(question.thing) or Command("inventory")
        if score.evidence_step is not None:
            raise NoEvidenceError("The first evidence is past, and it only counts just before the answer.")
        return self.experiment(question.thing, question.attribute)

    def experiment(self, thing: int, attribute: str) -> Command:
        if self._state.holds(thing) and not self._score.seen:
            return self._command("drop", thing)
        test = self._show_attribute if self._score.question.answer == "yes" else self._show_lack
        return test(thing, attribute)

    def _search(self) -> Command | None:
        rooms = {place: room_with(place) if place < 0 else self._room_of(place) for place in self._score.unsearched}
        place = min(sorted(rooms), key=lambda each: self._distances[rooms[each]])
        return self._go_to(rooms[place]) or self._command("open", place)

    def _show_attribute(self, thing: int, attribute: str) -> Command:
        state = self._state
        match attribute:
            case "portable":
                return self.approach(thing) or self._command("take", thing)
            case "holder":
                return self._show_contents(thing)
            case "openable":
                return self.approach(thing) or self._command("open" if thing in state.closed else "close", thing)
            case "edible" | "drinkable":
                if state.cooked.get(thing) == "burned":
                    raise NoEvidenceError(f"The {self._world.things[thing].name} is burned.")
                return self._hold(thing) or self._command("eat" if attribute == "edible" else "drink", thing)
            case "cuttable" | "cookable":
                is_spent = thing in state.cut if attribute == "cuttable" else state.cooked.get(thing) == "burned"
                if is_spent:
                    raise NoEvidenceError(f"The {self._world.things[thing].name} cannot be changed any further.")
                return self._process(thing, attribute)
            case "sharp":
                rivals = [each for each in self._having("sharp") if each != thing and state.holds(each)]
                if rivals:
                    return self._command("drop", rivals[0])
                return self._cut_with(thing)
            case _:
                return self._cook_with(thing)

    def _show_lack(self, thing: int, attribute: str) -> Command:
        portable = "portable" in self._world.things[thing].attributes
        if attribute == "openable":
            return self.approach(thing) or self._command("open", thing)
        if attribute == "heat_source" and not portable:
            return self._cook_with(thing)
        if attribute in ("portable", "holder", "heat_source") or not portable:
            return self.approach(thing) or self._command("take", thing)
        if attribute in ("edible", "drinkable"):
            return self.approach(thing) or self._command("eat" if attribute == "edible" else "drink", thing)
        return self._cut_with(thing) if attribute == "sharp" else self._process(thing, attribute)

    def _show_contents(self, holder: int) -> Command:
        opening = self._command("open", holder) if holder in self._state.closed else None
        if holder in self._state.places:
            return self.approach(holder) or opening or Command("inventory")
        load = self._nearest("portable")
        verb = "insert" if self._world.things[holder].kind in CONTAINERS else "put"
        return self._hold(load) or self.approach(holder) or opening or self._command(verb, load)

    def _process(self, thing: int, attribute: str) -> Command:
        if attribute == "cuttable":
            return self._hold(thing) or self._hold(self._nearest("sharp")) or self._command("slice", thing)
        return self._hold(thing) or self.approach(self._nearest("heat_source")) or self._command("cook", thing)

    def _cut_with(self, blade: int) -> Command:
        food = self._nearest("cuttable", self._state.cut)
        return self._hold(blade) or self._hold(food) or self._command("slice", food)

    def _cook_with(self, source: int) -> Command:
        food = self._nearest("cookable", self._state.cooked)
        return self._hold(food) or self.approach(source) or self._command("cook", food)

    def _having(self, attribute: str) -> list[int]:
        return [index for index, thing in enumerate(self._world.things) if attribute in thing.attributes]

    def _nearest(self, attribute: str, spoiled: Collection[int] = ()) -> int:
        """The nearest thing with the attribute whose whole name the masks can spell."""
        state, things = self._state, self._world.things
        usable = [
            each
            for each in self._having(attribute)
            if each not in spoiled
            and state.places[each] != GONE
            and all(word in self._modifiers for word in things[each].name.split()[:-1])
        ]
        if not usable:
            raise NoEvidenceError(f"The test needs a second thing that is {attribute}, and none is to be had.")
        return min(usable, key=lambda each: (self._distances[self._room_of(each)], not state.holds(each)))

    def _hold(self, thing: int) -> Command | None:
        return None if self._state.holds(thing) else self.approach(thing) or self._command("take", thing)

    def approach(self, thing: int) -> Command | None:
        move = self._go_to(self._room_of(thing))
        if move is None and self._state.is_shut_in(thing):
            return self._command("open", self._state.places[thing])
        return move

    def _go_to(self, room: int) -> Command | None:
        here = self._state.room
        if here == room:
            return None
        direction = directions_to(self._world, room)[here]
        door = self._world.doors.get((here, direction))
        if door is not None and door in self._state.closed:
            return self._command("open", door)
        return Command("go", (DIRECTIONS[direction],))

    def _room_of(self, thing: int) -> int:
        room = self._state.room_of(thing)
        if room is None:
            raise NoEvidenceError(f"The {self._world.things[thing].name} is gone.")
        return room

    def _command(self, verb: str, thing: int) -> Command:
        if thing in self._unseen:
            return Command("inventory")
        return Command(verb, tuple(self._world.things[thing].name.split()))

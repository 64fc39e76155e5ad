"""Which commands and changes settle an attribute question."""

from typing import NamedTuple

from ..engines.interface import Command
from ..world.description import GONE, World
from ..world.state import State

CUT_VERBS = ("slice", "chop", "dice")

# Verbs whose reply tells the attribute whether or not they succeed.
_TELLING_VERBS = {
    "portable": ("take", "drop"),
    "openable": ("open", "close"),
    "edible": ("eat",),
    "drinkable": ("drink",),
    "cuttable": CUT_VERBS,
    "cookable": ("cook",),
}


class Turn(NamedTuple):
    """One command, seen from the thing in question."""

    world: World
    thing: int
    command: Command
    before: State
    after: State

    def names_it(self, *verbs: str) -> bool:
        return self.command.verb in verbs and self.command.words == (self.world.things[self.thing].name,)

    def has(self, thing: int, attribute: str) -> bool:
        return attribute in self.world.things[thing].attributes

    def at_hand_with(self, attribute: str) -> list[int]:
        things = range(len(self.world.things))
        return [each for each in things if self.has(each, attribute) and self.before.is_at_hand(each)]


def is_telling(turn: Turn, attribute: str) -> bool:
    """A reply that gives the answer away, which the original does not credit."""
    return turn.before.is_at_hand(turn.thing) and turn.names_it(*_TELLING_VERBS.get(attribute, ()))


def shows_attribute(turn: Turn, attribute: str) -> bool:
    """The original's evidence for yes."""
    _, thing, command, before, after = turn
    match attribute:
        case "portable":
            return after.holds(thing)
        case "holder":
            return thing not in after.closed and thing in after.places
        case "openable":
            return (thing in before.closed) != (thing in after.closed)
        case "edible" | "drinkable":
            return after.places[thing] == GONE and command.verb in _TELLING_VERBS[attribute]
        case "cuttable":
            return thing in after.cut and thing not in before.cut
        case "cookable":
            return after.cooked.get(thing) != before.cooked.get(thing)
        case "sharp":
            return before.holds(thing) and len(after.cut) > len(before.cut)
        case _:  # a room has one heat source at most, so in view means used
            return len(after.cooked) > len(before.cooked)


def shows_lack(turn: Turn, attribute: str, by_full_name: bool) -> bool:
    """The original's evidence for no. It knows a second thing only `by_full_name`."""
    thing, before = turn.thing, turn.before
    portable = turn.has(thing, "portable")
    if attribute == "openable":
        return turn.names_it("open", "close")
    if attribute == "heat_source" and not portable:
        return turn.command.verb == "cook" and _aims_at(turn, "cookable", before.cooked, by_full_name)
    if attribute in ("portable", "holder", "heat_source") or not portable:
        return turn.names_it("take")
    if attribute == "sharp":
        cutting = turn.command.verb in CUT_VERBS and before.holds(thing)
        return cutting and _aims_at(turn, "cuttable", before.cut, by_full_name)
    if not turn.names_it(*_TELLING_VERBS[attribute]):
        return False
    if attribute == "cuttable":
        return before.holds(thing) and any(map(before.holds, turn.at_hand_with("sharp")))
    if attribute == "cookable":
        return before.holds(thing) and bool(turn.at_hand_with("heat_source"))
    return True


def _aims_at(turn: Turn, attribute: str, done: dict[int, str], by_full_name: bool) -> bool:
    """Whether the command means a food that has the attribute and is still untouched."""
    typed = turn.command.words
    names = {each: tuple(turn.world.things[each].name.split()) for each in turn.at_hand_with("portable")}
    meant = [each for each, name in names.items() if (name == typed if by_full_name else set(typed) <= set(name))]
    return len(meant) == 1 and turn.has(meant[0], attribute) and meant[0] not in done

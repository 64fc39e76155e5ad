"""Which thing a command's words mean, decided as Inform's parser decides it."""

from ...text.vocabulary import Packed
from ...world.description import INVENTORY, floor_of
from ..interface import Command
from .scene import Scene

# The thing, if one was found. The text says why none was, or is the aside that tells which of several was chosen.
Parse = tuple[int | None, Packed]


def reachable_things(scene: Scene) -> list[int]:
    """The things that the parser knows of here."""
    room, closed = scene.state.room, scene.state.closed
    here = scene.contents[floor_of(room)]
    things = here + scene.contents[INVENTORY]
    for holder in here:
        if holder not in closed or scene.things[holder].kind == "oven":
            things += scene.contents[holder]
    if doors := scene.world.doors:
        things += [doors[room, direction] for direction in range(4) if (room, direction) in doors]
    return sorted(things)


def parse(scene: Scene, reachable: list[int], command: Command) -> Parse:
    verb, words = command
    things, first = scene.things, words[0]
    matches = begun = [each for each in reachable if first in (name := things[each].name) and first in name.split()]
    if begun and len(words) > 1:
        matches = [each for each in begun if words[-1] in things[each].name.split()]
    if not matches and len(begun) == 1:
        reply = "I only understood you as far as wanting to {} {}."
        return None, scene.say(reply, scene.say(verb), scene.the(begun[0]))
    if not matches:
        return None, scene.say("You can't see any such thing.")
    if len(matches) == 1:
        return matches[0], ""
    ranks = [_rank(scene, verb, thing) for thing in matches]
    if ranks.count(max(ranks)) == 1:
        best = matches[ranks.index(max(ranks))]
        return best, scene.say("({})", scene.the(best))
    choices = scene.series([scene.the(thing) for thing in matches], "or")
    return None, scene.say("Which do you mean, {}?", choices)


def _rank(scene: Scene, verb: str, thing: int) -> int:
    """What is held comes first (for `take`, last), then what is in the room itself, then what a holder has."""
    place = scene.state.places[thing]
    if place == INVENTORY:
        return 0 if verb == "take" else 3
    return 1 if place >= 0 else 2

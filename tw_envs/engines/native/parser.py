"""Which thing a command's words mean, decided as Inform's parser decides it."""

from typing import NamedTuple

from ...text.vocabulary import Packed
from ...world.description import INVENTORY, floor_of
from ..interface import Command
from .scene import Scene


class Parse(NamedTuple):
    thing: int | None
    reply: Packed  # why no thing was found, or the aside that tells which of several was chosen


def reachable_by_word(scene: Scene) -> dict[str, list[int]]:
    """The things that the parser knows of here, under each word of their names."""
    room, closed = scene.state.room, scene.state.closed
    here = scene.contents[floor_of(room)]
    things = here + scene.contents[INVENTORY]
    for holder in here:
        if holder not in closed or scene.things[holder].kind == "oven":
            things += scene.contents[holder]
    if doors := scene.world.doors:
        things += [doors[room, direction] for direction in range(4) if (room, direction) in doors]
    by_word: dict[str, list[int]] = {}
    for thing in sorted(things):
        for word in scene.things[thing].name.split():
            by_word.setdefault(word, []).append(thing)
    return by_word


def parse(scene: Scene, reachable: dict[str, list[int]], command: Command) -> Parse:
    verb, words = command
    begun = reachable.get(words[0], [])
    matches = [thing for thing in begun if thing in reachable.get(words[-1], ())]
    if not matches and len(begun) == 1:
        reply = "I only understood you as far as wanting to {} {}."
        return Parse(None, scene.say(reply, scene.say(verb), scene.the(begun[0])))
    if not matches:
        return Parse(None, scene.say("You can't see any such thing."))
    if len(matches) == 1:
        return Parse(matches[0], "")
    ranks = [_rank(scene, verb, thing) for thing in matches]
    if ranks.count(max(ranks)) == 1:
        best = matches[ranks.index(max(ranks))]
        return Parse(best, scene.say("({})", scene.the(best)))
    choices = scene.series([scene.the(thing) for thing in matches], "or")
    return Parse(None, scene.say("Which do you mean, {}?", choices))


def _rank(scene: Scene, verb: str, thing: int) -> int:
    """What is held comes first (for `take`, last), then what is in the room itself, then what a holder has."""
    place = scene.state.places[thing]
    if place == INVENTORY:
        return 0 if verb == "take" else 3
    return 1 if place >= 0 else 2

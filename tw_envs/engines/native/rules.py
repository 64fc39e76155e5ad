"""What each verb does to a thing, and what the game replies. The first check that fails decides."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ...text.vocabulary import Packed
from ...world.description import CONTAINERS, HOLDERS, INVENTORY, NO_EXIT, SUPPORTERS, floor_of
from . import food
from .scene import Scene


def go(scene: Scene, direction: int) -> Packed | None:
    """A move has no reply of its own: the game prints the new room."""
    state = scene.state
    destination = scene.world.exits[state.room][direction]
    if destination == NO_EXIT:
        return scene.say("You can't go that way.")
    if state.closed and (door := scene.world.doors.get((state.room, direction))) in state.closed:
        return scene.say("You have to open the {} first.", scene.name(door))
    state.room = destination
    return None


def enter(scene: Scene, thing: int) -> Packed | None:
    for direction in range(4):
        if scene.world.doors.get((scene.state.room, direction)) == thing:
            return go(scene, direction)
    return scene.say("That's not something you can enter.")


def examine(scene: Scene, thing: int) -> Packed:
    kind, text = scene.things[thing].kind, scene.world.word_thing(thing)
    if thing in scene.world.veiled:
        return text
    if thing in scene.state.closed:
        return text + scene.say("It is closed.")
    if "openable" in scene.things[thing].attributes:
        text += scene.say("It is open.")
    if kind not in HOLDERS:
        return text
    contents = scene.contents[thing]
    if not contents:
        return text + scene.say("It's empty.")
    where = scene.say("In" if kind in CONTAINERS else "On") + scene.the(thing)
    return text + where + scene.say("is {}." if len(contents) == 1 else "are {}.", scene.list_of(contents))


def take(scene: Scene, thing: int) -> Packed:
    place = scene.state.places[thing]
    if place == INVENTORY:
        return scene.say("You already have that.")
    if "portable" not in scene.things[thing].attributes:
        return scene.say("That's fixed in place.")
    scene.move(thing, INVENTORY)
    if place >= 0:
        return scene.say("You take {} from {}.", scene.the(thing), scene.the(place))
    return scene.say("You pick up {} from the ground.", scene.the(thing))


def drop(scene: Scene, thing: int) -> Packed:
    place = scene.state.places[thing]
    if place >= 0:
        return scene.say("You haven't got that.")
    if place != INVENTORY:
        return scene.say("{} is already here.", scene.the(thing))
    scene.move(thing, floor_of(scene.state.room))
    return scene.say("You drop {} on the ground.", scene.the(thing))


def open_(scene: Scene, thing: int) -> Packed:
    if thing not in scene.state.closed:
        return scene.say("That's already open.")
    if thing in scene.state.locked:
        return scene.say("You have to unlock {} first.", scene.the(thing))
    scene.state.closed.remove(thing)
    scene.changed = True
    if contents := scene.contents[thing]:
        return scene.say("You open {}, revealing {}.", scene.the(thing), scene.list_of(contents))
    return scene.say("You open {}.", scene.the(thing))


def close(scene: Scene, thing: int) -> Packed:
    if thing in scene.state.closed:
        return scene.say("That's already closed.")
    scene.state.closed.add(thing)
    scene.changed = True
    return scene.say("You close {}.", scene.the(thing))


def put(scene: Scene, thing: int) -> Packed:
    supporter = scene.fixture(SUPPORTERS)
    if supporter is None:
        return scene.say("What do you want to put {} on?", scene.the(thing))
    return scene.say("(on {})", scene.the(supporter)) + _stow(scene, thing, supporter, "on")


def insert(scene: Scene, thing: int) -> Packed:
    container = scene.fixture(CONTAINERS)
    if container is None:
        return scene.say("What do you want to insert {} in?", scene.the(thing))
    return scene.say("(in {})", scene.the(container)) + _stow(scene, thing, container, "into")


def _stow(scene: Scene, thing: int, holder: int, preposition: str) -> Packed:
    if "portable" not in scene.things[thing].attributes:
        return scene.say("{} is fixed in place.", scene.the(thing))
    if not scene.state.holds(thing):
        return scene.say("You need to take {} first.", scene.the(thing))
    if holder in scene.state.closed:
        return scene.say("{} is closed.", scene.the(holder))
    scene.move(thing, holder)
    return scene.say("You put {} {} {}.", scene.the(thing), scene.say(preposition), scene.the(holder))


def try_lock(verb: str, scene: Scene, thing: int) -> Packed:
    return scene.say("What do you want to {} {} with?", scene.say(verb), scene.the(thing))


class Need(NamedTuple):
    attribute: str
    refusal: str  # with `{}` for the thing


# A verb refuses a thing that lacks its attribute, before its rule is asked.
NEEDS = {
    "open": Need("openable", "It isn't something you can open."),
    "close": Need("openable", "It isn't something you can close."),
    "lock": Need("openable", "That doesn't seem to be something you can lock."),
    "unlock": Need("openable", "That doesn't seem to be something you can unlock."),
    "drink": Need("drinkable", "You cannot drink {}."),
    "cook": Need("cookable", "{} is not cookable."),
    **dict.fromkeys(("slice", "chop", "dice"), Need("cuttable", "Can only cut cuttable food.")),
}

RULES: dict[str, Callable[[Scene, int], Packed | None]] = {
    "go": enter,
    "enter": enter,
    "examine": examine,
    "take": take,
    "drop": drop,
    "open": open_,
    "close": close,
    "put": put,
    "insert": insert,
    "lock": partial(try_lock, "lock"),
    "unlock": partial(try_lock, "unlock"),
    "eat": food.eat,
    "drink": food.drink,
    "cook": food.cook,
    "slice": partial(food.cut, "slice", "sliced"),
    "chop": partial(food.cut, "chop", "chopped"),
    "dice": partial(food.cut, "dice", "diced"),
}

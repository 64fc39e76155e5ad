"""Commands that name two things. Only the quests have them, and they show no reply, so none is worded."""

from collections.abc import Callable

from ...world.description import CONTAINERS, INVENTORY, SUPPORTERS
from .scene import Scene


def take_from(scene: Scene, thing: int, holder: int) -> None:
    if scene.state.places[thing] == holder:
        scene.move(thing, INVENTORY)


def put_on(scene: Scene, thing: int, holder: int) -> None:
    if scene.state.holds(thing) and scene.things[holder].kind in SUPPORTERS:
        scene.move(thing, holder)


def insert_into(scene: Scene, thing: int, holder: int) -> None:
    if scene.state.holds(thing) and scene.things[holder].kind in CONTAINERS and holder not in scene.state.closed:
        scene.move(thing, holder)


def unlock_with(scene: Scene, thing: int, key: int) -> None:
    if thing in scene.state.locked and scene.world.keys[thing] == key and scene.state.holds(key):
        scene.state.locked.remove(thing)
        scene.changed = True


# verb: the word between the two things, and the rule
RULES: dict[str, tuple[str, Callable[[Scene, int, int], None]]] = {
    "take": ("from", take_from),
    "put": ("on", put_on),
    "insert": ("into", insert_into),
    "unlock": ("with", unlock_with),
}

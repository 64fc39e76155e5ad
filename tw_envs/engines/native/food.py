"""The rules for eating, drinking, cutting and cooking."""

from ...text.vocabulary import Packed
from ...world.description import GONE, INVENTORY
from .scene import Scene

_COOKING = {"stove": ("fry", "fried"), "oven": ("roast", "roasted"), "barbecue": ("grill", "grilled")}
_HEAT_SOURCES = frozenset(_COOKING)


def eat(scene: Scene, thing: int) -> Packed:
    food, cooked = scene.things[thing], scene.state.cooked.get(thing)
    if food.needs_cooking and not cooked:
        return scene.say("You should cook {} first.", scene.the(thing))
    if cooked == "burned" or not (cooked or "edible" in food.attributes):
        return scene.say("That's plainly inedible.")
    if not scene.state.holds(thing):
        return scene.say("You need to take {} first.", scene.the(thing))
    scene.move(thing, GONE)
    return scene.say("You eat {}. Not bad.", scene.the(thing))


def drink(scene: Scene, thing: int) -> Packed:
    if not scene.state.holds(thing):
        return scene.say("You should take {} first.", scene.the(thing))
    scene.move(thing, GONE)
    return scene.say("You drink {}. Not bad.", scene.the(thing))


def cut(verb: str, result: str, scene: Scene, thing: int) -> Packed:
    if thing in scene.state.cut:
        return scene.say("{} has already been {}.", scene.the(thing), scene.say(scene.state.cut[thing]))
    blades = [held for held in scene.contents[INVENTORY] if "sharp" in scene.things[held].attributes]
    if not blades:
        return scene.say("Cutting something requires something sharp like a knife.")
    if not scene.state.holds(thing):
        return scene.say("You need to take {} first.", scene.the(thing))
    scene.state.cut[thing] = result
    scene.changed = True
    return scene.say("You {} {} using {}.", scene.say(verb), scene.the(thing), scene.the(blades[0]))


def cook(scene: Scene, thing: int) -> Packed:
    state, the_food = scene.state, scene.the(thing)
    source = scene.fixture(_HEAT_SOURCES)
    if source is None:
        return scene.say("Cooking requires a source of heat.")
    if state.places[thing] not in (INVENTORY, source):
        return scene.say("{} has to be in your inventory or placed on or in a source of heat.", the_food)
    scene.changed = True
    if thing in state.cooked:
        already = scene.say(state.cooked[thing]) + scene.name(thing)
        state.cooked[thing] = "burned"
        return scene.say("You cook the already {} using {}. It is burned now!", already, scene.the(source))
    verb, state.cooked[thing] = _COOKING[scene.things[source].kind]
    return scene.say("You {} {} using {}.", scene.say(verb), the_food, scene.the(source))

"""Draws a question about a world, with its label."""

from typing import NamedTuple

from ..common.dice import Dice
from ..world.description import DOORWAY, HOLDERS, INVENTORY, World, room_with
from .catalogue import ASKABLE_NAMES, ATTRIBUTES, BY_KIND, ROOMS, THINGS
from .generator import QAitWorld

VARIANTS = ("original", "strict", "sealed")
ATTRIBUTE_QUESTIONS = {
    "portable": "can one put {} into pocket ?",
    "holder": "can {} hold things ?",
    "openable": "is it possible to open {} ?",
    "edible": "is {} edible ?",
    "drinkable": "is {} drinkable ?",
    "cuttable": "can {} be cut ?",
    "cookable": "can the {} be cooked ?",
    "sharp": "can one cut anything with a {} ?",
    "heat_source": "can one cook things with the {} ?",
}
_YES_NO = ("yes", "no")
_PLACES = (*ROOMS, "inventory")
_HOLDER_NOUNS = tuple(sorted({thing.noun for thing in THINGS if thing.kind in HOLDERS}))
_NAMES_BY_KIND = {kind: {thing.name: thing for thing in things} for kind, things in BY_KIND.items()}
ANSWERS = (*_YES_NO, *_PLACES, *_HOLDER_NOUNS)


class Question(NamedTuple):
    template: str
    name: str
    thing: int | None  # None where the label says that there is no such thing
    answer: str
    attribute: str = ""


def possible_answers(question: str, variant: str) -> tuple[str, ...]:
    if question != "location":
        return _YES_NO
    return _PLACES + _HOLDER_NOUNS if variant != "original" else _PLACES


def is_false_no(question: Question, world: World) -> bool:
    """Whether the label denies a door that is there, or a "key" beside a brass key."""
    return question.thing is None and any(question.name in (thing.name, thing.noun) for thing in world.things)


def ask_location(dice: Dice, world: QAitWorld, variant: str) -> Question:
    places = world.places
    thing = dice.pick([each for each in _non_doors(world) if variant != "original" or places[each] < 0])
    if places[thing] >= 0:
        answer = world.things[places[thing]].noun
    else:
        answer = "inventory" if places[thing] == INVENTORY else world.room_names[room_with(places[thing])]
    return Question("where is the {} ?", world.things[thing].name, thing, answer)


def ask_existence(dice: Dice, world: QAitWorld, variant: str) -> Question:
    template, things = "is there any {} in the world ?", world.things
    candidates = _non_doors(world)
    present = {things[each].name for each in candidates}
    if variant != "original":
        # Names of one kind are equally likely to be present. So if the kind is chosen before the answer,
        # among kinds that allow both, each name is asked as often with one answer as with the other.
        exhausted = [kind for kind, names in _NAMES_BY_KIND.items() if names.keys() <= present]
        candidates = [each for each in candidates if things[each].kind not in exhausted]
    thing = dice.pick(candidates)
    if dice.random() < 0.5:
        return Question(template, things[thing].name, thing, "yes")
    names = ASKABLE_NAMES if variant == "original" else _NAMES_BY_KIND[things[thing].kind]
    return Question(template, dice.pick([name for name in names if name not in present]), None, "no")


def ask_attribute(dice: Dice, world: QAitWorld, variant: str) -> Question:
    attributes = {each: world.things[each].attributes for each in world.renamed}
    on_some = frozenset.union(*attributes.values()) - frozenset.intersection(*attributes.values())
    attribute = dice.pick([name for name in ATTRIBUTES if name in on_some])
    answer = dice.pick(_YES_NO)
    thing = dice.pick([each for each in attributes if (attribute in attributes[each]) == (answer == "yes")])
    return Question(ATTRIBUTE_QUESTIONS[attribute], world.things[thing].name, thing, answer, attribute)


def _non_doors(world: QAitWorld) -> list[int]:
    return [thing for thing, place in enumerate(world.places) if place != DOORWAY]


QUESTIONS = {"location": ask_location, "existence": ask_existence, "attribute": ask_attribute}

"""QAit's words: its vocabulary, and what examining a thing says."""

from functools import cache

from ..common.dice import Dice
from ..text.vocabulary import Packed, Vocabulary
from ..world.description import DIRECTIONS, Thing
from ..world.house import House
from .catalogue import ADJECTIVES, MADE_UP, NOUNS, ROOMS, THINGS, VERBS

_OWN_RULES = """
garbage:#trash#
examine_container:#(c)_desc#
examine_supporter:#(s)_desc#
examine_door:#(d)_desc#
examine_food:#(f)_desc#
examine_key:#(k)_desc#
examine_object:#(o)_desc#
examine_oven:The (name) has dials on its front.
examine_stove:The (name) is ringed with scorch marks.
examine_barbecue:The (name) smells of old smoke.
"""
_USES = {"oven": "It roasts food.", "stove": "It fries food.", "barbecue": "It grills food."}


@cache
def vocabulary() -> Vocabulary:
    first_words = sorted({word for thing in THINGS for word in thing.name.split()[:-1]} | set(ADJECTIVES))
    groups = {
        "verb": VERBS,
        "keyword": DIRECTIONS,
        "answer": (*ROOMS, "inventory"),
        "modifier": first_words,
        "noun": NOUNS,
        "made-up": MADE_UP,
    }
    return Vocabulary.of_package(__package__, groups)


@cache
def grammar() -> House:
    return House(vocabulary(), _OWN_RULES)


def describe_thing(dice: Dice, thing: Thing) -> Packed:
    say = vocabulary().phrase
    text = grammar().draw_name(dice, thing.name).fill(grammar().expand(f"examine_{thing.kind}", dice.random))
    if text[-1] not in say(". !"):
        text += say(".")
    return text + say(_USES[thing.kind]) if thing.kind in _USES and thing.name not in MADE_UP else text

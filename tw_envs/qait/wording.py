"""QAit's words: rooms and things described from TextWorld's house grammar."""

from functools import cache

from ..dice import Dice
from ..text.grammar import DIRECTION, STATE, Grammar, Name
from ..text.vocabulary import Packed, Vocabulary
from ..world.description import (
    CONTAINERS,
    DIRECTIONS,
    HOLDERS,
    NO_EXIT,
    Passage,
    RoomWording,
    Thing,
    World,
    floor_of,
)
from .catalogue import ADJECTIVES, MADE_UP, NOUNS, ROOMS, THINGS, VERBS

# These cut the grammar's Inform conditions into forms that an engine chooses between. A holder's
# adjective is always given, since questions and masks need it.
_OWN_RULES = """
inform7:(state)
inform7A:(state)
i7_closed/open:(state)
i7_list_in:(contents)
garbage:#trash#
container:#room_desc_(c)_1_name#
container_filled:#opencontainer##suffix#
supporter:#room_desc_(s)_1_noun# The (name-n) is (name-adj).;#room_desc_(s)_1_name#
supporter_empty:#emptysupporter##suffix_(s)_end_angry#
supporter_filled:#on_top##suffix_(s)_end#
on_top:On the (name) #how_see_u# (contents);On the (name) #how_see_u# (contents);#seen_on_top#
seen_on_top:On the (name) #how_see_u# (contents);You see (contents) on the (name-n)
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
def grammar() -> Grammar:
    return Grammar(vocabulary(), _OWN_RULES)


def describe_room(dice: Dice, world: World, room: int, name: str) -> RoomWording:
    say, expand, random = vocabulary().phrase, grammar().expand, dice.random
    passages = [Passage(None, _draw_name(dice, name).fill(expand("dec", random)))]
    floor = floor_of(room)
    for index, place in enumerate(world.places):
        if place == floor and world.things[index].kind in HOLDERS:
            passages.append(_describe_holder(dice, index, world.things[index]))
    doorless = ""
    for word in sorted(DIRECTIONS):
        direction = DIRECTIONS.index(word)
        if (door := world.doors.get((room, direction))) is not None:
            text = _draw_name(dice, world.things[door].name).fill(expand("room_desc_(d)", random))
            text = text.replace(DIRECTION, say(word))
            passages.append(Passage(door, text.replace(STATE, say("an open")), text.replace(STATE, say("a closed"))))
        elif world.exits[room][direction] != NO_EXIT:
            doorless += expand("room_desc_(dir)", random).replace(DIRECTION, say(word))
    return RoomWording(say("-= {} =-", say(name)), (*passages, Passage(None, doorless)))


def describe_thing(dice: Dice, thing: Thing) -> Packed:
    say = vocabulary().phrase
    text = _draw_name(dice, thing.name).fill(grammar().expand(f"examine_{thing.kind}", dice.random))
    if text[-1] not in say(". !"):
        text += say(".")
    return text + say(_USES[thing.kind]) if thing.kind in _USES and thing.name not in MADE_UP else text


def _describe_holder(dice: Dice, index: int, holder: Thing) -> Passage:
    say, expand, random = vocabulary().phrase, grammar().expand, dice.random
    fill = _draw_name(dice, holder.name).fill
    if holder.kind not in CONTAINERS:
        symbols = ("supporter", "supporter_empty", "supporter_filled")
        opening, empty, filled = (fill(expand(symbol, random)) for symbol in symbols)
        return Passage(index, opening + empty, filled=opening + filled)
    symbols = ("container", "emptyreaction", "container_filled")
    opening, empty, filled = (fill(expand(symbol, random)) for symbol in symbols)
    opened = opening.replace(STATE, say("an opened"))
    return Passage(index, opened + empty, opening.replace(STATE, say("a closed")), opened + filled)


def _draw_name(dice: Dice, name: str) -> Name:
    """Where the grammar wants an adjective and the name has none, it gets a bland one."""
    adjective, _, noun = name.rpartition(" ")
    return _name(name, noun, adjective or dice.pick(grammar().rules["ordinary_adj"]))


@cache
def _name(name: str, noun: str, adjective: str) -> Name:
    return Name(vocabulary(), name, noun, adjective)

"""Coin Collector's words: rooms as TextWorld's own challenge describes them."""

from functools import cache

from ..common.dice import Dice
from ..text.grammar import BAR, DIRECTION, Grammar, Name
from ..text.vocabulary import Packed, Vocabulary
from ..world.description import DIRECTIONS, NO_EXIT

GOAL = "Find the coin and take it."
VERBS = ("go", "take")
NOUNS = (*DIRECTIONS, "coin")

_OWN_RULES = "room_name:#clean_(r)#;#cook_(r)#;#rest_(r)#;#work_(r)#;#storage_(r)#"


@cache
def vocabulary() -> Vocabulary:
    return Vocabulary.of_package(__package__, {"verb": VERBS, "keyword": NOUNS})


@cache
def grammar() -> Grammar:
    return Grammar(vocabulary(), _OWN_RULES)


def describe_room(dice: Dice, exits: tuple[int, ...]) -> Packed:
    expand, random = grammar().expand, dice.random
    name = _name(expand("room_name", random).partition(BAR)[2], expand("ordinary_adj", random))
    text = name.fill(expand("dec", random))
    for direction, word in _exit_words():
        if exits[direction] != NO_EXIT:
            text += expand("room_desc_(dir)", random).replace(DIRECTION, word)
    return text


@cache
def _name(noun: Packed, adjective: Packed) -> Name:
    noun, adjective = (vocabulary().decode(map(ord, words)) for words in (noun, adjective))
    return Name(vocabulary(), noun, noun, adjective)


@cache
def _exit_words() -> list[tuple[int, Packed]]:
    """TextWorld lists exits in alphabetical order."""
    return [(DIRECTIONS.index(word), vocabulary().pack(word)) for word in sorted(DIRECTIONS)]

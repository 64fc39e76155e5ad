"""Decides which things a command's words mean, as Inform's parser does."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from .game import COOKED_BY, CUT_BY, FOODS, Thing
from .state import State
from .wording import the

_FOOD_WORDS = frozenset({"raw", "uncut", *COOKED_BY.values(), *CUT_BY.values()})
PREPOSITIONS = {"take": "from", "put": "on", "insert": "into"}  # the other verbs take "with"


@lru_cache(maxsize=4096)
def dictionary_word(word: str) -> str:
    """The Z-machine keeps nine characters of a word, and counts two for each that is no letter."""
    return "".join(letter if letter.isalpha() else f"^{letter}" for letter in word.lower())[:9]


@lru_cache(maxsize=4096)
def _phrases(name: str, synonyms: tuple[str, ...]) -> list[list[str]]:
    singles = [word for word in name.split() if word.lower() not in ("the", "of")]
    return [list(map(dictionary_word, phrase.split())) for phrase in (name, *synonyms, *singles)]


def confusable(things: Mapping[str, Thing]) -> frozenset[str]:
    """The things whose whole name might also mean another."""
    words = {
        thing: {word for phrase in _phrases(each.name, each.synonyms) for word in phrase} - _FOOD_WORDS
        for thing, each in things.items()
    }
    names = {thing: set(_phrases(each.name, ())[0]) - _FOOD_WORDS for thing, each in things.items()}
    return frozenset(one for one in things if any(names[one] <= words[other] for other in things if other != one))


def in_sight(state: State) -> list[str]:
    """In the order in which the parser comes upon them."""
    doors = {door for _, door in state.game.rooms[state.room].exits.values()}
    things = [door for door in reversed(state.game.doors) if door in doors]
    for thing in state.contents[state.room]:
        things.append(thing)
        if thing in state.contents and state.shows_contents(thing):
            things += state.contents[thing]
    return [*things, *state.held]


def called(state: State, phrase: str) -> list[str]:
    """The things in sight that every word of the phrase fits."""
    words = list(map(dictionary_word, phrase.split()))
    return [thing for thing in in_sight(state) if _fits(state, thing, words)]


def _fits(state: State, thing: str, words: list[str]) -> bool:
    described = state.game.things[thing]
    phrases = _phrases(described.name, described.synonyms)
    if described.kind in FOODS and state.game.logic.cooking:
        phrases = [*phrases, [state.cooking_of(thing)], [state.cutting_of(thing)]]
    while words:
        length = max((len(phrase) for phrase in phrases if words[: len(phrase)] == phrase), default=0)
        if not length:
            return False
        words = words[length:]
    return True


def clarification(state: State, matches: Sequence[list[str]], things: Sequence[str], preposition: str) -> str:
    """The line in brackets in which the parser tells what it chose, from the first noun that was in doubt."""
    doubtful = [place for place, each in enumerate(matches) if len(each) > 1]
    if not doubtful:
        return ""
    return "(" + f" {preposition} ".join(the(state, thing) for thing in things[doubtful[0] :]) + ")\n"

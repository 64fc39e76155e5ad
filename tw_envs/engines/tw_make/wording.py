"""Words rooms, things, lists and scores as Inform does."""

import re
from collections.abc import Sequence
from functools import lru_cache

from .game import COOKED_BY, CUT_BY, DOOR, PORTABLES, Choice, Edition, Listing, Template, Thing
from .state import State

_ONES = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
).split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_COOKED, _CUT = frozenset(COOKED_BY.values()), frozenset(CUT_BY.values())
_PARAGRAPH_BREAK = re.compile(r"\n\n\s*")


def the(state: State, thing: str) -> str:
    """A thing as replies name it. To Inform, a door's name is a proper one."""
    described = state.game.things[thing]
    return described.name if described.kind == DOOR else f"the {described.name}"


def full_name(state: State, thing: str) -> str:
    """A thing as descriptions name it: food with its cut and its cooking."""
    return _named(state.game.things[thing], state.traits[thing])[0]


def listed(state: State, things: Sequence[str]) -> str:
    described, traits = state.game.things, state.traits
    names = [_named(described[thing], traits[thing])[1] for thing in things]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0] if names else "nothing"


@lru_cache(maxsize=4096)
def _named(thing: Thing, traits: frozenset[str]) -> tuple[str, str]:
    """The full name, without and with its article."""
    cooking = ["burned"] if "burned" in traits else ["raw"] if "needs_cooking" in traits else traits & _COOKED
    name = " ".join([*traits & _CUT, *cooking, thing.name])
    return name, f"{thing.article or ('an' if name[0] in 'aeiouAEIOU' else 'a')} {name}"


def filled_in(state: State, template: Template) -> str:
    text = ""
    for part in template:
        if isinstance(part, str):
            text += part
        elif isinstance(part, Choice):
            for event, branch in part.branches:
                if state.holds(event):
                    text += filled_in(state, branch)
                    break
        elif isinstance(part, Listing):
            text += listed(state, state.contents[part.holder])
        else:
            text += full_name(state, part.thing)
    return text


def describe_room(state: State) -> str:
    room, things = state.game.rooms[state.room], state.game.things
    text = f"{room.title}\n{filled_in(state, room.description).strip()}"
    if floor := [thing for thing in state.contents[state.room] if things[thing].kind in PORTABLES]:
        text += f"\n\nThere is {listed(state, floor)} on the floor."
    return _PARAGRAPH_BREAK.sub("\n\n", text)


def describe_inventory(state: State) -> str:
    if not state.held:
        return "You are carrying nothing."
    if state.game.edition == Edition.GATA:
        return "You are carrying:" + "".join(f"\n  {listed(state, [thing])}" for thing in state.held)
    return f"You are carrying: {listed(state, state.held)}."


def in_words(number: int) -> str:
    if number < 0:
        return f"minus {in_words(-number)}"
    if number < 20:
        return _ONES[number]
    if number < 100:
        return _TENS[number // 10 - 2] + (f"-{_ONES[number % 10]}" if number % 10 else "")
    unit, word = (100, "hundred") if number < 1000 else (1000, "thousand")
    count, rest = divmod(number, unit)
    return f"{in_words(count)} {word}" + (f"{' and' if rest < 100 else ','} {in_words(rest)}" if rest else "")

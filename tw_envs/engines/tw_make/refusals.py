"""When an action on things in sight cannot be done, and what the game then says. Inform's order of checks is kept."""

from collections.abc import Callable

from .game import CONTAINERS, COOKED_BY, CUT_BY, DOOR, FOODS, INVENTORY, PORTABLES, SUPPORTERS, Action
from .state import State
from .wording import the


def refusal(state: State, action: Action) -> str | None:
    check = _CHECKS.get(action.verb)
    return check(state, action.noun, action.second) if check else None


def _kind(state: State, thing: str) -> str:
    return state.game.things[thing].kind


def _name(state: State, thing: str) -> str:
    return state.game.things[thing].name


def _subject(state: State, thing: str) -> str:
    return _name(state, thing) if _kind(state, thing) == DOOR else f"The {_name(state, thing)}"


def _not_held(state: State, thing: str) -> str | None:
    if state.places[thing] == INVENTORY:
        return None
    if _kind(state, thing) in PORTABLES:
        return f"You need to take the {_name(state, thing)} first."
    return f"The {_name(state, thing)} is fixed in place."


def _go(state: State, direction: str, _: str) -> str | None:
    way = state.game.rooms[state.room].exits.get(direction)
    if way is None:
        return "You can't go that way."
    if way.door and "open" not in state.traits[way.door]:
        return f"You have to open the {_name(state, way.door)} first."
    return None


def _take(state: State, thing: str, _: str) -> str | None:
    if state.places[thing] == INVENTORY:
        return "You already have that."
    if _kind(state, thing) not in PORTABLES:
        return "That's fixed in place."
    return "You're carrying too many things already." if len(state.held) >= state.game.capacity else None


def _drop(state: State, thing: str, _: str) -> str | None:
    if state.places[thing] == state.room or _kind(state, thing) == DOOR:
        return f"{_subject(state, thing)} is already here."
    return None if state.places[thing] == INVENTORY else "You haven't got that."


def _put(state: State, thing: str, holder: str) -> str | None:
    if complaint := _not_held(state, thing):
        return complaint
    if thing == holder:
        return "You can't put something on top of itself."
    return (
        None if _kind(state, holder) in SUPPORTERS else f"Putting things on {the(state, holder)} would achieve nothing."
    )


def _insert(state: State, thing: str, holder: str) -> str | None:
    if complaint := _not_held(state, thing):
        return complaint
    if thing == holder:
        return "You can't put something inside itself."
    if _kind(state, holder) not in CONTAINERS:
        return "That can't contain things."
    return None if "open" in state.traits[holder] else f"{_subject(state, holder)} is closed."


def _opens(state: State, thing: str) -> bool:
    return _kind(state, thing) == DOOR or _kind(state, thing) in CONTAINERS


def _open(state: State, thing: str, _: str) -> str | None:
    if not _opens(state, thing):
        return "It isn't something you can open."
    if "locked" in state.traits[thing]:
        if key := state.game.keys.get(thing):
            return f"You have to unlock the {_name(state, thing)} with the {_name(state, key)} first."
        return f"The {_name(state, thing)} is welded shut."
    return "That's already open." if "open" in state.traits[thing] else None


def _close(state: State, thing: str, _: str) -> str | None:
    if not _opens(state, thing):
        return "It isn't something you can close."
    return None if "open" in state.traits[thing] else "That's already closed."


def _lock(state: State, thing: str, key: str) -> str | None:
    if complaint := _not_held(state, key):
        return complaint
    if not _opens(state, thing):
        return "That doesn't seem to be something you can lock."
    if "locked" in state.traits[thing]:
        return "That's locked at the moment."
    if "open" in state.traits[thing]:
        return f"First you would have to close {the(state, thing)}."
    return None if state.game.keys.get(thing) == key else "That doesn't seem to fit the lock."


def _unlock(state: State, thing: str, key: str) -> str | None:
    if complaint := _not_held(state, key):
        return complaint
    if not _opens(state, thing):
        return "That doesn't seem to be something you can unlock."
    if "locked" not in state.traits[thing]:
        return "That's unlocked at the moment."
    return None if state.game.keys.get(thing) == key else "That doesn't seem to fit the lock."


def _eat(state: State, food: str, _: str) -> str | None:
    if "needs_cooking" in state.traits[food]:
        return f"You should cook {the(state, food)} first."
    if _kind(state, food) not in FOODS or "inedible" in state.traits[food] or state.game.logic.tidying:
        return "That's plainly inedible."
    return _not_held(state, food)


def _drink(state: State, food: str, _: str) -> str | None:
    if complaint := _not_held(state, food):
        return complaint
    return None if "drinkable" in state.traits[food] else f"You cannot drink {the(state, food)}."


def _cut(state: State, food: str, knife: str) -> str | None:
    if _kind(state, food) not in FOODS:
        return "Can only cut cuttable food."
    if (cutting := state.cutting_of(food)) != "uncut":
        return f"{_subject(state, food)} is already {cutting}."
    if "sharp" not in state.traits[knife]:
        return "Cutting something requires a knife."
    return _not_held(state, food) or _not_held(state, knife)


def _cook(state: State, food: str, heat: str) -> str | None:
    if complaint := _not_held(state, food):
        return complaint
    if _kind(state, food) not in FOODS:
        return "Can only cook food."
    return None if _kind(state, heat) in COOKED_BY else "Cooking requires a source of heat."


def _prepare(state: State, *_: str) -> str | None:
    recipe = state.game.recipe
    assert recipe
    if state.room != recipe.room:
        return f"Can only prepare meal in the {state.game.rooms[recipe.room].title}."
    for food, cooking, cutting in recipe.ingredients:
        if state.places[food] != INVENTORY:
            return "You still miss something."
        if state.cooking_of(food) != cooking:
            return "Something still needs to be cooked."
        if state.cutting_of(food) != cutting:
            return "Something still needs to be cut."
    return None


_CHECKS: dict[str, Callable[[State, str, str], str | None]] = {
    "go": _go,
    "take": _take,
    "drop": _drop,
    "put": _put,
    "insert": _insert,
    "open": _open,
    "close": _close,
    "lock": _lock,
    "unlock": _unlock,
    "eat": _eat,
    "drink": _drink,
    "cook": _cook,
    "prepare": _prepare,
    **dict.fromkeys(CUT_BY, _cut),
}

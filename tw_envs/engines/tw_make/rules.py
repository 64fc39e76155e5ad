"""What each action does, and what the game replies. `refusals` says when it cannot be done."""

from collections.abc import Callable
from functools import partial

from .game import CONTAINERS, COOKED_BY, CUT_BY, DOOR, INVENTORY, NOWHERE, Action
from .refusals import refusal
from .state import State
from .wording import describe_inventory, describe_room, filled_in, full_name, listed, the


def perform(state: State, action: Action) -> str:
    """Carry out an action on things that the player can see, or refuse it."""
    return refusal(state, action) or _RULES[action.verb](state, *filter(None, action[1:]))


def _go(state: State, direction: str) -> str:
    state.enter(state.game.rooms[state.room].exits[direction].room)
    return describe_room(state)


def _examine(state: State, thing: str) -> str:
    described = state.game.things[thing]
    paragraphs = [filled_in(state, described.description).strip()] if described.description else []
    if thing in state.contents and state.shows_contents(thing):
        is_container = described.kind in CONTAINERS
        if contents := state.contents[thing]:
            where, verb = "In" if is_container else "On", "are" if len(contents) > 1 else "is"
            paragraphs.append(f"{where} {the(state, thing)} {verb} {listed(state, contents)}.")
        elif is_container and not paragraphs:
            return f"The {described.name} is empty."
    article = "" if described.kind == DOOR else "the "
    return "\n\n".join(paragraphs or [f"You see nothing special about {article}{full_name(state, thing)}."])


def _take(state: State, thing: str, holder: str = "") -> str:
    origin = state.places[thing]
    state.move(thing, INVENTORY)
    state.used_slots += 1
    if origin == state.room:
        return f"You pick up {the(state, thing)} from the ground."
    return f"You take {the(state, thing)} from {the(state, origin)}."


def _let_go(state: State, thing: str, place: str) -> None:
    state.move(thing, place)
    state.used_slots = max(state.used_slots - 1, 0)


def _drop(state: State, thing: str) -> str:
    _let_go(state, thing, state.room)
    return f"You drop {the(state, thing)} on the ground."


def _place(preposition: str, state: State, thing: str, holder: str) -> str:
    _let_go(state, thing, holder)
    return f"You put {the(state, thing)} {preposition} {the(state, holder)}."


def _open(state: State, thing: str) -> str:
    state.change(thing, "closed", "open")
    contents = state.contents.get(thing)
    return f"You open {the(state, thing)}{f', revealing {listed(state, contents)}' if contents else ''}."


def _shut(verb: str, before: str, after: str, state: State, thing: str, key: str = "") -> str:
    state.change(thing, before, after)
    return f"You {verb} {the(state, thing)}."


def _consume(verb: str, state: State, food: str) -> str:
    _let_go(state, food, NOWHERE)
    state.change(food, "edible" if verb == "eat" else "drinkable", "consumed")
    return f"You {verb} {the(state, food)}. Not bad."


def _cut(verb: str, state: State, food: str, knife: str) -> str:
    state.change(food, "uncut", CUT_BY[verb])
    return f"You {verb} {the(state, food)}."


def _cook(state: State, food: str, heat: str) -> str:
    traits = state.traits[food]
    if "cooked" in traits or "burned" in traits:
        state.change(food, "cooked edible", "burned inedible")
        return f"You burned {the(state, food)}!"
    if "needs_cooking" in traits:
        state.change(food, "needs_cooking inedible", "edible")
    way = COOKED_BY[state.game.things[heat].kind]
    state.change(food, "raw", f"cooked {way}")
    return f"You {way} {the(state, food)}."


def _prepare(state: State) -> str:
    assert state.game.recipe
    ingredients, _, meal, _ = state.game.recipe
    for ingredient in ingredients:
        state.move(ingredient.food, NOWHERE)
    state.move(meal, INVENTORY)
    state.change(meal, "", "edible raw")
    state.used_slots = min(state.used_slots, max(state.used_slots - len(ingredients) + 1, 1))
    return "Adding the meal to your inventory."


_RULES: dict[str, Callable[..., str]] = {
    "look": describe_room,
    "inventory": describe_inventory,
    "go": _go,
    "examine": _examine,
    "take": _take,
    "drop": _drop,
    "put": partial(_place, "on"),
    "insert": partial(_place, "into"),
    "open": _open,
    "close": partial(_shut, "close", "open", "closed"),
    "lock": partial(_shut, "lock", "closed", "locked"),
    "unlock": partial(_shut, "unlock", "locked", "closed"),
    "eat": partial(_consume, "eat"),
    "drink": partial(_consume, "drink"),
    "cook": _cook,
    "prepare": _prepare,
    **{verb: partial(_cut, verb) for verb in CUT_BY},
}

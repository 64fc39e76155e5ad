"""The actions that TextWorld lists as admissible, and that the compiled game refuses all the same."""

from .game import INVENTORY, Action
from .state import State


def refusal(state: State, action: Action) -> str | None:
    if action.verb == "take" and len(state.held) >= state.game.capacity:
        return "You're carrying too many things already."
    return _prepare(state) if action.verb == "prepare" else None


def _prepare(state: State) -> str | None:
    assert state.game.recipe
    for food, cooking, cutting in state.game.recipe.ingredients:
        if state.places[food] != INVENTORY:
            return "You still miss something."
        if state.cooking_of(food) != cooking:
            return "Something still needs to be cooked."
        if state.cutting_of(food) != cutting:
            return "Something still needs to be cut."
    return None

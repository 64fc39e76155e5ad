"""The commands that make sense in the quests' house, and the oracle's way through them."""

from collections.abc import Sequence
from functools import cache

from ..engines.interface import Command
from ..world.description import INVENTORY
from ..world.state import State
from .catalogue import BATHROOM, BEDROOM, CHEST_1, CHEST_2, KEY_1, KEY_2, PORTABLES, SHELF, Move

_LINKS = {"take": "from", "unlock": "with", "insert": "into", "put": "on"}
_CHESTS, _KEYS = (CHEST_1, CHEST_2), {CHEST_1: KEY_1, CHEST_2: KEY_2}

ALL_MOVES = (
    *(Move("go", room) for room in (BEDROOM, BATHROOM)),
    *(Move("take", thing, holder) for thing in PORTABLES for holder in (None, *_CHESTS, SHELF)),
    *(Move("unlock", chest, key) for chest in _CHESTS for key in _KEYS.values()),
    *(Move("open", chest) for chest in _CHESTS),
    *(Move("insert", thing, chest) for thing in PORTABLES for chest in _CHESTS),
    *(Move("put", thing, SHELF) for thing in PORTABLES),
)


def spell(move: Move, names: Sequence[str]) -> str:
    if move.verb == "go":
        return "go west" if move.thing == BATHROOM else "go east"
    ending = "" if move.second is None else f" {_LINKS[move.verb]} {names[move.second]}"
    return f"{move.verb} {names[move.thing]}{ending}"


def engine_command(spelt: str) -> Command:
    verb, *words = spelt.split()
    return Command(verb, tuple(words))


@cache
def commands_for(names: tuple[str, ...]) -> dict[str, Move]:
    """Every full command form, in alphabetical order, for a house whose things have these names."""
    return dict(sorted((spell(move, names), move) for move in ALL_MOVES))


def is_admissible(move: Move, state: State) -> bool:
    verb, thing, second = move
    if verb == "go":
        return thing != state.room
    if not all(state.is_at_hand(each) for each in (thing, second) if each is not None):
        return False
    if verb == "take":
        return state.places[thing] < INVENTORY if second is None else state.places[thing] == second
    if verb == "unlock":
        return thing in state.locked and second == _KEYS[thing] and state.holds(_KEYS[thing])
    if verb == "open":
        return thing in state.closed - state.locked
    return state.holds(thing) and second not in state.closed


def is_achieved(last: Move, state: State) -> bool:
    match last.verb:
        case "go":
            return state.room == last.thing
        case "unlock":
            return last.thing not in state.locked
        case "take":
            return state.holds(last.thing)
        case _:
            return state.places[last.thing] == last.second


def next_move(last: Move, state: State) -> Move:
    """Nothing can be closed, locked or lost, so there is always a way."""

    def reach(thing: int) -> Move | None:
        return None if state.room_of(thing) == state.room else Move("go", 1 - state.room)

    def hold(thing: int) -> Move | None:
        place = state.places[thing]
        if place == INVENTORY:
            return None
        return open_(place) or reach(thing) or Move("take", thing, place if place >= 0 else None)

    def key_for(chest: int) -> Move | None:
        return hold(_KEYS[chest]) if chest in state.locked else None

    def unlock(chest: int) -> Move:
        return key_for(chest) or reach(chest) or Move("unlock", chest, _KEYS[chest])

    def open_(place: int) -> Move | None:
        if place not in state.closed:
            return None
        return unlock(place) if place in state.locked else reach(place) or Move("open", place)

    if last.verb == "unlock":
        return unlock(last.thing)
    if last.verb == "go" or last.second is None:
        return last
    if last.verb == "take":
        return hold(last.thing) or last
    return key_for(last.second) or hold(last.thing) or open_(last.second) or reach(last.second) or last


def solution(last: Move, state: State) -> list[Move]:
    """The oracle's moves from `state` to the win."""
    state, moves = state.copy(), []
    while not is_achieved(last, state):
        moves.append(next_move(last, state))
        verb, thing, second = moves[-1]
        if verb == "go":
            state.room = thing
        elif verb in ("unlock", "open"):
            (state.locked if verb == "unlock" else state.closed).remove(thing)
        else:
            state.places[thing] = INVENTORY if verb == "take" or second is None else second
    return moves

"""The commands that TextWorld's logic admits."""

from .game import CONTAINERS, COOKED_BY, CUT_BY, FOODS, INVENTORY, PORTABLES, SUPPORTERS, Game
from .state import State

Commands = dict[str, tuple[str, str, str]]  # with the fields of each one's `Action`, which is slower to make


def admissible_commands(state: State) -> Commands:
    game, traits, held = state.game, state.traits, state.held
    things, cooking = game.things, game.logic.cooking
    may_take = not game.logic.slots or state.used_slots < game.capacity
    loose = held if state.used_slots or not game.logic.slots else ()  # what the player may part with
    commands = {"look": ("look", "", "")}
    if game.logic.offers_inventory:
        commands["inventory"] = ("inventory", "", "")

    for direction, (_, door) in game.rooms[state.room].exits.items():
        if door is None or "open" in traits[door]:
            commands[f"go {direction}"] = ("go", direction, "")
        if door is not None:
            _add_opening(commands, state, door)
            if game.logic.examines_all:
                commands[f"examine {things[door].name}"] = ("examine", door, "")

    for thing in state.contents[state.room]:
        kind, name = things[thing].kind, things[thing].name
        commands[f"examine {name}"] = ("examine", thing, "")
        if kind in PORTABLES:
            if may_take:
                commands[f"take {name}"] = ("take", thing, "")
            continue
        if kind in CONTAINERS:
            _add_opening(commands, state, thing)
        if kind in SUPPORTERS or "open" in traits[thing]:
            for inside in state.contents[thing]:
                commands[f"examine {things[inside].name}"] = ("examine", inside, "")
                if may_take:
                    commands[f"take {things[inside].name} from {name}"] = ("take", inside, thing)
            verb, preposition = ("put", "on") if kind in SUPPORTERS else ("insert", "into")
            for carried in loose:
                commands[f"{verb} {things[carried].name} {preposition} {name}"] = (verb, carried, thing)
        if kind in COOKED_BY:
            for food in held:
                if not traits[food].isdisjoint(("raw", "needs_cooking")) or traits[food] >= {"cooked", "edible"}:
                    commands[f"cook {things[food].name} with {name}"] = ("cook", food, thing)

    for thing in loose:
        name = things[thing].name
        commands[f"drop {name}"] = ("drop", thing, "")
        if things[thing].kind in FOODS and ("edible" in traits[thing] if cooking else not game.logic.tidying):
            commands[f"eat {name}"] = ("eat", thing, "")
        if "drinkable" in traits[thing]:
            commands[f"drink {name}"] = ("drink", thing, "")
    if cooking:
        _add_kitchen_work(commands, state)
    if game.logic.examines_all:
        commands.update({f"examine {things[thing].name}": ("examine", thing, "") for thing in held})
    return commands


def _add_opening(commands: Commands, state: State, thing: str) -> None:
    traits, name = state.traits[thing], state.game.things[thing].name
    if "open" in traits:
        commands[f"close {name}"] = ("close", thing, "")
        return
    if "closed" in traits:
        commands[f"open {name}"] = ("open", thing, "")
    key = state.game.keys.get(thing)
    if key and state.places[key] == INVENTORY and not traits.isdisjoint(("closed", "locked")):
        verb = "unlock" if "locked" in traits else "lock"
        commands[f"{verb} {name} with {state.game.things[key].name}"] = (verb, thing, key)


def _add_kitchen_work(commands: Commands, state: State) -> None:
    things, traits, recipe = state.game.things, state.traits, state.game.recipe
    for knife in state.held:
        if "sharp" in traits[knife]:
            for food in state.held:
                if "uncut" in traits[food]:
                    for verb in CUT_BY:
                        commands[f"{verb} {things[food].name} with {things[knife].name}"] = (verb, food, knife)
    # The logic asks for the first ingredient alone, in any state. The game then wants the rest.
    if recipe and state.room == recipe.room and state.places[recipe.first_food] == INVENTORY:
        commands["prepare meal"] = ("prepare", "", "")


def most_commands(game: Game) -> int:
    """No state has more. The count is that of the best furnished room, with all in hand that can be."""
    things = game.things
    portables = [thing for thing, each in things.items() if each.kind in PORTABLES]
    knives = sum("sharp" in game.traits[thing] for thing in portables)
    hands = max(game.capacity, len(game.contents[INVENTORY])) + 1  # the meal needs no free hand
    most = 0
    for room, described in game.rooms.items():
        furniture = [things[thing].kind for thing in game.contents[room] if things[thing].kind not in PORTABLES]
        heats = sum(kind in COOKED_BY for kind in furniture)
        in_hand = []
        for thing in portables:
            traits, is_food = game.traits[thing], things[thing].kind in FOODS
            uses = is_food * (1 + heats) + ("drinkable" in traits) + ("uncut" in traits) * len(CUT_BY) * knives
            uses += 1 + len(furniture) + game.logic.examines_all
            in_hand.append(max(uses, 2))  # a thing that lies about can be taken and examined
        in_hand.sort(reverse=True)
        fixed = 3 + 3 * len(furniture) + 4 * len(described.exits)
        most = max(most, fixed + sum(in_hand[:hands]) + 2 * len(in_hand[hands:]))
    return most

"""Reads the `.json` of `tw-make` into a `Game`, and refuses whatever the native engine does not know."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from .game import (
    CONTAINERS,
    COOKED_BY,
    CUT_BY,
    DOOR,
    FOODS,
    INVENTORY,
    OPPOSITES,
    PLAYER,
    PORTABLES,
    SUPPORTERS,
    Edition,
    Event,
    Exit,
    Fact,
    Game,
    Ingredient,
    Quest,
    Recipe,
    Room,
    Thing,
    UnknownGame,
)
from .logic import fingerprint, recognise
from .markup import read_markup
from .nouns import confusable
from .state import State

Json = Mapping[str, Any]
Facts = Mapping[str, list[tuple[str, ...]]]  # the arguments of each fact, by its name

_FURNITURE = CONTAINERS | SUPPORTERS
_THINGS = PORTABLES | _FURNITURE | {DOOR}
_BOOKKEEPING = {PLAYER, INVENTORY, "r", "RECIPE", "ingredient", "slot"}
_COOKING, _CUTTING = {"raw", *COOKED_BY.values()}, {"uncut", *CUT_BY.values()}
_POSITIONS = {"open", "closed", "locked"}
_FOOD_TRAITS = {"edible", "inedible", "needs_cooking", "cooked", "cookable", "cuttable", "drinkable"}
_TRAITS = (
    dict.fromkeys(CONTAINERS | {DOOR}, _POSITIONS)
    | dict.fromkeys(FOODS, _FOOD_TRAITS | _COOKING | _CUTTING | {f"ingredient_{place}" for place in range(1, 6)})
    | {"o": {"sharp"}, "ingredient": _COOKING | _CUTTING, "slot": {"free", "used"}}
)
_RELATIONS = {"at", "in", "on", "match", "link", "free", "base", "out", "cooking_location"}
_RELATIONS |= {f"{direction}_of" for direction in OPPOSITES}
_QUEST_TRAITS = _POSITIONS | {"consumed", "burned", *COOKED_BY.values(), *CUT_BY.values()}
_NAME = re.compile(r"[A-Za-z0-9]+(?:(?:[ -]|(?<=[A-Za-z])'(?=[A-Za-z]))[A-Za-z0-9]+)*")
_INFORM_CAPACITY, _INFORM_LARGEST = 100, 2**15 - 1


def objective_of(data: Json) -> str:
    given: str | None = data["objective"]
    return "\nAND\n".join(quest["desc"] for quest in data["quests"] if quest["desc"]) if given is None else given


def max_score_of(data: Json) -> float:
    quests = [quest for quest in data["quests"] if not quest.get("optional") or quest["reward"] > 0]
    endless = any(quest.get("repeatable") and quest["reward"] > 0 for quest in quests)
    return float("inf") if endless else sum(quest["reward"] for quest in quests)


def digest_of(data: Json) -> str:
    """A hash of the game itself, whatever the layout and metadata of its file and the order of what has none."""

    def facts(listed: list[Json]) -> list[tuple[str, ...]]:
        return sorted((fact["name"], *_arguments(fact)) for fact in listed)

    def events(quest: Json, key: str) -> list[list[tuple[str, ...]]]:
        return sorted(facts(event["condition"]["preconditions"]) for event in quest[key])

    quests = [
        [events(quest, "win_events"), events(quest, "fail_events"), quest["reward"]]
        + [bool(quest.get(flag)) for flag in ("optional", "repeatable")]
        for quest in data["quests"]
    ]
    texts = sorted([entity, info["type"], info["name"] or "", info["desc"] or ""] for entity, info in data["infos"])
    game = [fingerprint(data["KB"]["logic"]), facts(data["world"]), texts, sorted(quests), objective_of(data)]
    return hashlib.sha256(json.dumps(game).encode()).hexdigest()[:16]


def load_game(data: Json, edition: Edition | None = Edition.CURRENT) -> Game:
    """Raises `UnknownGame`, with the reason, unless the native engine plays this game as the compiled one does."""
    _expect(data.get("version", 1) == 1, f"is in version {data.get('version')} of TextWorld's format")
    logic, infos = recognise(data["KB"]["logic"]), dict(data["infos"])
    if edition is None or (edition == Edition.GATA and logic.offers_inventory):
        raise UnknownGame("was compiled by a version of TextWorld whose wording is not known")
    kinds = {entity: info["type"] for entity, info in infos.items()}
    _expect(set(kinds.values()) <= _THINGS | _BOOKKEEPING, "has a thing of a type that tw-make never uses")
    facts, traits = _sorted_facts(data["world"], kinds)
    things = _things({thing: info for thing, info in infos.items() if kinds[thing] in _THINGS})
    keys = {lock: key for key, lock in facts["match"]}
    _expect(len(keys) == len(facts["match"]), "has a lock with two keys")
    starts = [room for thing, room in facts["at"] if thing == PLAYER]
    _expect(len(starts) == 1, "does not say where the player starts")
    slots = [traits[slot] for slot, kind in kinds.items() if kind == "slot"]
    rooms = _rooms({room: info for room, info in infos.items() if kinds[room] == "r"}, things, facts, traits)
    ways = (room.exits.get(side) for room in rooms.values() for side in ("west", "south", "north", "east"))
    quests = tuple(_quest(quest, facts) for quest in data["quests"])
    # Inform keeps things in the order in which the facts first mention them.
    mentioned = list(dict.fromkeys(fact["arguments"][0]["name"] for fact in data["world"]))
    game = Game(
        logic=logic,
        edition=edition,
        objective=objective_of(data),
        rooms=rooms,
        doors=tuple(dict.fromkeys(way.door for way in ways if way and way.door)),
        things=things,
        confusable=confusable(things),
        keys=keys,
        recipe=_recipe(mentioned, facts, traits) if logic.cooking else None,
        quests=quests,
        concerned=_concerned(quests),
        required_quests=frozenset(
            index for index, quest in enumerate(data["quests"]) if quest["win_events"] and not quest.get("optional")
        ),
        max_score=int(max_score_of(data)),
        capacity=len(slots) if logic.slots else _INFORM_CAPACITY,
        first_room=starts[0],
        contents=_contents(mentioned, facts, kinds),
        traits={thing: frozenset(traits[thing]) for thing in things},
        used_slots=sum("used" in slot for slot in slots),
    )
    _check_start(game)
    return game


def _expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise UnknownGame(otherwise)


def _arguments(fact: Json) -> tuple[str, ...]:
    return tuple([argument["name"] for argument in fact["arguments"]])


def _sorted_facts(world: list[Json], kinds: Mapping[str, str]) -> tuple[Facts, Mapping[str, set[str]]]:
    """The relations by name, and each entity's traits."""
    facts, traits = defaultdict(list), defaultdict(set)
    for fact in world:
        name, arguments = fact["name"], _arguments(fact)
        if len(arguments) == 1 and name in _TRAITS.get(kinds[arguments[0]], ()):
            traits[arguments[0]].add(name)
        elif len(arguments) > 1 and name in _RELATIONS:
            facts[name].append(arguments)
        else:
            raise UnknownGame(f"starts with the fact {name}({', '.join(arguments)})")
    return facts, traits


def _things(infos: Mapping[str, Json]) -> dict[str, Thing]:
    kinds, things = {thing: info["type"] for thing, info in infos.items()}, {}
    for thing, info in infos.items():
        name, article = info["name"], info.get("indefinite")
        _expect(_NAME.fullmatch(name or "") and not info.get("definite"), f"has the unusual name {name!r}")
        _expect(not article or _NAME.fullmatch(article), f"has the unusual article {article!r}")
        description = read_markup(info["desc"], thing, kinds)
        things[thing] = Thing(info["type"], name, article, tuple(info.get("synonyms") or ()), description)
    _expect(len({thing.name.lower() for thing in things.values()}) == len(things), "has two things of one name")
    return things


def _rooms(
    infos: Mapping[str, Json], things: Mapping[str, Thing], facts: Facts, traits: Mapping[str, set[str]]
) -> dict[str, Room]:
    doors = {(room, other): door for room, door, other in facts["link"]}
    exits: dict[str, dict[str, Exit]] = {room: {} for room in infos}
    for direction in OPPOSITES:
        for other, room in facts[f"{direction}_of"]:
            exits[room][direction] = Exit(other, doors.get((room, other)))
    free, ways = set(facts["free"]), set()
    for room in exits:
        for direction, (other, door) in exits[room].items():
            _expect(exits[other].get(OPPOSITES[direction]) == (room, door), "has an exit that leads one way only")
            is_free = door is None or "open" in traits[door]
            _expect(((room, other) in free) == is_free, "has an exit whose facts contradict each other")
            ways.add((room, other))
    _expect(doors.keys() <= ways, "has a door without a direction")
    kinds, rooms = {thing: described.kind for thing, described in things.items()}, {}
    for room, info in infos.items():
        _expect(_NAME.fullmatch(info["name"]), f"has the unusual name {info['name']!r}")
        rooms[room] = Room(f"-= {info['name'].title()} =-", read_markup(info["desc"], room, kinds), exits[room])
    return rooms


def _contents(mentioned: list[str], facts: Facts, kinds: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    placings = [pair for name in ("at", "in", "on") for pair in facts[name] if kinds[pair[0]] in _THINGS]
    places = {pair[0]: pair[1] for pair in placings}
    _expect(len(places) == len(placings), "has a thing in two places")
    holders = _FURNITURE | {"r", INVENTORY}
    contents: dict[str, tuple[str, ...]] = {holder: () for holder, kind in kinds.items() if kind in holders}
    for thing in mentioned:
        if thing in places:
            fits = kinds[thing] in PORTABLES or (kinds[thing] in _FURNITURE and kinds[places[thing]] == "r")
            _expect(fits and places[thing] in contents, f"has {thing} in an unusual place")
            contents[places[thing]] += (thing,)
    return contents


def _recipe(mentioned: list[str], facts: Facts, traits: Mapping[str, set[str]]) -> Recipe:
    firsts = [food for food, _ in facts["base"] if "ingredient_1" in traits[food]]
    _expect(len(facts["out"]) == len(facts["cooking_location"]) == len(firsts) == 1, "has no single recipe")
    ingredients = []
    for food, ingredient in sorted(facts["base"], key=lambda pair: mentioned.index(pair[1])):
        cooking, cutting = traits[ingredient] & _COOKING, traits[ingredient] & _CUTTING
        _expect(len(cooking) == len(cutting) == 1, "has an unusual recipe")
        ingredients.append(Ingredient(food, *cooking, *cutting))
    return Recipe(tuple(ingredients), firsts[0], facts["out"][0][0], facts["cooking_location"][0][0])


def _quest(quest: Json, facts: Facts) -> Quest:
    _expect(not quest.get("repeatable"), "has a quest that pays more than once")
    _expect(isinstance(quest["reward"], int), f"has the reward {quest['reward']!r}")
    win, fail = (tuple(_event(event, facts) for event in quest[key]) for key in ("win_events", "fail_events"))
    return Quest(win, fail, quest["reward"])


def _concerned(quests: tuple[Quest, ...]) -> dict[str, frozenset[int]]:
    concerned = defaultdict(set)
    for index, quest in enumerate(quests):
        for event in (*quest.win_events, *quest.fail_events):
            for fact in event:
                concerned[fact.subject].add(index)
    return {subject: frozenset(indices) for subject, indices in concerned.items()}


def _event(event: Json, facts: Facts) -> Event:
    wanted = []
    for fact in event["condition"]["preconditions"]:
        name, arguments = fact["name"], _arguments(fact)
        if name in ("at", "in", "on") and fact["arguments"][0]["type"] in PORTABLES | _FURNITURE | {PLAYER}:
            wanted.append(Fact("in", *arguments))
        elif name == "eaten":  # to Inform, anything that is out of play
            wanted.append(Fact("in", arguments[0]))
        elif name in _QUEST_TRAITS and fact["arguments"][0]["type"] in _THINGS:
            wanted.append(Fact(name, arguments[0]))
        else:  # Inform is told nothing of `link` and `free`, and keys and exits never change
            is_fixed = (name == "match" or name.endswith("_of")) and arguments in facts[name]
            _expect(is_fixed or name in ("link", "free"), f"has a quest that asks for {name}({', '.join(arguments)})")
    return tuple(wanted)


def _check_start(game: Game) -> None:
    for thing, described in game.things.items():
        traits = game.traits[thing]
        sound = all(len(traits & exclusive) < 2 for exclusive in (_POSITIONS, _COOKING, _CUTTING))
        if described.kind == DOOR:
            sound &= bool(traits)
        elif described.kind in FOODS and game.logic.cooking:
            sound &= len(traits & {"edible", "inedible"}) == 1
            sound &= "needs_cooking" not in traits or not traits & {"edible", "cooked", *_COOKING}
        elif described.kind in PORTABLES and not game.logic.cooking:
            sound &= not traits if game.logic.tidying else traits <= {"edible"}
        _expect(sound, f"has facts about {described.name!r} that tw-make never combines")
    _expect(sum(abs(quest.reward) for quest in game.quests) <= _INFORM_LARGEST, "has scores too large for Inform")
    _expect(game.used_slots <= len(game.contents[INVENTORY]), "has an inventory whose slots are miscounted")
    if game.edition < Edition.CURRENT:  # the top score must mean the same as finishing the required quests
        pays = [
            quest.reward > 0 if index in game.required_quests else not quest.reward
            for index, quest in enumerate(game.quests)
        ]
        _expect(all(pays) and game.max_score > 0, "has rewards that its version of TextWorld counts otherwise")
    state = State(game)
    events = (event for quest in game.quests for event in (*quest.win_events, *quest.fail_events))
    _expect(not any(map(state.holds, events)), "has a quest that is decided before the first move")

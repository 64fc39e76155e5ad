"""Finds a way to win from any state, for the oracle."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from .admissible import admissible_commands
from .game import (
    COOKED_BY,
    CUT_BY,
    DOOR,
    INVENTORY,
    NOWHERE,
    PLAYER,
    PORTABLES,
    SUPPORTERS,
    Action,
    Event,
    Fact,
)
from .refusals import refusal
from .rules import perform
from .scoring import end_turn
from .state import State

MOST_HELD = 12  # with more in hand, the commands might not all fit into an observation
_MOST_ATTEMPTS = 2_000  # at finishing a quest, in one search
_MOST_DEPTH = 60  # of needs within needs; only a key locked behind its own door goes deeper


def winning_commands(state: State, read_recipe: bool = False) -> list[str] | None:
    """Admissible commands that win, or None if none are found.

    The plan finishes the nearest quest first, and goes back on a choice that spoils another. It is short,
    though not always the shortest. With `read_recipe`, it starts at the cookbook, as a player would have to.
    """
    game = state.game
    paying = {index for index, quest in enumerate(game.quests) if quest.win_events and quest.reward > 0}
    for wanted in dict.fromkeys((game.required_quests | paying, game.required_quests)):
        for start in _openings(state, read_recipe):
            attempts = iter(range(_MOST_ATTEMPTS))
            if game.required_quests and (end := _search(start, sorted(wanted), attempts)):
                return _commands(state, end.actions)
    return None


def cookbook_of(state: State) -> str | None:
    return next((thing for thing, each in state.game.things.items() if "recipe" in each.synonyms), None)


def _openings(state: State, read_recipe: bool) -> Iterator["_Rehearsal"]:
    if read_recipe and (cookbook := cookbook_of(state)):
        reader = _Rehearsal(state)
        with suppress(_Halt):
            reader.examine(cookbook)
            yield reader
    yield _Rehearsal(state)


def _search(start: "_Rehearsal", wanted: Sequence[int], attempts: Iterator[int]) -> "_Rehearsal | None":
    if start.state.won:
        return start
    ways = []
    for index in wanted:
        for event in () if index in start.state.finished else start.state.game.quests[index].win_events:
            if next(attempts, None) is None:
                return None
            way = _Rehearsal(start.state, start.actions)
            with suppress(_Halt):
                way.bring_about(event)
            if way.state.won or (index in way.state.finished and not way.state.lost):
                ways.append(way)
    # A way that wins before every wanted quest has paid comes last.
    ways.sort(key=lambda way: (way.state.won and not way.state.finished.issuperset(wanted), len(way.actions)))
    return next(filter(None, (_search(way, wanted, attempts) for way in ways)), None)


def _commands(start: State, actions: list[Action]) -> list[str] | None:
    state, commands = start.copy(), []
    for action in actions:
        commands += [command for command, fields in admissible_commands(state).items() if fields == action]
        perform(state, action)
    return commands if len(commands) == len(actions) else None


class _Halt(Exception):
    """The way that is being tried goes no further: it is barred, or the game is over."""


class _Rehearsal:
    """Plays on a copy of the state, and keeps the actions."""

    def __init__(self, state: State, actions: Sequence[Action] = ()) -> None:
        self.state, self.game, self.actions = state.copy(), state.game, list(actions)
        self._depth = 0

    def examine(self, thing: str) -> None:
        if thing in self.state.held:  # cooking games offer no look at what is in hand
            self._do("drop", thing)
        self._reach(thing)
        self._do("examine", thing)

    def bring_about(self, event: Event) -> None:
        """One fact may undo another, as fetching a thing leaves a room, so the facts are gone through again."""
        for _ in range(3):
            for fact in sorted(event, key=self._urgency):
                if not self.state.holds((fact,)):
                    self._make_true(fact)

    def _urgency(self, fact: Fact) -> int:
        """Things are fetched and placed first, then doors and lids are set, and last the player walks."""
        return 2 if fact.subject == PLAYER else int(self.game.things[fact.subject].kind not in PORTABLES)

    def _make_true(self, fact: Fact) -> None:
        name, thing, place = fact
        if thing == PLAYER:
            self._walk_to(place)
        elif name in ("open", "closed", "locked"):
            self._set(thing, name)
        elif name == "consumed" or (name == "in" and place == NOWHERE):
            self._hold(thing)
            self._do("drink" if "drinkable" in self.state.traits[thing] else "eat", thing)
        elif name == "in":
            self._put(thing, place)
        elif name in CUT_BY.values():
            knife = next((tool for tool, traits in self.state.traits.items() if "sharp" in traits), NOWHERE)
            self._hold(thing, knife)
            self._do(next(verb for verb, result in CUT_BY.items() if result == name), thing, knife)
        else:
            heat = next((each for each, it in self.game.things.items() if COOKED_BY.get(it.kind) == name), NOWHERE)
            self._hold(thing)
            self._reach(heat)
            self._do("cook", thing, heat)

    def _put(self, thing: str, place: str) -> None:
        self._hold(thing)
        if place in self.game.rooms:
            self._walk_to(place)
            self._do("drop", thing)
        elif place != INVENTORY:
            self._reach_into(place)
            self._do("put" if self.game.things[place].kind in SUPPORTERS else "insert", thing, place)

    def _hold(self, *things: str) -> None:
        state, recipe = self.state, self.game.recipe
        while missing := [thing for thing in things if thing not in state.held]:
            thing = min(missing, key=lambda each: self._room_of(each) != state.room)
            if recipe and thing == recipe.meal and not state.places[thing]:
                self._hold(*[ingredient.food for ingredient in recipe.ingredients])
                self._walk_to(recipe.room)
                self._do("prepare")
                continue
            self._reach(thing)
            if thing not in state.held:  # it may have been the key to a door on the way
                self._make_room(things)
                self._do("take", thing, "" if state.places[thing] == state.room else state.places[thing])

    def _make_room(self, kept: Sequence[str]) -> None:
        """Drop what no quest speaks of before anything else."""
        state = self.state
        while len(state.held) >= min(self.game.capacity, MOST_HELD if self.game.logic.cooking else self.game.capacity):
            spare = [thing for thing in state.held if thing not in kept]
            if not spare:
                raise _Halt
            needed = {fact.subject for quest in self.game.quests for event in quest.fail_events for fact in event}
            self._do("drop", min(spare, key=lambda thing: (thing in needed, "sharp" in state.traits[thing])))

    def _room_of(self, thing: str) -> str:
        place = self.state.places.get(thing, NOWHERE)
        return self.state.places.get(place, place)

    def _reach(self, thing: str) -> None:
        """Stand where the thing can be touched."""
        place = self.state.places.get(thing, NOWHERE)
        if thing in self.game.things and self.game.things[thing].kind == DOOR:
            rooms = self.game.rooms.items()
            self._walk_to(*[name for name, room in rooms if any(way.door == thing for way in room.exits.values())])
        elif place in self.game.things:
            self._reach_into(place)
        else:
            self._walk_to(place)

    def _reach_into(self, holder: str) -> None:
        if not self.state.shows_contents(holder):
            self._set(holder, "open")
        self._reach(holder)

    def _set(self, thing: str, position: str) -> None:
        """Make a door or container open, closed or locked."""
        self._depth += 1
        traits, key = self.state.traits, self.game.keys.get(thing, NOWHERE)
        if self._depth > _MOST_DEPTH:
            raise _Halt
        if position == "locked" or "locked" in traits[thing]:
            self._hold(key)
        self._reach(thing)
        if "locked" in traits[thing] and position != "locked":
            self._do("unlock", thing, key)
        if ("open" in traits[thing]) != (position == "open"):
            self._do("open" if position == "open" else "close", thing)
        if position not in traits[thing]:
            self._do("lock", thing, key)
        self._depth -= 1

    def _walk_to(self, *rooms: str) -> None:
        while self.state.room not in rooms:
            steps = self._route(rooms, through_locks=False) or self._route(rooms, through_locks=True)
            if not steps:
                raise _Halt
            traits = self.state.traits
            if locked := [door for _, door in steps if door and "locked" in traits[door]]:
                self._set(locked[0], "open")
                continue
            for direction, door in steps:
                if door and "open" not in traits[door]:
                    self._do("open", door)
                self._do("go", direction)

    def _route(self, rooms: Sequence[str], through_locks: bool) -> list[tuple[str, str | None]]:
        """The direction and door of each step to the nearest of the rooms. Empty where there is no way."""
        came_by: dict[str, tuple[str, str, str | None]] = {}
        frontier = [self.state.room]
        for room in frontier:
            if room in rooms:
                steps = []
                while room != self.state.room:
                    room, direction, door = came_by[room]
                    steps.append((direction, door))
                return steps[::-1]
            for direction, (other, door) in self.game.rooms[room].exits.items():
                is_barred = (
                    door and "locked" in self.state.traits[door] and not (through_locks and door in self.game.keys)
                )
                if other not in came_by and not is_barred:
                    came_by[other] = room, direction, door
                    frontier.append(other)
        return []

    def _do(self, verb: str, noun: str = "", second: str = "") -> None:
        state, action = self.state, Action(verb, noun, second)
        lacks_slot = (
            self.game.logic.slots and not state.used_slots and verb in ("drop", "put", "insert", "eat", "drink")
        )
        if lacks_slot or refusal(state, action):
            raise _Halt
        perform(state, action)
        end_turn(state)
        self.actions.append(action)
        if state.won or state.lost:
            raise _Halt

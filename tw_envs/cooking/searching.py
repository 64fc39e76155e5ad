"""An oracle that has to find the kitchen and the food, since it knows only what it has seen."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from ..engines.tw_make.game import CONTAINERS, COOKED_BY, CUT_BY, INVENTORY, Action
from ..engines.tw_make.planning import cookbook_of
from ..engines.tw_make.state import State

_VERBS = {result: verb for verb, result in CUT_BY.items()}
_HEATS = {result: kind for kind, result in COOKED_BY.items()}

Job = tuple[str, Action]  # with the room to do it in


def next_action(state: State, trail: Sequence[str], has_read: bool) -> Action | None:
    """The next step of a player who has walked through the rooms of `trail`, or None if nothing is left to try.

    It does what can be done where it stands. Otherwise it heads for the nearest job of the most urgent kind.
    """
    player = _Searcher(state, trail)
    kinds = list(player.cooking_jobs() if has_read else player.reading_jobs())
    here = (action for jobs in kinds for room, action in jobs if room == state.room and action.verb != "go")
    if action := next(here, None):
        return action
    for jobs in filter(None, kinds):
        room, action = min(jobs, key=lambda job: len(player.routes[job[0]]))
        direction = (*player.routes[room], action.noun)[0]
        door = state.game.rooms[state.room].exits[direction].door
        return Action("open", door) if door and "open" not in state.traits[door] else Action("go", direction)
    return None


class _Searcher:
    def __init__(self, state: State, trail: Sequence[str]) -> None:
        self.state, self.game = state, state.game
        self.walked = {frozenset(step) for step in pairwise(trail)}
        self.routes: dict[str, list[str]] = {state.room: []}  # the directions to each room that it has been in
        for room in (queue := [state.room]):
            for direction, (other, _) in self.game.rooms[room].exits.items():
                if other not in self.routes and frozenset((room, other)) in self.walked:
                    self.routes[other] = [*self.routes[room], direction]
                    queue.append(other)

    def reading_jobs(self) -> Iterator[list[Job]]:
        cookbook = cookbook_of(self.state) or ""
        if cookbook in self.state.held:  # no look is offered at what is in hand
            yield [(self.state.room, Action("drop", cookbook))]
        elif room := self._seen_in(cookbook):
            yield [(room, Action("examine", cookbook))]
        else:
            yield self._untried_exits()
            yield self._closed_containers()

    def cooking_jobs(self) -> Iterator[list[Job]]:
        state, recipe, here = self.state, self.game.recipe, self.state.room
        assert recipe
        is_prepared = bool(state.places[recipe.meal])
        left = () if is_prepared else recipe.ingredients
        cuts = {food: _VERBS[cutting] for food, _, cutting in left if state.cutting_of(food) != cutting}
        heats = {food: self._heat(cooking) for food, cooking, _ in left if state.cooking_of(food) != cooking}
        knife = next(thing for thing, traits in state.traits.items() if "sharp" in traits)
        needed = [recipe.meal] if is_prepared else [knife] * bool(cuts) + [food for food, *_ in left]
        missing = [thing for thing in needed if thing not in state.held]
        if len(needed) > self.game.capacity:  # the rest must wait until the knife can be put down
            missing = [thing for thing in missing if thing == knife or thing in cuts]
        in_hand = [thing for thing in needed if thing in state.held]

        if knife in state.held:
            yield [(here, Action(cuts[food], food, knife)) for food in in_hand if food in cuts]
        fetching = [(room, self._take(thing, needed, [*cuts])) for thing in missing if (room := self._seen_in(thing))]
        if not all(map(self._seen_in, missing)):
            fetching += self._closed_containers() + self._untried_exits()
        elif not all(map(self._seen_in, heats.values())):
            fetching += self._untried_exits()
        yield fetching
        cooking = ((self._seen_in(heats[food]), Action("cook", food, heats[food])) for food in in_hand if food in heats)
        yield [(room, action) for room, action in cooking if room]
        if not (missing or cuts or heats):
            yield [(here, Action("eat", recipe.meal)) if is_prepared else (recipe.room, Action("prepare"))]

    def _take(self, thing: str, needed: Sequence[str], uncut: Sequence[str]) -> Action:
        """With full hands, it first drops what it can best do without."""
        state, place = self.state, self.state.places[thing]
        if len(state.held) < self.game.capacity:
            return Action("take", thing, "" if place in self.game.rooms else place)
        worth = {each: (each in needed, "sharp" in state.traits[each], each in uncut) for each in state.held}
        return Action("drop", min(worth, key=worth.__getitem__))

    def _seen_in(self, thing: str) -> str | None:
        """The room where the thing lies in plain sight, if the player has been there."""
        place = self.state.places.get(thing, "")
        if place in self.game.things and self.state.shows_contents(place):
            place = self.state.places[place]
        return place if place in self.routes else None

    def _heat(self, cooking: str) -> str:
        return next((thing for thing, each in self.game.things.items() if each.kind == _HEATS.get(cooking)), INVENTORY)

    def _closed_containers(self) -> list[Job]:
        """No game starts with anything in the oven, so that comes last."""
        closed = [
            (room, Action("open", thing))
            for room in self.routes
            for thing in self.state.contents[room]
            if self.game.things[thing].kind in CONTAINERS and "closed" in self.state.traits[thing]
        ]
        stores = [job for job in closed if self.game.things[job[1].noun].kind not in COOKED_BY]
        return stores if stores or self._untried_exits() else closed

    def _untried_exits(self) -> list[Job]:
        """In each room, those behind a closed door come last."""
        exits = [
            (bool(door and "open" not in self.state.traits[door]), direction, room)
            for room in self.routes
            for direction, (other, door) in self.game.rooms[room].exits.items()
            if frozenset((room, other)) not in self.walked
        ]
        return [(room, Action("go", direction)) for _, direction, room in sorted(exits, key=lambda each: each[:2])]

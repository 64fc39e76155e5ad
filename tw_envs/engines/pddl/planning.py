"""An expert for household tasks: fetch things, treat them, put them somewhere, or take them to a lamp.

It knows ALFWorld's predicates and no command. It drafts a list of errands for each choice of things that would meet
the goal, and the game itself turns the shortest draft into commands, so that a plan that is returned wins.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from random import Random
from typing import NamedTuple

from .game import PddlGame, State
from .grammar import DENIED
from .queries import Fact, function, tuple_code
from .syntax import Case, Unplayable

Wish = tuple[str, Fact]

_DETOUR = 3  # steps at most: there, open, and back
_FOUND = ("holds", "istoggled")  # the errands that end a search
_HOUSEHOLD = {
    "atlocation": 2,
    "receptacleatlocation": 2,
    "inreceptacle": 2,
    "holds": 2,
    "objecttype": 2,
    "receptacletype": 2,
    "cancontain": 2,
    "pickupable": 1,
    "openable": 1,
    "opened": 1,
}


class Errand(NamedTuple):
    """One command: it makes a fact true, at a receptacle."""

    predicate: str
    fact: Fact
    receptacle: int
    is_find: bool = False  # it leads to a thing that a player would have to look for


class _Stuck(Exception):
    pass


def knows_rules(game: PddlGame) -> bool:
    """Whether the game is about a household, in ALFWorld's terms."""
    declared = game.rules.domain.predicates
    return all(len(declared.get(predicate, ())) == size for predicate, size in _HOUSEHOLD.items())


def winning_commands(game: PddlGame, state: State) -> list[str] | None:
    """Commands that win from `state`, or None if the expert finds none. It knows where everything is."""
    if state.won:
        return []
    return _plan(_House(game, state), frozenset())[1] if _is_household(game, state) else None


def searching_commands(game: PddlGame, state: State, steps: int, detours: float, dice: Random) -> list[str] | None:
    """The next few commands of an expert who wins within `steps`, and whose play shows how to search.

    It prefers things that it has seen. Where it would walk to one that it has not, it looks into another unseen
    place with the chance `detours`, and it opens whatever is closed there.
    """
    if state.won or not _is_household(game, state):
        return winning_commands(game, state)
    house = _House(game, state)
    unseen = house.unseen()
    errands, commands = _plan(house, unseen)
    if commands is None or len(commands) + _DETOUR > steps:
        return winning_commands(game, state)
    guesses = [place for place, errand in enumerate(errands) if errand.is_find and errand.receptacle in unseen]
    if not guesses or guesses[0] > 0:
        return commands[: guesses[0]] if guesses else commands
    if here := sorted(each for each in unseen if house.spots[each] == house.spot):
        errand = Errand("opened", (here[-1],), here[-1])
    elif dice.random() < detours:
        place = dice.choice(sorted(unseen))
        errand = Errand("atlocation", (house.agent, house.spots[place]), place)
    else:
        errand = errands[0]
    return [_command_for(errand, game, state) or commands[0]]


def _is_household(game: PddlGame, state: State) -> bool:
    return knows_rules(game) and len(game.facts_of(state, "atlocation")) == 1


def _plan(house: "_House", unseen: frozenset[int]) -> tuple[list[Errand], list[str] | None]:
    """The errands and commands of the shortest way to win, among those that put off the `unseen` places longest."""
    drafts = []
    for wishes in _ways_to_win(house.game):
        with suppress(_Stuck):
            drafts.append(_Draft(house).errands_for(wishes))
    drafts.sort(key=len)
    if unseen:
        drafts.sort(key=lambda errands: [each.receptacle in unseen for each in errands if each.predicate in _FOUND])
    for errands in drafts:
        if commands := _commands_for(errands, house.game, house.state):
            return errands, commands
    return [], None


@lru_cache(maxsize=256)
def _ways_to_win(game: PddlGame) -> list[tuple[Wish, ...]]:
    """The changing facts that the goal wants, for each choice of things that the lasting facts allow."""
    ways = set()
    for case in game.goal:
        lasting = tuple(each for each in case.literals if each.predicate not in game.rules.slots)
        wanted = [each for each in case.literals if each not in lasting and each.is_true]
        wishes = "".join(f"({each.predicate!r}, {tuple_code(each.terms)})," for each in wanted)
        with suppress(Unplayable):  # too many ways to list
            clauses = game.rules.compiler.clauses(Case(case.variables, lasting))
            ways.update(function(f"[({wishes}) {clauses}]")(game.initial, game.tables))
    return sorted(ways, reverse=True)  # lower numbers in the names first


def _commands_for(errands: Sequence[Errand], game: PddlGame, state: State) -> list[str] | None:
    commands = []
    for errand in errands:
        if not (command := _command_for(errand, game, state)):
            return None
        commands.append(command)
        state = game.play(state, command)
        if state.won:
            return commands
    return None


def _command_for(errand: Errand, game: PddlGame, state: State) -> str | None:
    for command, (number, things) in state.commands.items():
        if errand.receptacle in things and errand.fact[-1] in things:
            fluents = game.rules.actions[number].successor(state.fluents, game.tables, *things)
            if errand.fact in game.facts_of(state._replace(fluents=fluents), errand.predicate):
                return command
    return None


class _House:
    """A state, laid out for drafting."""

    def __init__(self, game: PddlGame, state: State) -> None:
        self.game, self.state = game, state
        ((self.agent, self.spot),) = game.facts_of(state, "atlocation")
        self.held = next((fact[1] for fact in game.facts_of(state, "holds")), None)
        self.spots = {fact[0]: fact[1] for fact in sorted(game.tables["receptacleatlocation"], reverse=True)}
        self.closed = {fact[0] for fact in game.tables["openable"] - game.facts_of(state, "opened")}
        self.places: dict[int, list[int]] = defaultdict(list)  # a thing can be in several
        for thing, receptacle in sorted(game.facts_of(state, "inreceptacle"), reverse=True):
            if receptacle in self.spots:
                self.places[thing].append(receptacle)
        self._sites: dict[Wish, list[int]] = {}

    def is_true(self, predicate: str, fact: Fact) -> bool:
        return fact in self.game.facts_of(self.state, predicate)

    def unseen(self) -> frozenset[int]:
        """The receptacles whose contents the player cannot know. The state records what has been left and shut."""
        visited = {self.spot, *(fact[1] for fact in self.game.facts_of(self.state, DENIED + "atlocation"))}
        never_opened = self.closed - {fact[0] for fact in self.game.facts_of(self.state, DENIED + "opened")}
        return frozenset(each for each, spot in self.spots.items() if spot not in visited or each in never_opened)

    def sites(self, predicate: str, thing: int) -> list[int]:
        """The receptacles at which a thing can be treated, or for `inreceptacle` put down."""
        if (predicate, (thing,)) not in self._sites:
            tables = self.game.tables
            if predicate == "inreceptacle":
                kinds = tables["objecttype 10"].get((thing,), ())
                takers = [taker for kind in kinds for taker in tables["cancontain 01"].get(kind, ())]
                found = {fact[0] for taker in takers for fact in tables["receptacletype 01"].get(taker, ())}
            else:
                found = {each for things in self.game.achievers(predicate, (thing,)) for each in things}
            self._sites[predicate, (thing,)] = [receptacle for receptacle in self.spots if receptacle in found]
        return self._sites[predicate, (thing,)]


class _Draft:
    def __init__(self, house: _House) -> None:
        self.house, self.spot, self.held = house, house.spot, house.held
        self.opened: set[int] = set()
        self.errands: list[Errand] = []

    def errands_for(self, wishes: Sequence[Wish]) -> list[Errand]:
        house = self.house
        homes = {fact[0]: fact[1] for predicate, fact in wishes if predicate == "inreceptacle"}
        lamps = [fact[0] for predicate, fact in wishes if predicate == "istoggled"]
        carried = [fact[1] for predicate, fact in wishes if predicate == "holds"]
        treatments = [wish for wish in wishes if len(wish[1]) == 1 and wish[0] != "istoggled"]
        for thing in dict.fromkeys([*homes, *carried]):
            lacking = [name for name, fact in treatments if fact == (thing,) and not house.is_true(name, fact)]
            is_home = thing not in homes or homes[thing] in house.places[thing]
            if is_home and not lacking and thing not in carried:
                continue
            self._fetch(thing)
            for predicate in lacking:
                site = self._nearest(house.sites(predicate, thing))
                self._go(site)
                self.errands.append(Errand(predicate, (thing,), site))
            if thing in homes:
                self._put(homes[thing])
        for lamp in lamps:
            stand = homes[lamp] if lamp in homes else self._nearest(house.places[lamp])
            self._go(stand, is_find=True)
            if not house.is_true("istoggled", (lamp,)):
                self.errands.append(Errand("istoggled", (lamp,), stand))
        return self.errands

    def _fetch(self, thing: int) -> None:
        house = self.house
        if self.held == thing:
            return
        if not house.is_true("pickupable", (thing,)):
            raise _Stuck
        source = self._nearest(house.places[thing])
        if self.held is not None:
            self._put(self._nearest(house.sites("inreceptacle", self.held), on_the_way=house.spots[source]))
        self._reach(source, is_find=True)
        self.errands.append(Errand("holds", (house.agent, thing), source))
        self.held = thing

    def _put(self, receptacle: int) -> None:
        if self.held is None or receptacle not in self.house.sites("inreceptacle", self.held):
            raise _Stuck
        self._reach(receptacle)
        self.errands.append(Errand("inreceptacle", (self.held, receptacle), receptacle))
        self.held = None

    def _reach(self, receptacle: int, is_find: bool = False) -> None:
        self._go(receptacle, is_find)
        if self._is_closed(receptacle):
            self.opened.add(receptacle)
            self.errands.append(Errand("opened", (receptacle,), receptacle, is_find))

    def _go(self, receptacle: int, is_find: bool = False) -> None:
        if receptacle not in self.house.spots:
            raise _Stuck
        if self.spot != (spot := self.house.spots[receptacle]):
            self.spot = spot
            self.errands.append(Errand("atlocation", (self.house.agent, spot), receptacle, is_find))

    def _is_closed(self, receptacle: int) -> bool:
        return receptacle in self.house.closed and receptacle not in self.opened

    def _nearest(self, receptacles: Sequence[int], on_the_way: int | None = None) -> int:
        if not receptacles:
            raise _Stuck
        spots = self.house.spots
        return min(receptacles, key=lambda each: (spots[each] not in (self.spot, on_the_way)) + self._is_closed(each))

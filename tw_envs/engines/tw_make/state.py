"""Where a game stands."""

from typing import Any, Self

from .game import COOKED_BY, CUT_BY, DOOR, INVENTORY, NOWHERE, PLAYER, SUPPORTERS, Event, Game


class State:
    def __init__(self, game: Game) -> None:
        self.game = game
        self.contents = dict(game.contents)  # in the order that Inform lists them: the last to arrive comes first
        self.places = dict.fromkeys(game.things, NOWHERE) | {PLAYER: game.first_room}
        for holder, things in game.contents.items():
            self.places.update(dict.fromkeys(things, holder))
        self.traits = dict(game.traits)  # named as TextWorld's facts are
        # TextWorld's own count, which decides the commands on offer. It is too low in a game that starts overfull.
        self.used_slots = game.used_slots
        self.finished: frozenset[int] = frozenset()  # quests
        self.changed: tuple[str, ...] = ()  # the things, or the player, that this turn has moved or altered
        self.score, self.turns = 0, 0
        self.won = self.lost = False

    def copy(self) -> Self:
        return self.restored(self.game, vars(self))

    def saved(self) -> dict[str, Any]:
        """A copy of all but the game."""
        return {**vars(self.copy()), "game": None}

    @classmethod
    def restored(cls, game: Game, saved: dict[str, Any]) -> Self:
        state = object.__new__(cls)
        vars(state).update(saved, game=game)
        state.contents, state.places, state.traits = state.contents.copy(), state.places.copy(), state.traits.copy()
        return state

    @property
    def room(self) -> str:
        return self.places[PLAYER]

    @property
    def held(self) -> tuple[str, ...]:
        return self.contents[INVENTORY]

    def move(self, thing: str, place: str) -> None:
        if origin := self.places[thing]:
            self.contents[origin] = tuple([other for other in self.contents[origin] if other != thing])
        if place:
            self.contents[place] = (thing, *self.contents[place])
        self.places[thing] = place
        self.changed += (thing,)

    def enter(self, room: str) -> None:
        self.places[PLAYER] = room
        self.changed += (PLAYER,)

    def change(self, thing: str, lose: str, gain: str) -> None:
        """Take away and add traits, each given as words with spaces between."""
        self.traits[thing] = self.traits[thing].difference(lose.split()).union(gain.split())
        self.changed += (thing,)

    def holds(self, event: Event) -> bool:
        for name, subject, place in event:
            if name == "in":
                true = self.places[subject] == place
            elif name == "filled" or name == "empty":
                true = bool(self.contents[subject]) == (name == "filled")
            elif name == "not open":
                true = "open" not in self.traits[subject]
            else:
                true = name in self.traits[subject]
            if not true:
                return False
        return True

    def shows_contents(self, holder: str) -> bool:
        return self.game.things[holder].kind in SUPPORTERS or (
            "open" in self.traits[holder] and self.game.things[holder].kind != DOOR
        )

    def cooking_of(self, food: str) -> str:
        return next((way for way in COOKED_BY.values() if way in self.traits[food]), "raw")

    def cutting_of(self, food: str) -> str:
        return next((way for way in CUT_BY.values() if way in self.traits[food]), "uncut")

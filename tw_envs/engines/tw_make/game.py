"""A game of `tw-make`, as it stands before the first move. Things and rooms go by TextWorld's ids, such as `c_0`."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

PLAYER, INVENTORY, NOWHERE = "P", "I", ""
OPPOSITES = {"north": "south", "south": "north", "east": "west", "west": "east"}

# TextWorld's types, by what the rules do with them.
DOOR = "d"
CONTAINERS = frozenset({"c", "oven", "toaster"})
SUPPORTERS = frozenset({"s", "stove"})
FOODS = frozenset({"f", "meal"})
PORTABLES = FOODS | {"o", "k"}
COOKED_BY = {"stove": "fried", "oven": "roasted", "toaster": "grilled"}
CUT_BY = {"slice": "sliced", "dice": "diced", "chop": "chopped"}


class UnknownGame(Exception):
    """The native engine might play this game wrongly. The message continues a sentence that starts with its name."""


class Edition(IntEnum):
    """The compilers whose wording the native engine knows, by the year of games that they made."""

    GATA = 2019  # lists the inventory line by line, and counts one of TextWorld's hidden commands as a turn
    OLDER = 2021  # like it, ends with "turn(s)" and is won at the top score
    CURRENT = 2024


class Logic(NamedTuple):
    """What sets one of TextWorld's rule sets apart."""

    cooking: bool = False
    slots: bool = False  # the inventory has a limit
    offers_inventory: bool = True
    tidying: bool = False  # TextWorld Commonsense's rules, in which nothing is edible

    @property
    def examines_all(self) -> bool:
        """Whether a look at a door or at a thing in hand is among the admissible commands."""
        return not (self.cooking or self.tidying)


class Action(NamedTuple):
    verb: str
    noun: str = ""  # a thing, or a direction
    second: str = ""


class Fact(NamedTuple):
    """A trait of `subject`, such as `open`; or `in` with the room, holder or inventory that it lies in."""

    name: str
    subject: str
    place: str = NOWHERE


Event = tuple[Fact, ...]  # happens when all of its facts hold


class Quest(NamedTuple):
    win_events: tuple[Event, ...]
    fail_events: tuple[Event, ...]
    reward: int


class Listing(NamedTuple):
    """The part of a description that lists what a container or supporter holds."""

    holder: str


class Naming(NamedTuple):
    """The part of a description that names a thing, with what has been done to it."""

    thing: str


class Choice(NamedTuple):
    """The part of a description that depends on the state: the first branch whose event holds is printed."""

    branches: "tuple[tuple[Event, Template], ...]"


Template = tuple[str | Listing | Naming | Choice, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Thing:
    kind: str
    name: str
    article: str | None  # where it is not "a" or "an"
    synonyms: tuple[str, ...]
    description: Template


class Exit(NamedTuple):
    room: str
    door: str | None


@dataclass(frozen=True, slots=True)
class Room:
    title: str
    description: Template
    exits: Mapping[str, Exit]  # by direction


class Ingredient(NamedTuple):
    food: str
    cooking: str  # raw, fried, roasted or grilled
    cutting: str  # uncut, sliced, diced or chopped


class Recipe(NamedTuple):
    ingredients: tuple[Ingredient, ...]  # in the order in which the game checks them
    first_food: str  # in the cookbook
    meal: str
    room: str


@dataclass(frozen=True, slots=True, eq=False)
class Game:
    logic: Logic
    edition: Edition
    objective: str
    rooms: Mapping[str, Room]
    things: Mapping[str, Thing]
    doors: tuple[str, ...]  # in the order in which Inform makes them
    confusable: frozenset[str]  # things whose whole name might also mean another
    keys: Mapping[str, str]  # for each lock that has one
    recipe: Recipe | None
    quests: tuple[Quest, ...]
    concerned: Mapping[str, frozenset[int]]  # for a thing or the player, the quests whose events speak of it
    required_quests: frozenset[int]  # finishing these wins the game
    max_score: int
    capacity: int  # how many things the player can carry

    first_room: str
    contents: Mapping[str, tuple[str, ...]]  # of each room, container and supporter, and of the inventory
    traits: Mapping[str, frozenset[str]]
    used_slots: int

    def __deepcopy__(self, memo: object) -> Self:
        return self

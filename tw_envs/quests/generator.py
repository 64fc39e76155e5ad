"""The quests' worlds: one house, in each split's colours and materials, worded anew for each game."""

from dataclasses import dataclass
from functools import cache, cached_property

from ..common.dice import Dice
from ..text.grammar import HOLDER, KEY, NAME, ROOM
from ..text.vocabulary import Packed, Vocabulary
from ..world.description import NO_EXIT, RoomWording, Thing, World, floor_of
from ..world.house import House
from ..world.state import State
from . import catalogue
from .catalogue import BATHROOM, BEDROOM, CHEST_1, CHEST_2, DECORS, KEY_1, KEY_2, LAST_MOVES, ROOMS, Move
from .moves import solution, spell

_OWN_RULES = """
obj_types:(name)
on_types:(c)
lock_types:(c)
"""
_INSTRUCTIONS = {"take": "take/c", "unlock": "unlock_key"}  # other verbs have a rule of their own name
_EXITS = ((NO_EXIT, NO_EXIT, NO_EXIT, BATHROOM), (NO_EXIT, NO_EXIT, BEDROOM, NO_EXIT))
_PLACES = (floor_of(BEDROOM), *[floor_of(BATHROOM)] * 3, CHEST_2, CHEST_2)


@cache
def vocabulary() -> Vocabulary:
    groups = {"verb": catalogue.VERBS, "keyword": catalogue.NOUNS}
    words = Vocabulary.of_package(
        __package__, groups | {"colour": catalogue.ALL_COLOURS, "material": catalogue.ALL_MATERIALS}
    )
    words.warns = False  # the quests show no replies, so these words are not among theirs
    return words


@cache
def grammar() -> House:
    return House(vocabulary(), _OWN_RULES)


@dataclass(frozen=True, eq=False)
class QuestWorld(World):
    quest: int = 0

    def word_room(self, room: int) -> RoomWording:
        return grammar().describe_room(Dice(f"{self.seed}/room{room}"), self, room, ROOMS[room])

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(thing.name for thing in self.things)

    @cached_property
    def walkthrough(self) -> list[Move]:
        return solution(LAST_MOVES[self.quest], State.at_start(self))

    @cached_property
    def goal(self) -> Packed:
        """The whole quest spelt out, as TextWorld words one."""
        expand, random, say = grammar().expand, Dice(f"{self.seed}/goal").random, vocabulary().phrase
        alone, room = len(self.walkthrough) == 1, self.start
        text = expand("prologue_one_action" if alone else "prologue", random)
        for step, move in enumerate(self.walkthrough):
            text += expand("action_separator", random) if step else ""
            if move.verb == "go":
                room = move.thing
                text += expand(spell(move, self.names).replace(" ", "/"), random)
                continue
            symbol = "take" if move == Move("take", move.thing) else _INSTRUCTIONS.get(move.verb, move.verb)
            thing, second = (say(self.names[each]) for each in (move.thing, move.second or CHEST_2))
            holder = thing if move.verb in ("unlock", "open") else second
            instruction = expand(symbol, random).replace(NAME, thing).replace(KEY, second)
            text += instruction.replace(HOLDER, holder).replace(ROOM, say(ROOMS[room]))
        return text if alone else text + expand("epilogue", random)


def generate(split: str, quest: int, decor: int) -> QuestWorld:
    (colour_1, colour_2), material = DECORS[split][decor]
    chest, portable = frozenset({"holder", "openable"}), frozenset({"portable"})
    things = (
        Thing(f"{colour_2} chest", "container", chest),
        Thing(f"{colour_1} chest", "container", chest),
        Thing(f"{material} shelf", "supporter", frozenset({"holder"})),
        Thing(f"{colour_2} key", "key", portable),
        Thing(f"{colour_1} key", "key", portable),
        Thing("shampoo", "object", portable),
    )
    keys = {CHEST_1: KEY_1, CHEST_2: KEY_2}
    seed = f"quests/{split}/{quest}/{decor}"
    return QuestWorld(seed, _EXITS, BEDROOM, things, _PLACES, closed=frozenset(keys), keys=keys, quest=quest)


@cache
def commands_of_split(split: str) -> list[str]:
    """Every command that some walkthrough of the split has."""
    moves = {move for quest in range(len(LAST_MOVES)) for move in generate(split, quest, 0).walkthrough}
    houses = (generate(split, 0, decor).names for decor in range(len(DECORS[split])))
    return sorted({spell(move, names) for names in houses for move in moves})


@cache
def commands_of(splits: tuple[str, ...]) -> list[str]:
    return sorted({command for split in splits for command in commands_of_split(split)})

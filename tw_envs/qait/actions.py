"""QAit's four action slots: their words, their masks, and the commands that they spell."""

import re
from collections.abc import Collection
from functools import cache

import numpy as np

from ..common.checks import UsageError
from ..core.base_env import Action
from ..core.spaces import WordSpace
from ..engines.interface import Command
from ..text.vocabulary import Packed
from ..world.description import DIRECTIONS, World
from . import catalogue, wording
from .catalogue import SEARCH_VERBS, VERBS
from .questions import ANSWERS

MODIFIERS = ("", *catalogue.ADJECTIVES)
NOUNS = (*DIRECTIONS, *catalogue.NOUNS, *catalogue.MADE_UP)
RESTART, TAKE_STOCK, WAIT = Command("restart"), Command("inventory"), Command("wait")

_SLOTS = {"verb": VERBS, "modifier": MODIFIERS, "noun": NOUNS, "answer": ANSWERS}
_SLOTS_READ: dict[str, tuple[str, ...]] = dict.fromkeys(VERBS, ("modifier", "noun"))
_SLOTS_READ |= {"go": ("noun",), "inventory": (), "wait": ("answer",)}
_ANY_MODIFIER = set(catalogue.ADJECTIVES)
_TWO_WORD_FOODS = {thing.name for thing in catalogue.BY_KIND["food"] if " " in thing.name}


def action_space() -> WordSpace:
    return WordSpace(_SLOTS, _SLOTS_READ)


def verbs_for(question: str) -> tuple[str, ...]:
    return VERBS if question == "attribute" else SEARCH_VERBS


def command_of(action: list[int]) -> Command:
    verb, modifier, noun = VERBS[action[0]], MODIFIERS[action[1]], NOUNS[action[2]]
    read = _SLOTS_READ[verb]
    if "noun" not in read:
        return Command(verb)
    return Command(verb, (modifier, noun) if modifier and "modifier" in read else (noun,))


def action_of(space: WordSpace, words: list[str], answer: str, typed: str) -> Action:
    """The action that spells `words`. `typed` is the command as the user wrote it, for errors."""
    verb, *rest = words or [""]
    verb_index, read = space.index_of("verb", verb, typed), _SLOTS_READ[verb]
    if " ".join(rest) in _TWO_WORD_FOODS and rest[0] not in MODIFIERS:
        rest = rest[1:]  # a food's first word has no slot, unless it is also an adjective
    if not ("noun" in read) <= len(rest) <= ("noun" in read) + ("modifier" in read):
        form = " ".join((verb, *(f"[{slot}]" if slot == "modifier" else slot.upper() for slot in read)))
        raise UsageError(f"The command {typed!r} has no action: write it as {form!r}.")
    modifier = space.index_of("modifier", rest[0], typed) if len(rest) == 2 else 0
    noun = space.index_of("noun", rest[-1], typed) if rest else 0
    return np.array([verb_index, modifier, noun, ANSWERS.index(answer)])


class MaskMaker:
    """Offers those words of this world's names that stand in the room, the feedback or the inventory."""

    def __init__(self, verbs: tuple[str, ...], answers: tuple[str, ...]) -> None:
        offered = {"verb": verbs, "modifier": ("",), "noun": DIRECTIONS, "answer": answers}
        self.always = bytes(word in offered[slot] for slot, words in _SLOTS.items() for word in words)
        self._columns = columns_by_token()
        self._finder = re.compile(f"[{re.escape(''.join(self._columns))}]")

    def enter(self, world: World | None) -> None:
        """With no `world`, every word that stands there is offered, so that the masks tell nothing of the rest."""
        self._world = world
        self._tokens: Collection[Packed] = "".join(map(_slot_tokens, _names(world))) if world else self._columns
        self._inventory = ""
        self._of_rooms: dict[Packed, bytes] = {}  # with this inventory
        self._of_inventory = self.of_surroundings = self.always

    @property
    def modifiers(self) -> set[str]:
        """Those that can be on offer in this world."""
        return {word for name in _names(self._world) for word in _modifiers(name)} if self._world else _ANY_MODIFIER

    def mask(self, description: Packed, feedback: Packed, inventory: Packed) -> bytes:
        if inventory != self._inventory:
            self._inventory, self._of_inventory, self._of_rooms = inventory, self._offer(self.always, inventory), {}
        if description not in self._of_rooms:
            self._of_rooms[description] = self._offer(self._of_inventory, description)
        self.of_surroundings = self._of_rooms[description]
        return self.of_surroundings if feedback == inventory else self._offer(self.of_surroundings, feedback)

    def _offer(self, mask: bytes, text: Packed) -> bytes:
        found = self._finder.findall(text)
        if not found:
            return mask
        extended, tokens, columns = bytearray(mask), self._tokens, self._columns
        for token in found:
            if token in tokens:
                extended[columns[token]] = 1
        return bytes(extended)


@cache
def columns_by_token() -> dict[Packed, int]:
    """The place in the mask of each modifier and noun that is not always on offer."""
    words = [(slot, word) for slot, words in _SLOTS.items() for word in words]
    return {
        wording.vocabulary().pack(word): column
        for column, (slot, word) in enumerate(words)
        if slot in ("modifier", "noun") and word not in ("", *DIRECTIONS)
    }


def _names(world: World) -> list[str]:
    return [thing.name for thing in world.things]


def _modifiers(name: str) -> list[str]:
    return [] if name in _TWO_WORD_FOODS else name.split()[:-1]


@cache
def _slot_tokens(name: str) -> Packed:
    return "".join(map(wording.vocabulary().phrase, (*_modifiers(name), name.split()[-1])))

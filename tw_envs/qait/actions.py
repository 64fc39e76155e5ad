"""QAit's four action slots: their words, their masks, and the commands that they spell."""

import numpy as np

from ..common.checks import UsageError
from ..core.base_env import Action
from ..core.spaces import WordSpace
from ..engines.interface import Command
from ..text.vocabulary import Packed, Vocabulary
from ..world.description import DIRECTIONS, World
from . import catalogue
from .catalogue import SEARCH_VERBS, VERBS
from .questions import ANSWERS

MODIFIERS = ("", *catalogue.ADJECTIVES)
NOUNS = (*DIRECTIONS, *catalogue.NOUNS, *catalogue.MADE_UP)
WAIT = Command("wait")

_SLOTS = {"verb": VERBS, "modifier": MODIFIERS, "noun": NOUNS, "answer": ANSWERS}
_SLOTS_READ: dict[str, tuple[str, ...]] = dict.fromkeys(VERBS, ("modifier", "noun"))
_SLOTS_READ |= {"go": ("noun",), "inventory": (), "wait": ("answer",)}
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

    def __init__(self, vocabulary: Vocabulary, verbs: tuple[str, ...], answers: tuple[str, ...]) -> None:
        offered = {"verb": verbs, "modifier": ("",), "noun": DIRECTIONS, "answer": answers}
        columns = [(slot, word) for slot, words in _SLOTS.items() for word in words]
        self.always = bytes(word in offered[slot] for slot, word in columns)
        self._entries = {
            word: (vocabulary.pack(word), column)
            for column, (slot, word) in enumerate(columns)
            if slot in ("modifier", "noun")
        }

    def enter_any_world(self) -> None:
        """Offer every word that stands there, so that the masks tell nothing of the rest of the world."""
        self.modifiers = set(catalogue.ADJECTIVES)
        self._begin(self._entries.keys() - {""})

    def enter(self, world: World) -> None:
        names = [thing.name.split() for thing in world.things if thing.kind != "food"]
        self.modifiers = {name[0] for name in names if len(name) > 1}
        self._begin(self.modifiers.union([thing.noun for thing in world.things]))

    def _begin(self, words: set[str]) -> None:
        self._columns = dict([self._entries[word] for word in words])
        self._surroundings = ("", "")
        self._mask_of_surroundings = self.always

    def mask(self, description: Packed, feedback: Packed, inventory: Packed) -> bytes:
        if (description, inventory) != self._surroundings:
            self._surroundings = description, inventory
            self._mask_of_surroundings = self._offer(self.always, description + inventory)
        return self._offer(self._mask_of_surroundings, feedback)

    def _offer(self, mask: bytes, text: Packed) -> bytes:
        extended = bytearray(mask)
        for token in self._columns.keys() & text:
            extended[self._columns[token]] = 1
        return bytes(extended)

"""Gymnasium spaces that remember what their numbers mean, so that a network needs no env to read them."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from operator import contains
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Space
from gymnasium.vector.utils import batch_differing_spaces
from numpy.typing import ArrayLike, NDArray

from ..common.checks import UsageError, refusal, whole_number
from ..text.vocabulary import Vocabulary


class TextSpace(Box):
    """Token ids, padded with 0. A Box, because SB3 would one-hot encode a MultiDiscrete.

    :param vocabulary: The words that the ids stand for. Spaces with different vocabularies are not equal.
    :param length: The number of tokens.
    :param command_length: If it lists commands, the tokens that each is padded to.
    """

    command_length: int | None = None

    def __init__(self, vocabulary: Vocabulary, length: int, command_length: int | None = None) -> None:
        super().__init__(0, len(vocabulary) - 1, (whole_number("length", length, 1, 2**24),), np.int16)
        self.vocabulary, self.command_length = vocabulary, command_length

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) and (not isinstance(other, TextSpace) or self.vocabulary == other.vocabulary)

    def __repr__(self) -> str:
        return f"TextSpace({self.vocabulary}, {self.shape[0]})"


class ActionSpace(Space[Any]):
    """What both kinds of action have: named `slots` of words, with the `sizes` and `columns` of each in the mask."""

    def _lay_out(self, slots: Mapping[str, Sequence[str]], slots_read: Mapping[str, Sequence[str]]) -> None:
        self.slots = {name: tuple(words) for name, words in slots.items()}
        self.sizes = [len(words) for words in slots.values()]
        self.columns = [slice(*span) for span in pairwise([0, *accumulate(self.sizes)])]
        first, verbs = next(iter(self.slots.items()))
        self.reads = np.array([[slot in (first, *slots_read.get(verb, slots)) for slot in slots] for verb in verbs])
        self._ranges = [range(size) for size in self.sizes]

    def indices(self, action: ArrayLike) -> list[int]:
        """An action as a number for each slot. Raises `UsageError` unless it is in the space."""
        array = np.asarray(action)
        if array.dtype.kind in "iu" and array.shape == self._shape:
            values: list[int] = array.tolist() if self._shape else [array.item()]
            if all(map(contains, self._ranges, values)):
                return values
        valid = ", ".join(f"{name} 0 to {size - 1}" for name, size in zip(self.slots, self.sizes, strict=True))
        raise UsageError(
            f"The action {action!r} is outside the action space: give a whole number for {valid}. "
            "env.unwrapped.action_from(command) makes an action from text."
        )

    def _by_slot(self, mask: NDArray[np.generic]) -> tuple[NDArray[np.int8], ...]:
        if mask.shape != (sum(self.sizes),):
            raise refusal("mask.shape", mask.shape, f"give one observation's action_mask, of {sum(self.sizes)} flags")
        return tuple(mask[columns].astype(np.int8) for columns in self.columns)


class WordSpace(ActionSpace, MultiDiscrete):
    """An action with one word for each slot.

    :param slots: Each slot's name and words. The first slot is the verb, and "" stands for no word.
    :param slots_read: For each verb that ignores some of the other slots, the ones that it reads.
    """

    def __init__(
        self, slots: Mapping[str, Sequence[str]], slots_read: Mapping[str, Sequence[str]] | None = None
    ) -> None:
        if not slots or any(isinstance(words, str) or not len(words) for words in slots.values()):
            raise refusal("slots", slots, "give a list of words for each slot, as in {'verb': ['go', 'take']}")
        MultiDiscrete.__init__(self, [len(words) for words in slots.values()])
        self._lay_out(slots, slots_read or {})

    def sample(
        self,
        mask: NDArray[np.generic] | tuple[NDArray[np.int8], ...] | None = None,
        probability: tuple[NDArray[Any], ...] | None = None,
    ) -> NDArray[np.int64]:
        """A random action. `mask` may be an observation's `action_mask`, or a tuple with one for each slot."""
        masks: Any = self._by_slot(mask) if isinstance(mask, np.ndarray) else mask
        return MultiDiscrete.sample(self, masks, probability)

    def index_of(self, slot: str, word: str, command: str) -> int:
        """The place of `word` in `slot`. `command` is what the user typed, for the error."""
        words = self.slots[slot]
        if word not in words:
            raise UsageError(
                f"The command {command!r} has no action: its {slot} is {word!r}, "
                f"not one of {', '.join(filter(None, words))}."
            )
        return words.index(word)

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) and (not isinstance(other, WordSpace) or self.slots == other.slots)

    def __repr__(self) -> str:
        slots = (f"{name}: {', '.join(words[:5])}{', ...' * (len(words) > 5)}" for name, words in self.slots.items())
        return f"WordSpace({self.sizes}; {'; '.join(slots)})"


class ChoiceSpace(ActionSpace, Discrete[np.int64]):
    """An action that is the index of one of the observation's `candidates`.

    :param choices: The most commands that can be on offer.
    :param command_length: The tokens that each command is padded to.
    """

    def __init__(self, choices: int, command_length: int) -> None:
        Discrete.__init__(self, whole_number("choices", choices, 1, 2**16))
        self.command_length = whole_number("command_length", command_length, 1, 2**16)
        self._lay_out({"choice": [""] * choices}, {})

    def sample(self, mask: NDArray[np.generic] | None = None, probability: NDArray[Any] | None = None) -> np.int64:
        """A random action. `mask` may be an observation's `action_mask`, or what `action_masks()` gives."""
        flags: Any = self._by_slot(mask)[0] if isinstance(mask, np.ndarray) else mask
        return Discrete.sample(self, flags, probability)


# This one of Gymnasium's helpers looks for a space's exact class, and not for its parents.
for _ours, _theirs in ((TextSpace, Box), (WordSpace, MultiDiscrete), (ChoiceSpace, Discrete)):
    batch_differing_spaces.register(_ours, batch_differing_spaces.dispatch(_theirs))


def vocabulary_of(observation_space: object) -> Vocabulary | None:
    """The vocabulary in which a space's `text` is written, if it is one of ours."""
    text = observation_space.spaces.get("text") if isinstance(observation_space, Dict) else None
    return text.vocabulary if isinstance(text, TextSpace) else None

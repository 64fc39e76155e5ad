"""Gymnasium spaces that remember what their numbers mean, so that a network needs no env to read them."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from operator import contains
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete, Space

from ..text.vocabulary import Vocabulary


class TextSpace(Box):
    """`length` token ids, padded with 0. A Box, because SB3 would one-hot encode a MultiDiscrete."""

    def __init__(self, vocabulary: Vocabulary, length: int) -> None:
        super().__init__(0, len(vocabulary) - 1, (length,), np.int16)
        self.vocabulary = vocabulary


class ActionSpace(Space[Any]):
    """What both kinds of action have: named slots, each with its stretch of the action mask."""

    def _lay_out(self, slots: Mapping[str, Sequence[str]], slots_read: Mapping[str, Sequence[str]]) -> None:
        self.slots = {name: tuple(words) for name, words in slots.items()}
        self.sizes = [len(words) for words in slots.values()]
        self.columns = [slice(*span) for span in pairwise([0, *accumulate(self.sizes)])]
        first, verbs = next(iter(self.slots.items()))
        self.reads = np.array([[slot in (first, *slots_read.get(verb, slots)) for slot in slots] for verb in verbs])
        self._ranges = [range(size) for size in self.sizes]

    def indices(self, action: Any) -> list[int]:
        """An action as a number for each slot. Raises ValueError unless it is in the space."""
        array = np.asarray(action)
        if array.dtype.kind in "iu" and array.shape == self._shape:
            values: list[int] = array.tolist() if self._shape else [array.item()]
            if all(map(contains, self._ranges, values)):
                return values
        valid = ", ".join(f"{name} 0 to {size - 1}" for name, size in zip(self.slots, self.sizes, strict=True))
        raise ValueError(
            f"The action {action!r} is outside the action space: give a whole number for {valid}. "
            "env.unwrapped.action_from(command) makes an action from text."
        )


class WordSpace(ActionSpace, MultiDiscrete):
    """One word for each slot. The first slot is the verb, and "" stands for no word.

    `slots_read` names, for each verb that ignores some of the other slots, the ones that it reads.
    """

    def __init__(
        self, slots: Mapping[str, Sequence[str]], slots_read: Mapping[str, Sequence[str]] | None = None
    ) -> None:
        MultiDiscrete.__init__(self, [len(words) for words in slots.values()])
        self._lay_out(slots, slots_read or {})

    def index_of(self, slot: str, word: str, command: str) -> int:
        words = self.slots[slot]
        if word not in words:
            raise ValueError(
                f"The command {command!r} has no action: its {slot} is {word!r}, "
                f"not one of {', '.join(filter(None, words))}."
            )
        return words.index(word)


class ChoiceSpace(ActionSpace, Discrete[np.int64]):
    """The index of one of the observation's `candidates`, each of which has `command_length` tokens."""

    def __init__(self, choices: int, command_length: int) -> None:
        Discrete.__init__(self, choices)
        self.command_length = command_length
        self._lay_out({"choice": [""] * choices}, {})

"""Gymnasium spaces that remember what their numbers mean, so that a network needs no env to read them."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from operator import contains
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, MultiBinary, MultiDiscrete

from .text.vocabulary import Vocabulary


class TextSpace(Box):
    """`length` token ids, padded with 0. A Box, because SB3 would one-hot encode a MultiDiscrete."""

    def __init__(self, vocabulary: Vocabulary, length: int) -> None:
        super().__init__(0, len(vocabulary) - 1, (length,), np.int16)
        self.vocabulary = vocabulary


class WordSpace(MultiDiscrete):
    """One word for each slot. The first slot is the verb, and "" stands for no word.

    `slots_read` names, for each verb that ignores some of the other slots, the ones that it reads.
    """

    def __init__(
        self, slots: Mapping[str, Sequence[str]], slots_read: Mapping[str, Sequence[str]] | None = None
    ) -> None:
        super().__init__([len(words) for words in slots.values()])
        self.slots = {name: tuple(words) for name, words in slots.items()}
        verb_slot, verbs = next(iter(self.slots.items()))
        self.reads = np.array(
            [[slot in (verb_slot, *(slots_read or {}).get(verb, slots)) for slot in slots] for verb in verbs]
        )
        ends = np.cumsum(self.nvec).tolist()
        self.columns = [slice(*span) for span in pairwise([0, *ends])]  # of each slot in the action mask
        self._ranges = [range(len(words)) for words in slots.values()]

    def indices(self, action: Any) -> list[int]:
        """An action as plain numbers. Raises ValueError unless it is in the space."""
        array = np.asarray(action)
        if array.dtype.kind in "iu" and array.shape == self._shape:
            values: list[int] = array.tolist()
            if all(map(contains, self._ranges, values)):
                return values
        valid_ones = ", ".join(f"{name} 0 to {len(words) - 1}" for name, words in self.slots.items())
        raise ValueError(
            f"The action {action!r} is outside the action space: give whole numbers for {valid_ones}. "
            "env.unwrapped.action_from(command) makes an action from text."
        )

    def index_of(self, slot: str, word: str, command: str) -> int:
        words = self.slots[slot]
        if word not in words:
            raise ValueError(
                f"The command {command!r} has no action: its {slot} is {word!r}, "
                f"not one of {', '.join(filter(None, words))}."
            )
        return words.index(word)


def observation_space(vocabulary: Vocabulary, text_length: int, goal_length: int, mask_length: int) -> Dict:
    return Dict(
        {
            "text": TextSpace(vocabulary, text_length),
            "goal": TextSpace(vocabulary, goal_length),
            "action_mask": MultiBinary(mask_length),
        }
    )

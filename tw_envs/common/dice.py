"""Seeded draws that stay the same across Python releases."""

import math
import random
from collections.abc import Sequence
from math import floor  # twice as fast as `int`
from typing import TypeVar

T = TypeVar("T")


class Dice:
    """Draws built on `random()` alone, the one method whose stream Python promises to keep.

    :param seed: Any text, such as `f"doors/{split}/{game}"`.
    """

    __slots__ = ("random",)

    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed).random

    def between(self, low: int, high: int) -> int:
        """A whole number from `low` to `high`, both included."""
        return low + floor(self.random() * (high - low + 1))

    def pick(self, choices: Sequence[T]) -> T:
        """One of `choices`."""
        return choices[floor(self.random() * len(choices))]

    def pop(self, choices: list[T]) -> T:
        """Pick one of `choices`, and remove it from the list."""
        return choices.pop(floor(self.random() * len(choices)))

    def normal(self, mean: float, sd: float) -> float:
        """A draw from the normal distribution with this `mean` and standard deviation `sd`."""
        radius = math.sqrt(-2 * math.log(1 - self.random()))
        return mean + sd * radius * math.cos(math.tau * self.random())

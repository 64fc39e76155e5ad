"""Prioritised replay (Schaul et al. 2016), in its proportional form."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .stateful import Stateful

_FLOOR = 1e-6  # so that a step with no error can still be drawn


class Priorities(Stateful):
    """A sum tree over `capacity` slots: node i holds the sum of nodes 2i and 2i + 1."""

    state_names = ("tree", "highest")

    def __init__(self, capacity: int, alpha: float) -> None:
        self._depth = max(capacity - 1, 1).bit_length()
        self.tree = np.zeros(2 << self._depth)
        self.alpha = alpha
        self.highest = 1.0

    @property
    def is_empty(self) -> bool:
        return not self.tree[1] > 0

    def admit(self, overwritten: NDArray[np.intp], usable: NDArray[np.intp]) -> None:
        """Slots that become `usable` get the highest priority so far, so that each is replayed soon."""
        self.set(np.concatenate([overwritten, usable]), np.repeat([0, self.highest], [len(overwritten), len(usable)]))

    def update(self, slots: NDArray[np.intp], errors: NDArray[Any]) -> None:
        priorities = (np.abs(errors) + _FLOOR) ** self.alpha
        self.highest = max(self.highest, float(priorities.max()))
        self.set(slots, priorities)

    def draw(self, count: int, beta: float) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        """Slots in proportion to their priority, and importance weights scaled so that the largest is 1."""
        nodes, mass = np.ones(count, np.intp), np.random.random(count) * self.tree[1]
        for _ in range(self._depth):
            left = self.tree[2 * nodes]
            go_right = (mass >= left) & (self.tree[2 * nodes + 1] > 0)
            nodes, mass = 2 * nodes + go_right, mass - left * go_right
        weights = self.tree[nodes] ** -beta
        return nodes - (1 << self._depth), (weights / weights.max()).astype(np.float32)

    def set(self, slots: NDArray[np.intp], priorities: NDArray[Any]) -> None:
        nodes = slots + (1 << self._depth)
        self.tree[nodes] = priorities
        for _ in range(self._depth):
            nodes = nodes // 2
            self.tree[nodes] = self.tree[2 * nodes] + self.tree[2 * nodes + 1]

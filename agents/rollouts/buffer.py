"""The one store of steps."""

from typing import Any

import numpy as np
import torch as th
from numpy.typing import NDArray

from ..nn.shapes import Steps
from .stateful import Stateful
from .transfer import Flags, Numbers, upload


class StepBuffer(Stateful):
    """A ring on the learner's device. Steps get running numbers, by which the host keeps track of them.

    The ring grows as it fills, and its texts are as wide as the longest so far. It keeps the latest `capacity` steps,
    and all from `needed_from` on. It has a column for each key of the steps but those that are `left_out`.
    """

    state_names = ("columns", "written", "needed_from")

    def __init__(self, device: th.device, capacity: int = 0, left_out: tuple[str, ...] = ()) -> None:
        self.device, self.capacity, self._left_out = device, capacity, left_out
        self.columns: Steps = {}
        self.written = 0
        self.needed_from: int | None = None

    @property
    def size(self) -> int:
        return len(self.columns["text"]) if self.columns else 0

    @property
    def oldest(self) -> int:
        """The first of the latest `capacity` steps."""
        return max(0, self.written - self.capacity)

    def add(self, steps: Steps) -> Numbers:
        """Gives the steps' numbers."""
        count, width = steps["text"].shape
        kept_from = max(0, self.written + count - max(count, self.capacity))
        needed = self.written + count - min(kept_from, kept_from if self.needed_from is None else self.needed_from)
        if needed > self.size or width > self.columns["text"].shape[1]:
            self._grow(steps, needed)
        self._write(steps, self.written)
        self.written += count
        return np.arange(self.written - count, self.written)

    def take(self, numbers: Numbers) -> Steps:
        slots = th.from_numpy(numbers % self.size).to(self.device)
        return {key: column.index_select(0, slots) for key, column in self.columns.items()}

    def column(self, key: str, numbers: Numbers) -> th.Tensor:
        return self.columns[key][numbers % self.size]

    def batch(
        self,
        numbers: Numbers,
        first: Flags | None = None,
        *,
        fixed_shapes: bool = False,
        weight: NDArray[Any] | None = None,
        **columns: NDArray[Any],
    ) -> Steps:
        """These steps, with more `columns` from the host. `weight` is each one's share in a mean.

        :param first: For steps that lie in sequences end to end, where each begins. `Recurrence` says what that adds.
        :param fixed_shapes: Round the sizes up, with steps of weight 0, so that few compiled graphs serve all batches.
        """
        count = len(numbers)
        rows = np.arange(_rounded_up(count) if fixed_shapes else count)
        columns["weight"] = np.full(count, 1 / count) if weight is None else weight
        layout = {}
        if first is not None:
            sequence = first.cumsum() - 1
            time = rows[:count] - np.flatnonzero(first)[sequence]
            shape = [_rounded_up(size) if fixed_shapes else size for size in (sequence[-1] + 1, time.max() + 1)]
            layout["grid"] = np.zeros(shape, np.intp)
            layout["grid"][sequence, time] = rows[:count]
            columns |= {"first": first, "cell": sequence * shape[1] + time}
        columns = {key: column[rows % count] for key, column in columns.items()}
        columns["weight"][count:] = 0
        return self.take(numbers[rows % count]) | upload(columns | layout, self.device)

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.columns = {key: column.to(self.device) for key, column in self.columns.items()}

    def _grow(self, like: Steps, needed: int) -> None:
        size = self.size
        kept_from = max(0, self.written - size)
        kept = self.take(np.arange(kept_from, self.written)) if size else None
        if needed > size:
            size = max(needed, min(2 * size, self.capacity) if needed <= self.capacity else 2 * size)
        width = max(like["text"].shape[1], kept["text"].shape[1] if kept else 0)
        self.columns = {
            key: part.new_zeros((size, width) if key == "text" else (size, *part.shape[1:]))
            for key, part in like.items()
            if key not in self._left_out
        }
        if kept:
            self._write(kept, kept_from)

    def _write(self, steps: Steps, number: int) -> None:
        start, count = number % self.size, len(steps["text"])
        before_the_end = min(count, self.size - start)
        for key, column in self.columns.items():
            part = steps[key]
            if key == "text" and part.shape[1] < column.shape[1]:
                part = th.nn.functional.pad(part, (0, column.shape[1] - part.shape[1]))
            if before_the_end == count:
                column[start : start + count] = part
            else:
                column[start:], column[: count - before_the_end] = part.split([before_the_end, count - before_the_end])


def _rounded_up(size: int) -> int:
    """To one of two sizes in each doubling: 4, 6, 8, 12, 16 and so on."""
    unit = 1 << max(0, int(size).bit_length() - 2)
    return size + -size % unit


def end_to_end(episodes: list[Numbers]) -> tuple[Numbers, Flags]:
    """The numbers of these episodes' steps, and where each episode begins."""
    numbers = np.concatenate(episodes)
    first = np.zeros(len(numbers), np.bool_)
    first[np.cumsum([0, *map(len, episodes[:-1])])] = True
    return numbers, first


def minibatches(first: Flags, size: int | None, keep_sequences: bool) -> list[Numbers]:
    """Shuffled indices of steps, in parts of about `size`. With `keep_sequences`, no sequence is split."""
    parts = max(1, round(len(first) / size)) if size else 1
    if not keep_sequences:
        return np.array_split(np.random.permutation(len(first)), parts)
    sequences = np.split(np.arange(len(first)), np.flatnonzero(first)[1:])
    groups = np.array_split(np.random.permutation(len(sequences)), min(parts, len(sequences)))
    return [np.concatenate([sequences[index] for index in group]) for group in groups]

"""A replay memory of whole episodes, with texts stored unpadded and masks as bits."""

import sys
from array import array
from bisect import bisect_left
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .episodes import Arrays
from .priorities import Priorities

Indices = NDArray[np.intp]


class Replayed(NamedTuple):
    """Stretches of episodes end to end, and the K transitions in them to learn from."""

    steps: Arrays
    now: Indices  # (K,) rows of `steps`
    later: Indices  # (K,) the rows whose value completes each return
    returns: NDArray[np.float32]  # (K,) the discounted rewards in between
    discounts: NDArray[np.float32]  # (K,) of the later value: 0 if the game ended first


class _StepList:
    """Steps to draw from, by their running numbers."""

    start = 0  # those before it are overwritten. They are dropped in bulk, since that moves all the others.

    def __init__(self) -> None:
        self.numbers = array("q")

    def __len__(self) -> int:
        return len(self.numbers) - self.start

    def renew(self, added: Indices, oldest: int) -> None:
        self.start = bisect_left(self.numbers, oldest)
        if 16 * self.start > len(self.numbers):
            del self.numbers[: self.start]
            self.start = 0
        self.numbers.extend(added[added >= oldest].tolist())

    def draw(self, count: int) -> list[int]:
        return [self.numbers[self.start + index] for index in np.random.randint(max(len(self), 1), size=count)]


class EpisodeReplay:
    """Steps have running numbers, and step n lies in slot n % capacity.

    The last step of a truncated episode serves only as what follows the step before it.
    """

    def __init__(self, capacity: int, rewarded_by: str = "step", priority_alpha: float | None = None) -> None:
        self.capacity = capacity
        self.priorities = None if priority_alpha is None else Priorities(capacity, priority_alpha)
        self._rewarded_by = rewarded_by
        self._columns: Arrays = {}
        self._usable, self._rewarded = _StepList(), _StepList()
        self._written = self._mask_length = 0

    def __len__(self) -> int:
        """The number of transitions that can be drawn."""
        return len(self._usable)

    def size_in_bytes(self) -> int:
        texts = self._columns["text"][: self._written]
        lists = sum(sys.getsizeof(each.numbers) for each in (self._usable, self._rewarded))
        return sum(column.nbytes for column in self._columns.values()) + sum(map(sys.getsizeof, texts)) + lists

    def add(self, episode: Arrays, terminated: bool) -> None:
        length, rewards = len(episode["reward"]), episode["reward"]
        self._mask_length = episode["action_mask"].shape[1]
        stored = {
            **episode,
            "text": np.array([text[text != 0].astype(np.int16).tobytes() for text in episode["text"]], object),
            "action_mask": np.packbits(episode["action_mask"] != 0, axis=1),
            "before": np.arange(length, dtype=np.int32),  # steps of the episode on either side
            "after": np.arange(length, dtype=np.int32)[::-1],
            "terminates": np.full(length, terminated),
        }
        numbers = self._written + np.arange(length)
        for key, values in stored.items():
            if key not in self._columns:
                self._columns[key] = np.zeros((self.capacity, *values.shape[1:]), values.dtype)
            self._columns[key][numbers % self.capacity] = values
        self._written += length

        usable = terminated | (stored["after"] > 0)
        rewarded = rewards > 0 if self._rewarded_by == "step" else terminated and rewards[-1] > 0
        self._usable.renew(numbers[usable], self._oldest)
        self._rewarded.renew(numbers[usable & rewarded], self._oldest)
        if self.priorities is not None:
            self.priorities.admit(numbers % self.capacity, usable)

    def draw(self, count: int, rewarded_share: float) -> Indices:
        """Slots, of which that share comes from the rewarded steps if there are any."""
        rewarded = round(count * rewarded_share) if self._rewarded else 0
        return np.array(self._rewarded.draw(rewarded) + self._usable.draw(count - rewarded)) % self.capacity

    def replay(self, slots: Indices, gamma: float, n_steps: int, history: int = 1, learned: int = 1) -> Replayed:
        """For each slot, the `history` steps that end in it. The last `learned` of them are transitions."""
        columns = self._columns
        age = (slots - self._oldest) % self.capacity  # what came before the oldest step is overwritten
        back = np.minimum(np.minimum(columns["before"][slots], age), history - 1)
        lengths = back + 1 + np.minimum(columns["after"][slots], n_steps)
        offsets = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths + back, lengths)
        rows = (np.repeat(slots, lengths) + offsets) % self.capacity

        now = np.flatnonzero((offsets <= 0) & (offsets > -learned))
        after, terminates = columns["after"][rows[now]], columns["terminates"][rows[now]]
        span = np.minimum(after + terminates, n_steps)
        ahead = np.arange(n_steps)
        rewards = columns["reward"][(rows[now, None] + ahead) % self.capacity] * (ahead < span[:, None])
        return Replayed(
            steps={**self._unpack(rows), "first": offsets == -np.repeat(back, lengths)},
            now=now,
            later=now + np.minimum(span, after),
            returns=(rewards @ gamma**ahead).astype(np.float32),
            discounts=(gamma**span * (span <= after)).astype(np.float32),
        )

    @property
    def _oldest(self) -> int:
        return max(0, self._written - self.capacity)

    def _unpack(self, rows: Indices) -> dict[str, NDArray[Any]]:
        steps = {key: column[rows] for key, column in self._columns.items()}
        width = max(map(len, steps["text"]))
        texts = bytearray().join([text.ljust(width, b"\0") for text in steps["text"]])
        steps["text"] = np.frombuffer(texts, np.int16).reshape(len(rows), -1)
        steps["action_mask"] = np.unpackbits(steps["action_mask"], axis=1, count=self._mask_length)
        return steps

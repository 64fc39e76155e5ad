"""Which of a buffer's steps to replay. The host keeps these links, and the steps themselves stay on the device."""

from array import array
from typing import Any, NamedTuple

import numpy as np
import torch as th
from numpy.typing import NDArray

from ..nn.shapes import Steps
from .buffer import StepBuffer
from .priorities import Priorities
from .stateful import Stateful
from .transfer import Flags, Numbers

FORMAT = 3
_NONE = -1


class Transitions(NamedTuple):
    """`now` also has each step's `return`, the `discount` of the value that completes it, and that value's row in
    `later`. A step that is replayed only for the sake of a memory has `weight` 0."""

    now: Steps
    later: Steps


class _Pool(Stateful):
    """The numbers of steps to draw from."""

    state_names = ("numbers",)

    def __init__(self) -> None:
        self.numbers = array("q")

    def draw(self, count: int, oldest: int) -> Numbers:
        """Overwritten steps are dropped once one is drawn, which spreads the cost. An empty pool gives none."""
        while self.numbers:
            numbers = np.frombuffer(self.numbers, np.int64)
            drawn = numbers[np.random.randint(len(numbers), size=count)]
            if (drawn >= oldest).all():
                return drawn
            self.numbers = array("q", numbers[numbers >= oldest].tobytes())
        return np.zeros(0, np.intp)


class Replay(Stateful):
    """A step can be drawn as soon as the next one is stored, or if it ends its game."""

    state_names = ("steps", "previous", "following", "rewards", "terminates", "usable", "rewarded", "priorities")

    def __init__(self, device: th.device, capacity: int, rewarded_by: str = "step", alpha: float | None = None) -> None:
        self.steps = StepBuffer(device, capacity, left_out=("hidden", "score"))  # a stretch starts from an empty memory
        self.capacity, self.rewarded_by = capacity, rewarded_by
        self.previous, self.following = np.zeros((2, capacity), np.intp)
        self.rewards, self.terminates = np.zeros(capacity, np.float32), np.zeros(capacity, np.bool_)
        self.usable, self.rewarded = _Pool(), _Pool()
        self.priorities = None if alpha is None else Priorities(capacity, alpha)

    def __len__(self) -> int:
        """The number of transitions that can be drawn."""
        return int(np.count_nonzero(np.frombuffer(self.usable.numbers, np.int64) >= self.steps.oldest))

    def link(self, numbers: Numbers, previous: Numbers, rewards: NDArray[Any], terminated: Flags) -> None:
        """Take in steps that were just added to the buffer, each of which comes after one of `previous`."""
        slots, has_previous = numbers % self.capacity, previous >= self.steps.oldest
        self.previous[slots], self.following[slots] = previous, _NONE
        self.rewards[slots], self.terminates[slots] = rewards, terminated
        self.following[previous[has_previous] % self.capacity] = numbers[has_previous]
        usable = np.concatenate([previous[has_previous], numbers[terminated]])
        self.usable.numbers.frombytes(usable.astype(np.int64).tobytes())
        if self.rewarded_by == "step":
            self.rewarded.numbers.extend(usable[self.rewards[usable % self.capacity] > 0].tolist())
        if self.priorities is not None:
            self.priorities.admit(slots, usable % self.capacity)

    def end_episode(self, numbers: Numbers) -> None:
        last = numbers[-1] % self.capacity
        if self.rewarded_by == "episode" and self.terminates[last] and self.rewards[last] > 0:
            self.rewarded.numbers.extend(numbers.tolist())

    def draw(self, count: int, rewarded_share: float, beta: float = 1.0) -> tuple[Numbers, NDArray[Any]]:
        """Steps and their importance weights. Without priorities, that share comes from the rewarded steps."""
        oldest = self.steps.oldest
        if self.priorities is not None and not self.priorities.is_empty:
            slots, weights = self.priorities.draw(count, beta)
            return oldest + (slots - oldest) % self.capacity, weights
        rewarded = self.rewarded.draw(round(count * rewarded_share), oldest)
        numbers = np.concatenate([rewarded, self.usable.draw(count - len(rewarded), oldest)])
        return numbers, np.ones(len(numbers))

    def transitions(
        self, drawn: Numbers, weights: NDArray[Any], gamma: float, n_steps: int, history: int | None, fixed_shapes: bool
    ) -> Transitions:
        """For a memory, each drawn step comes with the `history` steps that end in it, whose last half is learned."""
        back = (history or 1) - 1
        window = np.stack(
            [*self._walk(drawn, self.previous, back)[::-1], drawn, *self._walk(drawn, self.following, n_steps)], 1
        )
        is_real, columns = window != _NONE, np.arange(window.shape[1])
        is_learned = is_real & (columns <= back) & (columns > back - max(1, (history or 1) // 2))
        draws, at = is_learned.nonzero()
        last = (is_real * columns).max(1)[draws]
        after = last - at
        span = np.minimum(after + self.terminates[window[draws, last] % self.capacity], n_steps)
        ahead = np.arange(n_steps)
        rewards = self.rewards[window[draws[:, None], at[:, None] + ahead] % self.capacity] * (ahead < span[:, None])
        later = at + np.minimum(span, after)
        learned = {"return": rewards @ gamma**ahead, "discount": gamma**span * (span <= after), "draw": draws}
        learned["weight"] = weights[draws] / len(draws)
        if history is None:
            now = self.steps.batch(drawn, later=draws, fixed_shapes=fixed_shapes, **learned)
            return Transitions(now, self.steps.batch(window[draws, later], fixed_shapes=fixed_shapes))
        row_of = is_real.cumsum().reshape(window.shape) - 1
        of_rows = {}
        for key, values in {**learned, "later": row_of[draws, later]}.items():
            of_rows[key] = np.zeros(is_real.sum(), values.dtype)
            of_rows[key][row_of[draws, at]] = values
        now = self.steps.batch(window[is_real], is_real.cumsum(1)[is_real] == 1, fixed_shapes=fixed_shapes, **of_rows)
        return Transitions(now, now)

    def _walk(self, numbers: Numbers, links: Numbers, count: int) -> list[Numbers]:
        steps = []
        for _ in range(count):
            linked = links[numbers % self.capacity]
            steps.append(numbers := np.where((numbers != _NONE) & (linked >= self.steps.oldest), linked, _NONE))
        return steps

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """It takes the stored replay's size, and keeps its own way of drawing."""
        super().load_state_dict({name: part for name, part in state.items() if name != "priorities"})
        self.capacity = self.steps.capacity = len(self.rewards)
        if self.priorities is not None:
            self.priorities = Priorities(self.capacity, self.priorities.alpha)
            if state["priorities"] is not None:
                self.priorities.load_state_dict(state["priorities"])
            else:
                usable = np.frombuffer(self.usable.numbers, np.int64)
                self.priorities.admit(usable[:0], usable[usable >= self.steps.oldest] % self.capacity)

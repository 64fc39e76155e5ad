"""Fits a history into a model's context."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Annotated

from ..common.checks import Between
from ..text.replies import without_thoughts
from ..wrappers.chat import History, Message, without_offer

Turns = Annotated[int, Between(0)] | None  # how many earlier turns a model is shown at most


def fitted(history: History, fits: Callable[[History], bool], turns: int | None = None) -> History | None:
    """The most of `history` that fits, or None if not even the task and the latest text do.

    Old lists of commands and old thoughts go first, and then whole turns, each from the oldest on.
    """
    task, *earlier, latest = history
    if turns is not None:
        earlier = earlier[max(len(earlier) - 2 * turns, 0) :]
    if fits(whole := [task, *earlier, latest]):
        return whole
    brief, count = [_brief(message) for message in earlier], len(earlier) // 2

    def after(cuts: int) -> History:
        dropped = max(cuts - count, 0)
        return [task, *brief[2 * dropped : 2 * cuts], *earlier[2 * cuts :], latest]

    cuts = bisect_left(range(2 * count + 1), True, lo=1, key=lambda cuts: fits(after(cuts)))
    return after(cuts) if cuts <= 2 * count else None


def without_system_role(history: History) -> History:
    """For a model that has no such role, the task opens the first message of the game."""
    task, first, *rest = history
    return [{"role": "user", "content": f"{task['content']}\n\n{first['content']}"}, *rest]


def _brief(message: Message) -> Message:
    shorten = without_thoughts if message["role"] == "assistant" else without_offer
    return {**message, "content": shorten(message["content"])}

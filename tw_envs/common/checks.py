"""Argument checks whose errors name the bad value and the valid ones."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import TypeVar

T = TypeVar("T")


def one_of(name: str, value: T, valid: Collection[T]) -> T:
    if value not in list(valid):
        raise ValueError(f"{name}={value!r} is not valid: choose from {', '.join(map(repr, valid))}.")
    return value


def whole_number(name: str, value: object, low: int, high: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name}={value!r} is not valid: give a whole number {_span(low, high)}.")
    return int(value)


def number(name: str, value: object, low: float, high: float = math.inf) -> float:
    finite = isinstance(value, Real) and math.isfinite(value)
    if not (finite and isinstance(value, Real) and low <= float(value) <= high):
        raise ValueError(f"{name}={value!r} is not valid: give a number {_span(low, high)}.")
    return float(value)


def _span(low: float, high: float) -> str:
    return f"of {low} or more" if high == math.inf else f"from {low} to {high}"

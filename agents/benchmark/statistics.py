"""Estimates with 95% bootstrap intervals that resample training seeds, within each task (Agarwal et al. 2021)."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Scores = Sequence[Sequence[float]]  # for each task, a score for each seed
Array = NDArray[np.float64]

_MOST_NUMBERS = 10_000_000  # in one batch of resamples


class Estimate(NamedTuple):
    value: float
    interval: tuple[float, float] | None  # one seed gives none

    def __str__(self) -> str:
        return f"{self.value:.3f}" + (" ({:.3f}, {:.3f})".format(*self.interval) if self.interval else "")


def mean(scores: Sequence[float]) -> Estimate:
    return _estimate([scores], np.mean)


def difference(ours: Sequence[float], theirs: Sequence[float]) -> Estimate:
    """Of the means of two sets of runs, each resampled on its own."""
    return _estimate([ours, theirs], lambda one, other, axis: one.mean(axis) - other.mean(axis))


def interquartile_mean(scores: Scores) -> Estimate:
    """The mean of the middle half of all runs. Each task weighs the same, however many seeds it has."""
    weights = np.concatenate([np.full(len(seeds), 1 / len(seeds) / len(scores)) for seeds in scores])
    cut = len(weights) // 4 / len(weights)  # whole runs, as SciPy's `trim_mean` cuts them

    def statistic(*tasks: Any, axis: int) -> Any:
        runs = np.concatenate(tasks, axis)
        order = np.argsort(runs, axis)
        kept = np.diff(np.cumsum(weights[order], axis).clip(cut, 1 - cut), axis=axis, prepend=cut)
        return np.average(np.take_along_axis(runs, order, axis), axis, kept)

    return _estimate(scores, statistic)


def performance_profile(scores: Scores, thresholds: Array) -> tuple[Array, tuple[Array, Array] | None]:
    """For each threshold, the mean over tasks of the share of runs above it; and the band around that."""

    def statistic(*tasks: Any, axis: int) -> Any:
        return np.mean([np.less.outer(thresholds, seeds).mean(axis) for seeds in tasks], 0)

    return _bootstrap(scores, statistic, batch=100)


def probability_of_improvement(ours: Scores, theirs: Scores) -> Estimate:
    """The chance that a run of `ours` beats a run of `theirs` on a random task. A tie counts as half."""

    def statistic(*samples: Any, axis: int) -> Any:
        pairs = zip(samples[: len(ours)], samples[len(ours) :], strict=True)
        return np.mean([(np.sign(x[..., :, None] - y[..., None, :]).mean((-2, -1)) + 1) / 2 for x, y in pairs], 0)

    most_pairs = max(len(x) * len(y) for x, y in zip(ours, theirs, strict=True))
    return _estimate([*ours, *theirs], statistic, batch=max(1, _MOST_NUMBERS // most_pairs))


def _estimate(samples: Scores, statistic: Callable[..., Any], batch: int | None = None) -> Estimate:
    value, interval = _bootstrap(samples, statistic, batch)
    return Estimate(float(value), interval and (float(interval[0]), float(interval[1])))


def _bootstrap(samples: Scores, statistic: Callable[..., Any], batch: int | None) -> tuple[Any, tuple[Any, Any] | None]:
    """SciPy resamples each of the `samples` on its own, which makes the bootstrap stratified."""
    arrays = [np.asarray(sample, np.float64) for sample in samples]
    value = statistic(*arrays, axis=-1)
    if min(map(len, arrays)) < 2:
        return value, None
    options = {"n_resamples": 2000, "batch": batch, "vectorized": True, "method": "percentile", "rng": 0}
    low, high = stats.bootstrap(arrays, statistic, **options).confidence_interval
    return value, (low, high)

"""Estimates with 95% bootstrap intervals that resample training seeds, within each task (Agarwal et al. 2021)."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

Scores = Sequence[Sequence[float]]  # for each task, a score for each seed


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
    return _estimate(scores, lambda *tasks, axis: stats.trim_mean(np.concatenate(tasks, axis), 0.25, axis))


def probability_of_improvement(ours: Scores, theirs: Scores) -> Estimate:
    """The chance that a run of `ours` beats a run of `theirs` on a random task. A tie counts as half."""

    def statistic(*samples: Any, axis: int) -> Any:
        pairs = zip(samples[: len(ours)], samples[len(ours) :], strict=True)
        wins = [
            stats.mannwhitneyu(x, y, axis=axis, method="asymptotic")[0] / x.shape[axis] / y.shape[axis]
            for x, y in pairs
        ]
        return np.mean(wins, 0)

    return _estimate([*ours, *theirs], statistic)


def _estimate(samples: Scores, statistic: Callable[..., Any]) -> Estimate:
    arrays = [np.asarray(sample, np.float64) for sample in samples]
    value = float(statistic(*arrays, axis=-1))
    if min(map(len, arrays)) < 2:
        return Estimate(value, None)
    low, high = stats.bootstrap(
        arrays, statistic, n_resamples=2000, vectorized=True, method="percentile", rng=0
    ).confidence_interval
    return Estimate(value, (float(low), float(high)))

"""Statistics over seeds, as pure functions. Intervals are 95% percentile bootstraps."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Floats = NDArray[np.floating[Any]]

RESAMPLES = 2000


class Estimate(NamedTuple):
    value: Any
    low: Any
    high: Any


def _resamples(count: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).integers(count, size=(RESAMPLES, count))


def interquartile_mean(scores: Floats) -> Estimate:
    """The mean of the middle half of the seeds (Agarwal et al., 2021)."""
    resampled = stats.trim_mean(scores[_resamples(len(scores))], 0.25, axis=1)
    return Estimate(
        float(stats.trim_mean(scores, 0.25)), *np.percentile(resampled, [2.5, 97.5]).tolist()
    )


def mean_curve(curves: Floats) -> Estimate:
    """The mean of [seeds, points], over the seeds that have each point."""
    present = np.isfinite(curves)
    values = np.where(present, curves, 0)
    weights = np.zeros((RESAMPLES, len(curves)))
    np.add.at(weights, (np.arange(RESAMPLES)[:, None], _resamples(len(curves))), 1)
    with np.errstate(invalid="ignore"):
        mean = values.sum(0) / present.sum(0)
        resampled = weights @ values / (weights @ present)
    resampled = np.where(np.isnan(resampled), mean, resampled)
    return Estimate(mean, *np.percentile(resampled, [2.5, 97.5], axis=0))


def binned(
    positions: NDArray[Any],
    values: Floats,
    edges: NDArray[Any],
    weights: NDArray[Any] | None = None,
) -> Floats:
    """The mean of `values` up to each edge from the last. An empty bin repeats the one before.

    Before the first value and after the last there is NaN.
    """
    places = np.searchsorted(edges, positions)
    counts = np.bincount(places, weights, len(edges))
    totals = np.bincount(places, values if weights is None else values * weights, len(edges))
    with np.errstate(invalid="ignore"):
        means = totals / counts
    filled: Floats = means[np.maximum.accumulate(np.where(counts, np.arange(len(edges)), 0))]
    filled[places.max(initial=-1) + 1 :] = np.nan
    return filled


def censored_median(times: list[int | None]) -> float | None:
    """The median, where None is later than any time. None if that is the answer."""
    median = float(np.median([np.inf if time is None else time for time in times]))
    return median if np.isfinite(median) else None

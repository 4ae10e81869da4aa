import numpy as np
import pytest
from scipy import stats

from glue.reports import statistics

SCORES = np.random.default_rng(1).exponential(size=40)


def scipy_interval(statistic):
    found = stats.bootstrap((SCORES,), statistic, method="percentile", rng=np.random.default_rng(2))
    return pytest.approx(tuple(found.confidence_interval), rel=0.05)


def test_interquartile_mean():
    assert statistics.interquartile_mean(np.array([-100, 0, 1, 2, 3, 6, 7, 100.0])).value == 3
    expected = scipy_interval(lambda scores, axis: stats.trim_mean(scores, 0.25, axis=axis))
    assert statistics.interquartile_mean(SCORES)[1:] == expected


def test_a_curves_interval_agrees_with_scipys_and_skips_missing_points():
    curves = np.stack([SCORES, np.where(np.arange(40) < 2, 5, np.nan)], axis=1)
    mean, low, high = statistics.mean_curve(curves)
    assert mean.tolist() == pytest.approx([SCORES.mean(), 5])
    assert (low[0], high[0]) == scipy_interval(np.mean)
    assert (low[1], high[1]) == (5, 5)


def test_bins():
    arguments = np.array([3, 4, 7]), np.array([1.0, 3, 8]), np.array([2, 4, 6, 8, 10])
    np.testing.assert_equal(statistics.binned(*arguments, hold=True), [np.nan, 2, 2, 8, 8])
    np.testing.assert_equal(statistics.binned(*arguments, hold=False), [np.nan, 2, 2, 8, np.nan])


def test_time_to_solve():
    successes = np.array([1, 0, 0, 1, 0, 1, 1], bool)
    assert statistics.first_solved(successes, 2, 3) == 6
    assert statistics.first_solved(successes, 3, 3) is None
    assert statistics.censored_median([1, 5, None]) == 5
    assert statistics.censored_median([1, None]) is None

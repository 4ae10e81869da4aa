import numpy as np
import pytest
from scipy import stats

from glue.core.solving import Criterion, Judge
from glue.reports import statistics

pytestmark = pytest.mark.quick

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
    np.testing.assert_equal(statistics.binned(*arguments), [np.nan, 2, 2, 8, np.nan])
    weighted = statistics.binned(*arguments, weights=np.array([3, 1, 2]))
    np.testing.assert_equal(weighted, [np.nan, 1.5, 1.5, 8, np.nan])


@pytest.mark.parametrize(
    ("criterion", "episode"),
    [
        (Criterion(1, window=3, successes=2), 6),
        (Criterion(1, window=3, successes=3), None),
        (Criterion(0.5, window=2), 2),
        (Criterion(0.6, window=4), 7),
        (Criterion(0.1, window=8), None),
    ],
)
def test_the_episode_that_solves_a_task(criterion, episode):
    judge, returns = Judge(criterion), [1, 0, 0, 1, 0, 1, 1]
    assert next((n for n, r in enumerate(returns, 1) if judge.is_solved_by(r)), None) == episode


def test_the_median_time_to_solve():
    assert statistics.censored_median([1, 5, None]) == 5
    assert statistics.censored_median([1, None]) is None

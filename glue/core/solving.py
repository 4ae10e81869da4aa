"""When a task counts as solved."""

import math
from collections import deque
from collections.abc import Iterable

import msgspec

WINDOW = 100
LONGEST_WINDOW = 1000


class Criterion(msgspec.Struct, frozen=True):
    """A rule on the returns of the last `window` episodes.

    With `successes`, that many must reach `threshold`. Without, their mean must.
    """

    threshold: float
    window: int = WINDOW
    successes: int | None = None


def criterion_for(
    task_success: float | None,
    task_mean_return: float | None,
    *,
    success: float | None = None,
    mean_return: float | None = None,
    window: int = WINDOW,
    successes: int | None = None,
) -> Criterion | None:
    """The rule that an experiment's keywords give, filled in from the task's own thresholds."""
    if mean_return is None and success is None and successes is None:
        mean_return = task_mean_return
    if mean_return is not None:
        return Criterion(mean_return, window)
    threshold = next((t for t in (success, task_success, task_mean_return) if t is not None), None)
    if threshold is None:
        return None
    return Criterion(threshold, window, successes or math.ceil(window * 9 / 10))


class Judge:
    """Holds a run's returns to a criterion, one episode at a time."""

    def __init__(self, criterion: Criterion, earlier: Iterable[float] = ()) -> None:
        self._criterion = criterion
        self._returns = deque(earlier, maxlen=criterion.window)
        self._successes = sum(total >= criterion.threshold for total in self._returns)

    def is_solved_by(self, total: float) -> bool:
        returns, rule = self._returns, self._criterion
        if len(returns) == rule.window:
            self._successes -= returns[0] >= rule.threshold
        returns.append(total)
        self._successes += total >= rule.threshold
        if rule.successes is not None:
            return self._successes >= rule.successes
        if len(returns) < rule.window or not self._successes:
            return False
        return math.fsum(returns) / rule.window >= rule.threshold

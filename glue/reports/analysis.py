"""What a report says of each agent on each task. Runs that failed are counted, never dropped."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from . import statistics
from .runs import Group, Run
from .statistics import Estimate, Floats

FINAL_EPISODES = 100
_MOST_POINTS = 100
_LEAST_IN_A_POINT = 5
_SOLVED_AT = "experiment.solved_at"

Series = tuple[NDArray[Any], Floats]


class Curve(NamedTuple):
    x: NDArray[Any]
    mean: Estimate


class Metric(msgspec.Struct):
    """The median, over the seeds that report it, of its mean in their last episodes."""

    final: float
    seeds: int


class Summary(msgspec.Struct):
    task: str
    agent: str
    seeds: int
    failed: int
    iqm: float | None
    iqm_low: float | None
    iqm_high: float | None
    solved: int | None
    median_episodes_to_solve: float | None
    median_steps_to_solve: float | None
    metrics: dict[str, Metric]


class Analysis(NamedTuple):
    group: Group
    summary: Summary
    by_episode: Curve | None
    by_step: Curve | None
    metrics: dict[str, Curve]


class _Seed:
    def __init__(self, run: Run) -> None:
        episodes, metrics, evaluation = map(run.table, ("episodes", "metrics", "evaluation"))
        self.done = run.done
        self.returns: Floats = episodes["return"].to_numpy()
        self.steps = episodes["steps"].to_numpy().cumsum()
        numbers, values = metrics["episode"].to_numpy(), metrics["value"].to_numpy()
        codes = metrics["name"].cat.codes.to_numpy()
        self.metrics: dict[str, Series] = {
            name: (numbers[codes == code], values[codes == code])
            for code, name in enumerate(metrics["name"].cat.categories)
        }
        if len(evaluation):
            series = evaluation["episode"].to_numpy(), evaluation["return"].to_numpy()
            self.metrics["evaluation return"] = series
        self.solvable, self.solved_at = self._solved(run)

    def _solved(self, run: Run) -> tuple[bool, int | None]:
        if not (run.manifest and run.manifest.phases and "experiment" in run.manifest.components):
            return False, None
        judging = run.manifest.components["experiment"].params
        if marked := self.metrics.pop(_SOLVED_AT, None):
            return True, min(int(marked[0][0]), len(self.returns)) if self.done else None
        if judging.get("until_solved"):
            return True, None
        success = judging.get("success")
        success = run.manifest.phases[0].success if success is None else success
        if not isinstance(success, int | float) or not self.done:
            return success is not None, None
        rule = judging.get("successes", 90), judging.get("window", 100)
        return True, statistics.first_solved(self.returns >= success, *rule)


def analyse(groups: Sequence[Group]) -> list[Analysis]:
    """All of `groups` are on one task."""
    seeds = [[_Seed(run) for run in group.runs] for group in groups]
    returns = [seed.returns for some in seeds for seed in some if len(seed.returns)]
    worst = min((float(each.min()) for each in returns), default=None)
    return [_analyse(group, some, worst) for group, some in zip(groups, seeds, strict=True)]


def _analyse(group: Group, seeds: list[_Seed], worst: float | None) -> Analysis:
    holds = [seed.done for seed in seeds]
    by_episode = _curve([(np.arange(1, len(s.returns) + 1), s.returns) for s in seeds], holds)
    by_step = _curve([(seed.steps, seed.returns) for seed in seeds], holds)
    reported: dict[str, list[Series]] = defaultdict(list)
    for seed in seeds:
        for name, series in seed.metrics.items():
            reported[name].append(series)
    finals = {
        name: Metric(
            float(np.median([y[x > x[-1] - FINAL_EPISODES].mean() for x, y in some])), len(some)
        )
        for name, some in reported.items()
    }
    curves = {
        name: curve
        for name, some in reported.items()
        if any(y.min() != y.max() for _, y in some) and (curve := _curve(some, [False] * len(some)))
    }
    return Analysis(group, _summary(group, seeds, worst, finals), by_episode, by_step, curves)


def _summary(
    group: Group, seeds: list[_Seed], worst: float | None, finals: dict[str, Metric]
) -> Summary:
    iqm = Estimate(None, None, None)
    if worst is not None and any(seed.done for seed in seeds):
        finished = [seed.returns[-FINAL_EPISODES:] if seed.done else np.zeros(0) for seed in seeds]
        iqm = statistics.interquartile_mean(
            np.array([r.mean() if len(r) else worst for r in finished])
        )
    episodes = [seed.solved_at for seed in seeds]
    steps = [seed.solved_at and int(seed.steps[seed.solved_at - 1]) for seed in seeds]
    return Summary(
        group.task,
        group.agent,
        len(seeds),
        sum(not seed.done for seed in seeds),
        *iqm,
        sum(time is not None for time in episodes) if any(s.solvable for s in seeds) else None,
        statistics.censored_median(episodes),
        statistics.censored_median(steps),
        finals,
    )


def _curve(series: list[Series], holds: list[bool]) -> Curve | None:
    """A run that finished early, as on solving its task, holds its last value to the end."""
    last = max((int(x.max()) for x, _ in series if len(x)), default=0)
    if not last:
        return None
    longest = max(int(np.count_nonzero(np.diff(x))) + 1 for x, _ in series)
    points = min(_MOST_POINTS, max(longest // _LEAST_IN_A_POINT, min(longest, 20)))
    edges = np.unique(np.linspace(0, last, points + 1)[1:].round().clip(1))
    rows = [
        statistics.binned(x, y, edges, hold) for (x, y), hold in zip(series, holds, strict=True)
    ]
    return Curve(edges, statistics.mean_curve(np.array(rows)))

"""A group's runs, cut into the phases that they declared. Each phase is a row of the report."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core.errors import ParameterError
from ..results.manifest import Phase, spans
from .runs import Group, Run, label_of
from .statistics import Floats

Series = tuple[NDArray[Any], Floats]

_TIMES_THE_LONGEST = 10


def _nothing() -> NDArray[Any]:
    return np.zeros(0)


@dataclass
class Seed:
    """One run in one phase. Episodes and steps are counted from the start of the phase.

    Attributes:
        episodes: the number of each whole episode, `steps` the steps by its end, and `returns`.
        blocks: the lengths and the rewards of blocks of steps, where no episode ended.
        solved_at: the episodes and the steps that it took to solve the task.
        stopped_ending: most of its steps went to a last episode that dwarfed the whole ones.
    """

    run: Run
    done: bool
    phase: Phase | None = None
    episodes: NDArray[Any] = field(default_factory=_nothing)
    steps: NDArray[Any] = field(default_factory=_nothing)
    returns: Floats = field(default_factory=_nothing)
    blocks: Series = field(default_factory=lambda: (_nothing(), _nothing()))
    metrics: dict[str, Series] = field(default_factory=dict)
    solved_at: tuple[int, int] | None = None
    stopped_ending: bool = False

    @property
    def has_results(self) -> bool:
        return bool(len(self.returns) or len(self.blocks[0]) or self.metrics)


class Row(NamedTuple):
    group: Group
    phase: int
    seeds: list[Seed]


def rows_of(group: Group, problems: list[str]) -> Iterator[Row]:
    """A damaged run is left out, and named in `problems`."""
    runs = []
    for run in group.runs:
        try:
            runs.append(list(_phases(run)))
        except ParameterError as error:
            problems.append(error.message)
    task, agent, count = group.task, group.agent, max(map(len, runs), default=0)
    for index in range(count):
        # A run that failed in an earlier phase has failed this one too.
        seeds = [
            phases[index] if index < len(phases) else Seed(phases[0].run, done=False)
            for phases in runs
            if index < len(phases) or not phases[0].run.done
        ]
        first = next((seed for seed in seeds if seed.phase), None)
        number = 1
        if index and first and first.phase:
            number = first.run.manifest.phase_numbers(first.phase).start
            swapped = first.phase.swapped
            if "environment" in swapped:
                task = f"{task}, then {label_of(swapped['environment'])}"
            elif "agent" in swapped:
                agent = f"{agent}, then {label_of(swapped['agent'])}"
            else:
                task = f"{task.removesuffix(f', init {index}')}, init {index + 1}"
        if count == 1 or any(seed.has_results or not seed.done for seed in seeds):
            yield Row(Group(task, agent, [seed.run for seed in seeds]), number, seeds)


def _phases(run: Run) -> Iterator[Seed]:
    if not run.manifest.phases:
        yield Seed(run, run.done)
        return
    episodes, metrics, evaluation = map(run.table, ("episodes", "metrics", "evaluation"))
    for phase, following in spans(run.manifest.phases):
        before, end = phase.first_episode - 1, following and following.first_episode - 1
        own = episodes.iloc[before:end]
        steps, whole = own["steps"].to_numpy().cumsum(), np.ones(len(own), bool)
        whole[[n - before - 1 for n in phase.cut if n - before <= len(own)]] = False
        seed = Seed(run, run.done or following is not None, phase)
        seed.episodes, seed.steps = np.flatnonzero(whole) + 1, steps[whole]
        seed.returns = own["return"].to_numpy()[whole]
        if whole.any() and not whole[-1]:
            lengths = own["steps"].to_numpy()
            last = lengths[seed.episodes[-1] :]  # one for each copy
            dwarfs = last.max() > _TIMES_THE_LONGEST * lengths[whole].max()
            seed.stopped_ending = bool(dwarfs and 2 * last.sum() > steps[-1])
        elif not whole.any():
            blocks = run.table("rewards")
            blocks = blocks[blocks["phase"].isin(run.manifest.phase_numbers(phase))]
            if blocks.empty:  # format 1 has only the total of an episode
                blocks = own.rename(columns={"return": "reward"})
            seed.blocks = blocks["steps"].to_numpy(), blocks["reward"].to_numpy()
        if seed.done and phase.solved_at and phase.solved_at - before <= len(steps):
            seed.solved_at = phase.solved_at - before, int(steps[phase.solved_at - before - 1])

        cut = phase.cut if whole.any() else []
        seed.metrics = _by_name(_share(metrics, "metrics", phase, following), before, cut)
        if len(played := _share(evaluation, "evaluation", phase, following)):
            series = played["episode"].to_numpy() - before, played["return"].to_numpy()
            seed.metrics["evaluation return"] = series
        yield seed


def _share(table: pd.DataFrame, name: str, phase: Phase, following: Phase | None) -> pd.DataFrame:
    return table.iloc[phase.rows_before.get(name, 0) : following and following.rows_before[name]]


def _by_name(table: pd.DataFrame, before: int, cut: list[int]) -> dict[str, Series]:
    """What the agent and the task say of a cut episode is no more a result than its return is."""
    if table.empty:
        return {}
    codes, names = table["name"].cat.codes.to_numpy(), table["name"].cat.categories
    order = np.argsort(codes, kind="stable")
    numbers, values = table["episode"].to_numpy()[order], table["value"].to_numpy()[order]
    edges = np.searchsorted(codes[order], np.arange(len(names) + 1))
    found = {}
    for name, (start, stop) in zip(names, pairwise(edges), strict=True):
        x, y = numbers[start:stop], values[start:stop]
        if cut and not name.startswith("experiment."):
            x, y = x[keep := ~np.isin(x, cut)], y[keep]
        if len(x):
            found[name] = x - before, y
    return found

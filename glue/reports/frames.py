"""Results as one pandas table."""

import os
import warnings
from pathlib import Path
from typing import Literal

import pandas as pd

from ..core.errors import ParameterError
from .runs import Run, collect


def load_results(
    *folders: str | os.PathLike[str],
    table: Literal["episodes", "evaluation", "metrics", "rewards"] = "episodes",
) -> pd.DataFrame:
    """One table of every run under `folders`, with columns for `task`, `agent` and `seed`.

    Those name the run, so tell the tasks of a transfer apart by `phase`, which each table has.
    The table of episodes also has `cut`, which is true of those that a step budget or an
    interruption cut short. A damaged run is left out, with a warning that names it.
    """
    collection, frames = collect(map(Path, folders)), {}
    for group in collection.groups:
        for run in group.runs:
            try:
                frames[group.task, group.agent, run.seed] = _table(run, table)
            except ParameterError as error:
                collection.problems.append(error.message)
    if not frames:
        raise ParameterError(f"no run can be read: {collection.problems[0]}")
    for problem in collection.problems:
        warnings.warn(f"left out of the results: {problem}", stacklevel=2)
    labels = ["task", "agent", "seed"]
    return pd.concat(frames, names=labels).reset_index(labels).reset_index(drop=True)


def _table(run: Run, name: str) -> pd.DataFrame:
    table = run.table(name)
    phases = run.manifest.phases
    if name in ("evaluation", "metrics"):
        table["phase"] = 1
        for number, phase in enumerate(phases, start=1):
            if phase.rows_before:
                table.loc[phase.rows_before[name] :, "phase"] = number
    elif name == "episodes":
        table["cut"] = table["episode"].isin([number for phase in phases for number in phase.cut])
    return table

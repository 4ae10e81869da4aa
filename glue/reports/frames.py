"""Results as one pandas table."""

import os
from pathlib import Path
from typing import Literal

import pandas as pd

from .runs import collect


def load_results(
    *folders: str | os.PathLike[str],
    table: Literal["episodes", "evaluation", "metrics"] = "episodes",
) -> pd.DataFrame:
    """One table of every run under `folders`, with columns for `task`, `agent` and `seed`."""
    frames = {
        (group.task, group.agent, run.seed): run.table(table)
        for group in collect(map(Path, folders)).groups
        for run in group.runs
    }
    labels = ["task", "agent", "seed"]
    return pd.concat(frames, names=labels).reset_index(labels).reset_index(drop=True)

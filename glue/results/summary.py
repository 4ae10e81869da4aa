"""How a run began and ended, read from the two ends of its tables, however long they are."""

import csv
import os
from pathlib import Path
from typing import NamedTuple

from .series import read_series

WINDOW = 100
_END_BYTES = 1 << 19


class Change(NamedTuple):
    """A mean over the first episodes and over the last; None where nothing was recorded."""

    name: str
    first: float | None
    last: float | None


def summarise(folder: Path, episodes: int) -> tuple[int, list[Change]]:
    """The window's length, and the change in return, length and each metric across the run."""
    window = max(1, min(WINDOW, episodes // 2))
    first = _means(folder, range(1, window + 1), from_end=False)
    last = _means(folder, range(episodes - window + 1, episodes + 1), from_end=True)
    return window, [Change(name, first.get(name), last.get(name)) for name in first | last]


def _means(folder: Path, episodes: range, from_end: bool) -> dict[str, float]:
    series = read_series(lambda table: _rows(folder / f"{table}.csv", episodes, from_end))
    return {name: sum(value for _, value in some) / len(some) for name, some in series.items()}


def _rows(path: Path, episodes: range, from_end: bool) -> list[list[str]]:
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _END_BYTES) if from_end else 0)
        # The first line is the header or a part of a row, and the last is empty or a part.
        lines = file.read(_END_BYTES).split(b"\n")[1:-1]
    return [row for row in csv.reader(map(bytes.decode, lines)) if int(row[0]) in episodes]

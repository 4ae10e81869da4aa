"""Live curves: the tables of a run folder, followed as they grow and copied to TensorBoard."""

import csv
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..core.errors import ParameterError
from .summary import read_series

_POINTS_A_SECOND = 100  # more are averaged, since writing a point costs as much as an episode


def require_tensorboard() -> None:
    if not find_spec("tensorboard"):
        raise ParameterError("--tensorboard needs the extra: pip install '.[tensorboard]'")


class _Follower:
    def __init__(self, folder: Path) -> None:
        from tensorboard.summary import Writer

        self._folder = folder
        self._read: dict[str, int] = defaultdict(int)
        self.writer: Any = Writer(str(folder / "tensorboard"))

    def catch_up(self) -> None:
        for name, points in read_series(self._new_rows).items():
            stride = -(-len(points) // _POINTS_A_SECOND)
            for start in range(0, len(points), stride):
                part = points[start : start + stride]
                mean = sum(value for _, value in part) / len(part)
                self.writer.add_scalar(name, mean, part[-1][0])
        self.writer.flush()

    def _new_rows(self, table: str) -> list[list[str]]:
        with suppress(FileNotFoundError), (self._folder / f"{table}.csv").open("rb") as file:
            start = file.seek(self._read[table])
            whole, _, _ = file.read().rpartition(b"\n")
            self._read[table] += len(whole) + bool(whole)
            return list(csv.reader(whole.decode().splitlines()[start == 0 :]))
        return []


@contextmanager
def live_curves(folder: Path) -> Iterator[None]:
    follower, finished = _Follower(folder), threading.Event()

    def follow() -> None:
        while not finished.wait(1):
            follower.catch_up()

    thread = threading.Thread(target=follow, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
        follower.catch_up()
        follower.writer.close()

"""Timing the `glue` command."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import psutil

from .timing import TURN_SECONDS, Burst

GLUE = str(Path(sys.executable).with_name("glue"))


def seconds(line: str, repeats: int = 1) -> float:
    """How long a shell line takes, in an empty folder."""
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(repeats):
            start = time.perf_counter()
            subprocess.run(line, shell=True, cwd=folder, check=True, capture_output=True)
            times.append(time.perf_counter() - start)
    return median(times)


@contextmanager
def running(*arguments: str) -> Iterator[Burst]:
    """An endless `glue run`, paused between its turns. Its steps are read from episodes.csv."""
    with tempfile.TemporaryDirectory() as out:
        table = Path(out, "seed-0/episodes.csv")
        run = psutil.Popen([GLUE, "run", *arguments, "--out", out], stderr=subprocess.DEVNULL)
        while not (table.exists() and table.read_bytes().count(b"\n") > 1):
            if run.poll() is not None:
                raise RuntimeError(f"glue run {' '.join(arguments)} has ended")
            time.sleep(0.05)
        processes = [run, *run.children(recursive=True)]

        def each(method: str) -> None:
            for process in processes:
                getattr(process, method)()

        def burst() -> int:
            each("resume")
            time.sleep(TURN_SECONDS)
            each("suspend")
            return sum(int(row.split(b",")[1]) for row in rows)

        each("suspend")
        try:
            with table.open("rb") as rows:
                rows.read()
                yield burst
        finally:
            each("resume")
            run.terminate()
            run.wait()

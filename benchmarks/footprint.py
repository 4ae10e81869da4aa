"""Start-up time and memory, through the `glue` command."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

from .stepping import AGENT, TASK
from .timing import Row

GLUE = str(Path(sys.executable).with_name("glue"))


def seconds(*arguments: str, repeats: int = 7) -> float:
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(repeats):
            start = time.perf_counter()
            subprocess.run([GLUE, *arguments], cwd=folder, check=True, capture_output=True)
            times.append(time.perf_counter() - start)
    return median(times)


def memory(steps: int) -> Iterator[Row]:
    """The largest process, and the most that any grew by after the first fifth of the run."""
    sizes: dict[int, list[float]] = {}
    with tempfile.TemporaryDirectory() as out:
        command = [
            GLUE,
            "run",
            AGENT,
            TASK,
            "-x",
            f"steps={steps}",
            "-e",
            "length=100",
            "--out",
            out,
        ]
        with psutil.Popen(command, stdout=subprocess.DEVNULL) as run:
            while run.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    for process in (run, *run.children()):
                        sizes.setdefault(process.pid, []).append(process.memory_info().rss / 2**20)
                time.sleep(0.5)
    growth = max(
        max(series[len(series) // 5 :]) - series[len(series) // 5] for series in sizes.values()
    )
    yield Row(f"largest process in {steps:,} steps", max(map(max, sizes.values())), "MB", target=80)
    yield Row("most that a process grew", growth, "MB", target=1)


def measure() -> Iterator[Row]:
    yield Row("glue --help", seconds("--help"), "s", target=0.2)
    yield Row("glue run random chain", seconds("run", "random", "chain"), "s", target=1)
    yield from memory(10_000_000)

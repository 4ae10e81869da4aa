"""Start-up time and memory, through the `glue` command."""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress

import psutil

from .commands import GLUE, seconds
from .idle import AGENT, TASK
from .timing import Row


def memory(steps: int) -> Iterator[Row]:
    """The largest process, and the most that any grew by after the first fifth of the run."""
    sizes: dict[int, list[float]] = {}
    command = [GLUE, "run", AGENT, TASK, "-x", f"steps={steps}", "-e", "length=100", "--out"]
    with (
        tempfile.TemporaryDirectory() as out,
        psutil.Popen([*command, out], stdout=subprocess.DEVNULL) as run,
    ):
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess):
                for process in (run, *run.children()):
                    sizes.setdefault(process.pid, []).append(process.memory_info().rss / 2**20)
            time.sleep(0.5)
    settled = [series[len(series) // 5 :] for series in sizes.values()]
    yield Row(f"largest process in {steps:,} steps", max(map(max, sizes.values())), "MB", target=80)
    yield Row("most that a process grew", max(max(s) - s[0] for s in settled), "MB", target=1)


def measure() -> Iterator[Row]:
    yield Row("glue --help", seconds(f"{GLUE} --help", 7), "s", target=0.2)
    yield Row("glue run random chain", seconds(f"{GLUE} run random chain", 7), "s", target=1)
    yield from memory(10_000_000)

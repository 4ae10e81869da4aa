"""Many runs, and their reports, through the `glue` command."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .footprint import GLUE, seconds
from .timing import Row


def _side_by_side(case: str, run: list[str], target: float | None) -> Row:
    one, two = (seconds("run", *run, "--seeds", "4", "--jobs", jobs, repeats=1) for jobs in "12")
    return Row(f"--jobs 2, {case}", 240 / two, "runs/min", "--jobs 1", 240 / one, target)


def _report_seconds(episodes: int) -> float:
    """Over 200 runs, in four groups: copies of real ones, each given a seed of its own."""
    with tempfile.TemporaryDirectory() as out:
        for alpha in (0.1, 0.2, 0.3, 0.4):
            run = [
                GLUE,
                "run",
                "q-learning",
                "wall",
                "-a",
                f"alpha={alpha}",
                "-x",
                f"episodes={episodes}",
            ]
            subprocess.run([*run, "--out", f"{out}/{alpha}"], check=True, capture_output=True)
            for seed in range(1, 50):
                copy = Path(
                    shutil.copytree(f"{out}/{alpha}/seed-0", f"{out}/{alpha}/seed-{seed}"),
                    "run.json",
                )
                copy.write_text(json.dumps(json.loads(copy.read_text()) | {"seed": seed}))
        return seconds("report", out, repeats=1)


def measure() -> Iterator[Row]:
    c51 = ["c51-intrinsic", "chain", "-e", "n=100", "-x", "episodes=600"]
    yield _side_by_side("c51-intrinsic", c51, 1.8)
    yield _side_by_side("q-learning", ["q-learning", "playroom", "-x", "episodes=2000"], None)
    brief = seconds("run", "c51", "chain", "-x", "episodes=1", "--seeds", "200", repeats=1)
    yield Row("200 one-episode C51 runs", brief, "s", target=20)
    small = _report_seconds(10_000)
    yield Row("report on 200 runs of 10,000 episodes", small, "s", target=10)
    yield Row("the same, of 100,000", _report_seconds(100_000), "s", target=round(10 * small))

"""Many runs, and their reports, through the `glue` command."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from . import plain_report
from .commands import GLUE, seconds
from .timing import Row

_RUNS_IN_A_REPORT = 200


def _side_by_side(agent: str, rest: str, target: float | None) -> Row:
    one, two = (seconds(f"{GLUE} run {agent} {rest} --seeds 4 --jobs {jobs}") for jobs in (1, 2))
    return Row(f"--jobs 2, {agent}", 4 * 60 / two, "runs/min", "--jobs 1", 4 * 60 / one, target)


def _short_runs() -> Iterator[Row]:
    run = f"{GLUE} run c51 chain -x episodes=1"
    ours, theirs = seconds(f"{run} --seeds 200"), seconds(f"seq 20 | xargs -P2 -n1 {run} --seed")
    yield Row("200 one-episode C51 runs", ours, "s", target=20)
    yield Row("the same", 200 * 60 / ours, "runs/min", "xargs -P2 glue run", 20 * 60 / theirs)


def _report_seconds(episodes: int) -> tuple[float, float]:
    """Ours and seaborn's, over four groups: copies of real runs, each given a seed of its own."""
    with tempfile.TemporaryDirectory() as out:
        for alpha in (0.1, 0.2, 0.3, 0.4):
            run = f"{GLUE} run q-learning wall -a alpha={alpha} -x episodes={episodes}"
            seconds(f"{run} --out {out}/{alpha}")
            for seed in range(1, _RUNS_IN_A_REPORT // 4):
                copy = shutil.copytree(f"{out}/{alpha}/seed-0", f"{out}/{alpha}/seed-{seed}")
                record = Path(copy, "run.json")
                record.write_text(json.dumps(json.loads(record.read_text()) | {"seed": seed}))
        theirs = seconds(f"{sys.executable} -P {plain_report.__file__} {out}")
        return seconds(f"{GLUE} report {out}"), theirs


def measure() -> Iterator[Row]:
    yield _side_by_side("c51-intrinsic", "chain -e n=100 -x episodes=600", 1.8)
    yield _side_by_side("q-learning", "playroom -x episodes=2000", None)
    yield from _short_runs()
    for episodes in (10_000, 100_000):
        rates = [_RUNS_IN_A_REPORT / taken for taken in _report_seconds(episodes)]
        case = f"report on {_RUNS_IN_A_REPORT} runs of {episodes:,} episodes"
        yield Row(case, rates[0], "runs/s", "pandas and seaborn", rates[1])

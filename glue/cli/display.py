"""The progress bar and the closing summary."""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from rich.console import Console, RenderableType
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.table import Table

from ..core.board import Board
from ..results.manifest import spans
from ..results.summary import episode_row, summarise
from ..runs.record import Record

_MOST_PHASES = 5

Status = Callable[[], tuple[str, float | None]]
"""What to say, and the share of the work that is done, if known."""


def console(stderr: bool = False) -> Console:
    """A console that prints users' text as it is."""
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 200
    return Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)


class _Bar(Progress):
    def __init__(self, status: Status) -> None:
        self._status = status
        super().__init__(
            BarColumn(bar_width=20),
            TextColumn("{task.description}", markup=False),
            TimeElapsedColumn(),
            TimeRemainingColumn(),
            console=console(stderr=True),
            transient=True,
            refresh_per_second=4,
            speed_estimate_period=600,
            redirect_stdout=sys.stdout.isatty(),
        )
        self.add_task("", total=None)

    def get_renderables(self) -> Iterable[RenderableType]:
        text, share = self._status()
        for task in self.task_ids:
            self.update(task, description=text, total=None if share is None else 1, completed=share)
        return super().get_renderables()


def progress(status: Status) -> AbstractContextManager[object]:
    return _Bar(status) if sys.stderr.isatty() else nullcontext()


def board_status(board: Board) -> tuple[str, float | None]:
    text = f"{board.episodes_done:,} episodes, {board.steps_so_far():,} steps"
    if board.episodes_done:
        text += f", return {board.recent_return:.3g}"
    return text if board.episode else "starting", board.share_done()


def print_summary(record: Record) -> None:
    assert record.folder is not None
    run, out = record.manifest, console()
    names = {role: component.name for role, component in run.components.items()}
    out.print(
        f"{names['agent']} on {names['environment']}, seed {run.seed}: {run.episodes:,} episodes "
        f"and {run.steps:,} steps in {run.seconds:.1f} s",
        soft_wrap=True,
    )
    count = len(spans(run.phases))
    if count > _MOST_PHASES:
        out.print(f"These are the last {_MOST_PHASES} of its {count} phases.")
    for number, phase, window, changes in summarise(record.folder, run, _MOST_PHASES):
        if changes:
            heading = f"phase {number}, mean of" if count > 1 else "mean of"
            table = Table(heading, box=None, padding=(0, 0, 0, 2))
            for end in ("first", "last"):
                table.add_column(f"{end} {window}", justify="right")
            for name, *means in changes:
                table.add_row(name, *("" if mean is None else f"{mean:.4g}" for mean in means))
            out.print(table)
        if phase.cut and window.endswith(("episode", "episodes")):
            steps, total = episode_row(record.folder, phase.cut[-1])
            out.print(
                f"Episode {phase.cut[-1]:,} is left out: it was cut short at step {steps:,}, "
                f"with a return of {total:.4g}."
            )
        if phase.evaluated_on == "training instance":
            out.print("Evaluation played on the instance of the task that training used.")
    out.print(f"Results are in {nearby(record.folder)}", soft_wrap=True)


def nearby(path: Path) -> str:
    return min(os.path.relpath(path), str(path), key=len)

"""The progress bar and the closing summary."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console, RenderableType
from rich.progress import (
    BarColumn,
    Progress,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from rich.table import Table

from ..core.board import Board
from ..results.summary import summarise
from ..runs.launcher import Launcher
from ..runs.record import Record


def console(stderr: bool = False) -> Console:
    """A console that prints users' text as it is."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


class _BoardProgress(Progress):
    def __init__(self, board: Board) -> None:
        self._board = board
        super().__init__(
            BarColumn(bar_width=20),
            TextColumn("{task.description}", markup=False),
            TimeElapsedColumn(),
            TimeRemainingColumn(),
            console=console(stderr=True),
            transient=True,
            refresh_per_second=4,
            redirect_stdout=sys.stdout.isatty(),
        )
        self.add_task("starting", total=None)

    def get_renderables(self) -> Iterable[RenderableType]:
        board = self._board
        if board.episode and self.task_ids:
            steps = board.steps_done + (board.step if board.episode > board.episodes_done else 0)
            budgets = (
                (board.episodes_done, board.episodes_expected),
                (steps, board.steps_expected),
            )
            shares = [done / expected for done, expected in budgets if expected]
            text = f"{board.episodes_done:,} episodes, {steps:,} steps"
            if board.episodes_done:
                text += f", return {board.recent_return:.3g}"
            total, completed = (1, max(shares)) if shares else (None, 0)
            self.update(self.task_ids[0], description=text, total=total, completed=completed)
        return super().get_renderables()


@contextmanager
def progress(launcher: Launcher) -> Iterator[None]:
    # In-process, the bar would draw over a debugger's prompt.
    if sys.stderr.isatty() and not launcher.plan.trace and launcher.host is None:
        with _BoardProgress(launcher.board):
            yield
    else:
        yield


def print_summary(record: Record) -> None:
    assert record.folder is not None
    run, out = record.manifest, console()
    names = {role: component.name for role, component in run.components.items()}
    out.print(
        f"{names['agent']} on {names['environment']}, seed {run.seed}: {run.episodes:,} episodes "
        f"and {run.steps:,} steps in {run.seconds:.1f} s",
        soft_wrap=True,
    )
    window, changes = summarise(record.folder, run.episodes)
    if changes:
        table = Table("mean of", box=None, padding=(0, 0, 0, 2))
        for end in ("first", "last"):
            table.add_column(f"{end} {window} episode{'s' * (window > 1)}", justify="right")
        for name, *means in changes:
            table.add_row(name, *("" if mean is None else f"{mean:.4g}" for mean in means))
        out.print(table)
    out.print(f"Results are in {_nearby(str(record.folder))}", soft_wrap=True)


def _nearby(path: str) -> str:
    return min(os.path.relpath(path), path, key=len)

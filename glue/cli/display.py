"""The progress bar, and the closing summary of one run or of many."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import click
from rich.console import Console, RenderableType
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.table import Column, Table

from ..core.errors import ParameterError
from ..core.status import RunStatus
from ..results.files import as_json
from ..results.manifest import Manifest, spans
from ..results.summary import episode_row, summarise

_MOST_PHASES = 5

Status = Callable[[], tuple[str, float | None]]
"""What to say, and the share of the work that is done, if known."""


def console(stderr: bool = False) -> Console:
    """A console that prints users' text as it is."""
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 200
    return Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*(Column(text, overflow="fold") for text in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    console().print(table)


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


def run_progress(status: RunStatus) -> tuple[str, float | None]:
    text = f"{status.episodes_done:,} episodes, {status.steps_so_far():,} steps"
    if status.episodes_done:
        text += f", return {status.recent_return:.3g}"
    return text if status.episode else "starting", status.share_done()


def print_summary(folder: Path, run: Manifest) -> None:
    out = console()
    names = {role: component.name for role, component in run.components.items()}
    out.print(
        f"{names['agent']} on {names['environment']}, seed {run.seed}: {run.episodes:,} episodes "
        f"and {run.steps:,} steps in {run.seconds:.1f} s",
        soft_wrap=True,
    )
    count = len(spans(run.phases))
    if count > _MOST_PHASES:
        out.print(f"These are the last {_MOST_PHASES} of its {count} phases.")
    for number, phase, window, has_episodes, changes in summarise(folder, run, _MOST_PHASES):
        if changes:
            heading = f"phase {number}, mean of" if count > 1 else "mean of"
            table = Table(heading, box=None, padding=(0, 0, 0, 2))
            for end in ("first", "last"):
                table.add_column(f"{end} {window}", justify="right")
            for name, *means in changes:
                table.add_row(name, *("" if mean is None else f"{mean:.4g}" for mean in means))
            out.print(table)
        if len(phase.cut) > 1 and has_episodes:
            out.print(f"{len(phase.cut):,} episodes are left out, since they were cut short.")
        elif phase.cut and has_episodes:
            steps, total = episode_row(folder, phase.cut[-1])
            out.print(
                f"Episode {phase.cut[-1]:,} is left out: it was cut short at step {steps:,}, "
                f"with a return of {total:.4g}."
            )
        if phase.evaluated_on == "training instance":
            out.print("Evaluation played on the instance of the task that training used.")
    out.print(f"Results are in {nearby(folder)}", soft_wrap=True)


def print_results(folders: Sequence[Path], out: Path | None, to_json: bool) -> None:
    """Print the summary of the runs in `folders`, and write their report if there is an `out`."""
    from ..reports import tables
    from ..reports.analysis import analyse_all
    from ..reports.page import write_report
    from ..reports.runs import collect

    collection = collect(folders)
    analyses = analyse_all(collection)
    for problem in collection.problems:
        click.echo(f"glue: left out of the results: {problem}", err=True)
    if not analyses:
        raise ParameterError("no run can be read")
    page = write_report(collection, analyses, out) if out else None
    if to_json:
        click.echo(as_json([each.summary for each in analyses]))
    else:
        print_table(tables.HEADINGS, (tables.row(each.summary) for each in analyses))
        for note in tables.notes([each.summary for each in analyses]):
            click.echo(note)
        where = "The report is" if page else "Results are in"
        click.echo(f"{where} {nearby(page or folders[0].parent)}")


def nearby(path: Path) -> str:
    return min(os.path.relpath(path), str(path), key=len)

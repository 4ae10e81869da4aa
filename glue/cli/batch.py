"""Many runs from the terminal: their progress, their failures, and the table at the end."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

import click
from rich.table import Table

from ..core.errors import ParameterError
from ..results.formats import as_json
from .display import console, nearby, progress
from .endings import FAILED, stop_on_signal

if TYPE_CHECKING:
    from ..studies.jobs import Job
    from ..studies.pool import Workers


def run_all(workers: "Workers", jobs: Sequence["Job"], place: str) -> int:
    """Do the jobs that are not done yet, and return how many failed."""
    missing = [job for job in jobs if not job.is_done()]
    errors: list[str | None] = []
    if len(missing) < len(jobs):
        click.echo(f"{len(jobs) - len(missing)} of {len(jobs)} runs are done already", err=True)

    def finished(job: "Job", error: str | None) -> None:
        errors.append(error)
        if error:
            print(f"glue: {job.label} failed: {error}", file=sys.stderr)

    def status() -> tuple[str, float | None]:
        failed = sum(map(bool, errors))
        text = f"{len(errors)} of {len(missing)} runs" + (f", {failed} failed" if failed else "")
        return text, (len(errors) + workers.under_way()) / max(1, len(missing))

    stopped = stop_on_signal(workers, place)
    # What components print goes to standard error, which leaves the output to the table.
    with progress(status), redirect_stdout(sys.stderr):
        if missing:
            workers.run(missing, finished)
    if stopped():
        raise KeyboardInterrupt
    return sum(map(bool, errors))


def finish(folders: Sequence[Path], out: Path | None, to_json: bool, failures: int) -> None:
    """Print the summary of the runs in `folders`, and write their report if there is an `out`."""
    from ..reports import tables
    from ..reports.analysis import analyse_all
    from ..reports.grouping import collect
    from ..reports.page import write_report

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
        table = Table(*tables.HEADINGS, box=None, pad_edge=False)
        for column in table.columns:
            column.overflow = "fold"
        for each in analyses:
            table.add_row(*tables.row(each.summary))
        console().print(table)
        for note in tables.notes([each.summary for each in analyses]):
            click.echo(note)
        click.echo(
            f"The report is {nearby(page)}"
            if page
            else f"Results are in {nearby(folders[0].parent)}"
        )
    if failures:
        sys.exit(FAILED)

"""The summary as rows of text, for the terminal, the page and a spreadsheet."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import asdict

from .analysis import Summary

_SOLVING = ("solved", "episodes to solve", "steps to solve")
HEADINGS = ("task", "agent", "seeds", "failed", "IQM return [95%]", *_SOLVING)


def number(value: float, digits: int = 4) -> str:
    return f"{value:,.0f}" if abs(value) >= 10**digits - 1 else f"{value:.{digits}g}"


def row(summary: Summary) -> list[str]:
    bounds = [
        number(b, 3) for b in (summary.iqm, summary.iqm_low, summary.iqm_high) if b is not None
    ]
    iqm = "{} [{}, {}]".format(*bounds) if len(bounds) > 1 else "".join(bounds)
    iqm += " per step" if iqm and summary.unit != "return" else ""
    if summary.unscored:
        iqm += f"none: {summary.unscored} of the seeds stayed in one episode"
    iqm += " (identical seeds)" if summary.identical else ""
    solving = ["", "", ""]
    if summary.solved is not None:
        times = summary.median_episodes_to_solve, summary.median_steps_to_solve
        solving = [f"{summary.solved}/{summary.seeds}"]
        solving += [number(time) if time else "not reached" for time in times]
    return [summary.task, summary.agent, str(summary.seeds), str(summary.failed), iqm, *solving]


def notes(summaries: Sequence[Summary]) -> Iterator[str]:
    if any(summary.identical for summary in summaries):
        yield (
            "Where the seeds are identical, each had the same returns in the same order, so there "
            "is no interval. If that is a surprise, a component may be ignoring its seed."
        )
    if any(summary.unit != "return" for summary in summaries):
        yield "Where no episode ended, the score is the reward per step in the last tenth of a run."


def as_csv(summaries: Sequence[Summary]) -> str:
    text = io.StringIO()
    records = [{k: v for k, v in asdict(each).items() if k != "metrics"} for each in summaries]
    writer = csv.DictWriter(text, list(records[0]))
    writer.writeheader()
    writer.writerows({key: _inert(value) for key, value in record.items()} for record in records)
    return text.getvalue()


def _inert(value: Any) -> Any:
    """A spreadsheet would run a label that begins like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip()[:1] in tuple("=+-@") else value

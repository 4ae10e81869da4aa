"""The report: one HTML page that needs no other file, with its figures and table beside it."""

import base64
import io
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from pathlib import Path

from matplotlib.figure import Figure

from ..core.errors import ParameterError
from ..core.parameters import as_settings
from ..results.files import replacing, writing
from ..results.folders import slug
from ..results.summary import WINDOW
from . import figures, tables
from .analysis import Analysis
from .runs import Collection

_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: .25rem .9rem .25rem 0; border-bottom: 1px solid #ddd; }
td { overflow-wrap: anywhere; } img { max-width: 100%; } h2 { margin-top: 2.5rem; }
pre { background: #f4f5f6; padding: .6rem; white-space: pre-wrap; overflow-wrap: anywhere; }
p { color: #555; font-size: 13px; } summary { cursor: pointer; }
</style>"""
_METHOD = (
    f"A seed's score is its mean return over its last {WINDOW} whole episodes, and IQM is the "
    "mean of the middle half of the scores. A run that failed or is unfinished "
    "scores the lowest return of any episode on its task, and counts as never solving it. Times to "
    "solve are medians over all seeds. Curves are means over the seeds that got that far, and are "
    "faint where some did not. A metric's figure is the median over seeds of its mean in their "
    "last episodes. Intervals are 95% bootstraps over seeds."
)
_BEGINNINGS = {"summary.csv": b"task,agent,seeds,", "report.html": _HEAD[:100].encode()}


def write_report(collection: Collection, analyses: Sequence[Analysis], out: Path) -> Path:
    for name, beginning in _BEGINNINGS.items():
        with writing(out / name):
            if (out / name).exists() and beginning not in (out / name).read_bytes()[:200]:
                raise ParameterError(f"{out / name} is not glue's own; move it, or give --out")
    with writing(out):
        (out / "figures").mkdir(parents=True, exist_ok=True)
    labels = (text for a in analyses for text in (a.group.task, a.group.agent, *a.metrics))
    with figures.figure_style(labels):
        page = "\n".join(_page(collection, analyses, out))
    table = tables.as_csv([each.summary for each in analyses])
    for name, text in (("summary.csv", table), ("report.html", page)):
        with replacing(out / name) as file:
            file.write(text.encode())
    return out / "report.html"


def _page(collection: Collection, analyses: Sequence[Analysis], out: Path) -> Iterator[str]:
    title = " and ".join(study.title for study in collection.studies) or "Results"
    yield from (_HEAD, _tag("title", title), _tag("h1", title))
    yield _table(tables.HEADINGS, (tables.row(each.summary) for each in analyses))
    for problem in collection.problems:
        yield _tag("pre", f"Left out of the results: {problem}")
    yield _tag("p", " ".join([_METHOD, *tables.notes([each.summary for each in analyses])]))
    for study in collection.studies:
        yield _tag("pre", study.command)
        draw = figures.study_figure(study.figure)
        is_whole = not (collection.problems or any(a.summary.failed for a in analyses))
        if draw and len(collection.studies) == 1 and is_whole:
            yield _figure(draw(analyses), out, slug(study.figure or ""), study.title)
    for number, (task, some) in enumerate(figures.by_task(analyses).items(), start=1):
        name = f"{number}-{slug(task)}"
        yield _tag("h2", task)
        yield _figure(figures.learning_curves(some), out, name, f"Learning curves on {task}")
        for part, figure in enumerate(figures.metric_curves(some), start=1):
            yield _figure(figure, out, f"{name}-metrics-{part}", f"Metrics on {task}")
        yield from _final_metrics(some)
        for each in some:
            yield from _details(each)


def _final_metrics(analyses: Sequence[Analysis]) -> Iterator[str]:
    def cell(each: Analysis, name: str) -> str:
        if (metric := each.summary.metrics.get(name)) is None:
            return ""
        partial = f" ({metric.seeds} seeds)" if metric.seeds < each.summary.seeds else ""
        return tables.number(metric.final) + partial

    if names := list(dict.fromkeys(name for each in analyses for name in each.summary.metrics)):
        headings = [f"metric, in the last {WINDOW} episodes", *(a.group.agent for a in analyses)]
        yield _table(headings, ([name, *(cell(each, name) for each in analyses)] for name in names))


def _details(analysis: Analysis) -> Iterator[str]:
    group, criterion = analysis.group, analysis.summary.criterion
    failed = [run for run in group.runs if not run.done]
    yield "<details open>" if failed else "<details>"
    yield _tag("summary", f"{group.agent}: parameters and command")
    for run in failed:
        reason = run.manifest.error or run.manifest.outcome
        yield _tag("pre", f"Seed {run.seed}: {reason}")
    folders = dict.fromkeys(run.folder.parent.name for run in group.runs)
    yield _tag("p", f"Its runs are in {', '.join(folders)}.")
    if criterion:
        yield _tag("p", f"The task counts as solved at {criterion}.")
    phases = [phase for run in group.runs for phase in run.manifest.phases]
    if any(phase.evaluated_on == "training instance" for phase in phases):
        yield _tag("p", "Evaluation played on the instance of the task that training used.")
    rows = ([role, p.name, " ".join(as_settings(p.params))] for role, p in group.components.items())
    yield _table(("role", "component", "parameters"), rows)
    yield (_tag("pre", group.command()) if len(group.components) == 3 else "") + "</details>"


def _figure(figure: Figure, out: Path, name: str, description: str) -> str:
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # laid out once, and not again for each format
    drawn = {}
    for kind in ("png", "svg"):
        drawn[kind] = io.BytesIO()
        figure.savefig(
            drawn[kind], format=kind, dpi=150, metadata={"Date": None} if kind == "svg" else {}
        )
        with replacing(out / "figures" / f"{name}.{kind}") as file:
            file.write(drawn[kind].getvalue())
    source = base64.b64encode(drawn["svg"].getvalue()).decode()
    return f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{source}">'


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [[_tag("th", text) for text in headings]]
    lines += [[_tag("td", text) for text in row] for row in rows]
    return "<table>" + "\n".join(f"<tr>{''.join(line)}</tr>" for line in lines) + "</table>"

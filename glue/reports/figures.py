"""Figures, made without pyplot and so without a display."""

import math
import sys
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import entry_points
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from ..core.errors import listing
from .analysis import Analysis, Curve
from .runs import grouped

Draw = Callable[[Sequence[Analysis]], Figure]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES: tuple[Any, ...] = ("-", "--", ":", "-.")
_MOST_METRICS = 24
_STYLE: Any = {
    "text.parse_math": False,  # a label with a dollar sign is only text
    "svg.hashsalt": "glue",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}

_USUAL = "DejaVu Sans"


@contextmanager
def figure_style(labels: Iterable[str]) -> Iterator[None]:
    fonts = fonts_for(labels)
    style = _STYLE | {"font.family": fonts.families}
    with warnings.catch_warnings():
        if fonts.missing:
            style["svg.fonttype"] = "none"  # so that a browser draws them with its own fonts
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            print(
                f"glue: no font here has {listing(sorted(fonts.missing))}, so the PNG figures "
                "show boxes for them. Install one, such as Noto, and run `glue report` again.",
                file=sys.stderr,
            )
        with matplotlib.rc_context(style):
            yield


def study_figure(name: str | None) -> Draw | None:
    """A study's own figure. Only an installed one, since study.json is data."""
    found = entry_points(group="glue.figures", name=name or "")
    return next((entry.load() for entry in found), None)


def panels(
    count: int, columns: int, size: tuple[float, float] = (4.4, 3)
) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows + 0.4), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def look(number: int) -> dict[str, Any]:
    dashes, colour = divmod(number, len(_COLOURS))
    return {"color": _COLOURS[colour], "linestyle": _DASHES[dashes % len(_DASHES)]}


def plot(axes: Axes, curves: Sequence[Curve | None], x_label: str, y_label: str) -> None:
    """A line is faint where some of its seeds have no value, since the rest are no fair sample."""
    for number, each in enumerate(curves):
        if each:
            x, (mean, low, high), style = each.x, each.mean, look(number)
            complete = each.seeds == each.seeds.max()
            if not complete.all():
                axes.plot(x, mean, linewidth=0.8, alpha=0.45, **style)
            marker = "o" if complete.sum() == 1 else ""
            axes.plot(x, np.where(complete, mean, np.nan), linewidth=1.3, marker=marker, **style)
            axes.fill_between(x, low, high, complete, color=style["color"], alpha=0.18, lw=0)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def legend(figure: Figure, labels: Sequence[str]) -> None:
    handles = [Line2D([], [], **look(number)) for number in range(len(labels))]
    wrapped = [textwrap.fill(label, 60) for label in labels]
    widest = min(60, max(map(len, labels))) + 8
    columns = max(1, min(len(labels), int(figure.get_figwidth() * 14 / widest)))
    figure.set_figheight(figure.get_figheight() + 0.2 * (math.ceil(len(labels) / columns) - 1))
    figure.legend(handles, wrapped, loc="outside lower center", ncols=columns, frameon=False)


def learning_curves(analyses: Sequence[Analysis]) -> Figure:
    unit = analyses[0].summary.unit
    figure, grid = panels(2 if unit == "return" else 1, 2)
    if unit == "return":
        plot(grid[0], [each.by_episode for each in analyses], "episode", unit)
    plot(grid[-1], [each.by_step for each in analyses], "step", unit)
    figure.suptitle(analyses[0].group.task)
    legend(figure, [each.group.agent for each in analyses])
    return figure


def metric_curves(analyses: Sequence[Analysis]) -> Iterator[Figure]:
    names = list(dict.fromkeys(name for each in analyses for name in each.metrics))
    for start in range(0, len(names), _MOST_METRICS):
        some = names[start : start + _MOST_METRICS]
        figure, grid = panels(len(some), 3, (3, 2.1))
        for axes, name in zip(grid, some, strict=True):
            plot(axes, [each.metrics.get(name) for each in analyses], "episode", "")
            axes.set_title(name)
        legend(figure, [each.group.agent for each in analyses])
        yield figure


def by_task(analyses: Sequence[Analysis]) -> Mapping[str, list[Analysis]]:
    return grouped(analyses, lambda each: each.group.task)


class Fonts(NamedTuple):
    """The `families` to try in turn, and the characters that none of them has."""

    families: list[str]
    missing: set[str]


def fonts_for(labels: Iterable[str]) -> Fonts:
    missing = {character for label in labels for character in label if character.isprintable()}
    missing -= _covered(font_manager.findfont(_USUAL), missing)
    families = [_USUAL]
    # The system is asked afresh, since matplotlib's own list lacks a font installed since.
    for path in sorted(font_manager.findSystemFonts(), key=_plainest_first) if missing else ():
        with suppress(RuntimeError, OSError, NotImplementedError):  # a font that cannot be scaled
            if covered := _covered(path, missing):
                font_manager.fontManager.addfont(path)
                families.append(font_manager.get_font(path).family_name)
                missing -= covered
    return Fonts(families, missing)


def _covered(path: str, characters: set[str]) -> set[str]:
    font = font_manager.get_font(path) if characters else None
    return {character for character in characters if font and font.get_char_index(ord(character))}


def _plainest_first(path: str) -> tuple[bool, bool, str]:
    return "Sans" not in path, "Regular" not in path, path

"""The rows of a run's tables as named series, for whatever shows them without pandas."""

from collections import defaultdict
from collections.abc import Callable, Iterable


def read_series(rows: Callable[[str], Iterable[list[str]]]) -> dict[str, list[tuple[int, float]]]:
    """Each series' episodes and values. `rows` gives those that are wanted of a table."""
    series = defaultdict(list)
    for episode, steps, total, *_ in rows("episodes"):
        series["return"].append((int(episode), float(total)))
        series["steps"].append((int(episode), float(steps)))
    for episode, _, _, total, *_ in rows("evaluation"):
        series["evaluation return"].append((int(episode), float(total)))
    for episode, name, value in rows("metrics"):
        series[name].append((int(episode), float(value)))
    return series

"""How each phase of a run began and ended, read from just those rows, however long its tables."""

import bisect
import csv
import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from .manifest import Manifest, Phase, spans

WINDOW = 100
SHARE_OF_STEPS = 0.1  # the window, where no episode ends


class Change(NamedTuple):
    """A mean over the first window and over the last; None where nothing was recorded."""

    name: str
    first: float | None
    last: float | None


class PhaseSummary(NamedTuple):
    number: int
    phase: Phase
    window: str
    has_episodes: bool  # whole ones, and so the window is of episodes and not of steps
    changes: list[Change]


def summarise(folder: Path, manifest: Manifest, most: int) -> Iterator[PhaseSummary]:
    """The change in return, length and each metric, across each of the last `most` phases."""
    for phase, following in spans(manifest.phases)[-most:]:
        tables = _PhaseTables(folder, phase, following)
        episodes = range(
            phase.first_episode, following.first_episode if following else manifest.episodes + 1
        )
        if count := len(episodes) - len(phase.cut):
            size = max(1, min(WINDOW, count // 2))
            whole = (n for n in episodes if n not in tables.cut)
            first_end = next(itertools.islice(whole, size - 1, None))
            whole = (n for n in reversed(episodes) if n not in tables.cut)
            last_start = next(itertools.islice(whole, size - 1, None))
            first = tables.means(range(episodes.start, first_end + 1))
            last = tables.means(range(last_start, episodes.stop))
            window = f"{size} episode{'s' * (size > 1)}"
        else:
            first, last = _reward_per_step(folder, manifest.phase_numbers(phase))
            last |= tables.means(range(episodes.start - 1, episodes.stop), with_cut=True)
            window = "tenth of the steps" if episodes else "(no training)"
        changes = [Change(name, first.get(name), last.get(name)) for name in first | last]
        yield PhaseSummary(manifest.phase_numbers(phase).start, phase, window, count > 0, changes)


def episode_row(folder: Path, episode: int) -> tuple[int, float]:
    """The steps and the return of one episode."""
    with (folder / "episodes.csv").open("rb") as file:
        file.seek(_offset_of(file, episode))
        _, steps, total, *_ = file.readline().split(b",")
    return int(steps), float(total)


class _PhaseTables:
    def __init__(self, folder: Path, phase: Phase, following: Phase | None) -> None:
        self._folder, self._phase, self._following = folder, phase, following
        self.cut = set(phase.cut)

    def means(self, episodes: range, with_cut: bool = False) -> dict[str, float]:
        """What a cut episode itself gave counts only `with_cut`, and its return never."""

        def counts(table: str, row: list[str]) -> bool:
            if table == "episodes":
                return not with_cut and int(row[0]) not in self.cut
            of_the_episode = table == "metrics" and not row[1].startswith("experiment.")
            return with_cut or not (of_the_episode and int(row[0]) in self.cut)

        series = read_series(lambda t: [row for row in self._rows(t, episodes) if counts(t, row)])
        return {name: sum(value for _, value in some) / len(some) for name, some in series.items()}

    def _rows(self, table: str, episodes: range) -> Iterator[list[str]]:
        with (self._folder / f"{table}.csv").open("rb") as file:
            start, stop = _offset_of(file, episodes.start), _offset_of(file, episodes.stop)
            if table != "episodes":  # rows at a phase's edge may belong to either side of it
                start = max(start, _offset_of_row(file, self._phase.rows_before.get(table, 0)))
                if self._following:
                    stop = min(stop, _offset_of_row(file, self._following.rows_before[table]))
            file.seek(start)
            return csv.reader(file.read(max(0, stop - start)).decode().split("\n")[:-1])


def _offset_of(file: BinaryIO, episode: int) -> int:
    """Where the first row of this episode, or of a later one, begins."""

    def episode_after(offset: int) -> int:
        file.seek(offset)
        file.readline()
        return int(file.readline().partition(b",")[0] or episode)

    file.seek(bisect.bisect_left(range(file.seek(0, os.SEEK_END)), episode, key=episode_after))
    file.readline()
    return file.tell()


def _offset_of_row(file: BinaryIO, row: int) -> int:
    file.seek(0)
    next(itertools.islice(file, row, None), None)
    return file.tell()


def _reward_per_step(folder: Path, numbers: range) -> tuple[dict[str, float], dict[str, float]]:
    with (folder / "rewards.csv").open(newline="") as file:
        rows = [row for row in list(csv.reader(file))[1:] if int(row[3]) in numbers]
    blocks = [(int(row[1]), float(row[2])) for row in rows]
    if not blocks:
        return {}, {}
    first, last = (mean_reward(some) for some in (blocks[::-1], blocks))
    return {"reward per step": first}, {"reward per step": last}


def mean_reward(blocks: list[tuple[int, float]]) -> float:
    """The reward per step in the fewest last blocks that hold a tenth of all the steps."""
    wanted = SHARE_OF_STEPS * sum(steps for steps, _ in blocks)
    all_steps, all_reward = 0, 0.0
    for steps, reward in reversed(blocks):
        all_steps, all_reward = all_steps + steps, all_reward + reward
        if all_steps >= wanted:
            break
    return all_reward / all_steps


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

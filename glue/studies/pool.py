"""Runs side by side on this machine."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Protocol

from ..core.errors import GlueError, listing
from ..results.tensorboard import live_curves
from ..runs.launcher import Launcher
from .jobs import Job
from .roster import Roster

Finished = Callable[[Job, str | None], None]
"""Told of each run that ends by itself, with its error if it failed."""


class Workers(Protocol):
    def run(self, jobs: Sequence[Job], finished: Finished) -> None: ...
    def interrupt(self) -> None: ...
    def kill(self) -> None: ...

    def under_way(self) -> float:
        """How many runs' worth of work the unfinished ones have done."""


def carry_out(
    job: Job, roster: Roster, tensorboard: bool, started: Callable[[Launcher], None]
) -> str | None:
    """Do one run, and return its error if it failed."""
    try:
        with ExitStack() as stack:
            plan = job.prepare()
            if tensorboard:
                stack.enter_context(live_curves(job.folder))
            launcher = Launcher(plan, spawner=roster.spawner)
            started(launcher)
            launcher.run()
    except GlueError as error:
        return str(error)
    if launcher.failure:
        return str(launcher.failure)
    if changed := job.edits(launcher.record.manifest):
        return f"{listing(changed)} changed while the study ran"
    return None


class Pool:
    def __init__(self, roster: Roster, size: int, tensorboard: bool) -> None:
        self._roster, self._size, self._tensorboard = roster, size, tensorboard
        self._running: dict[int, Launcher] = {}
        self._servers: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._stopping = False

    def run(self, jobs: Sequence[Job], finished: Finished) -> None:
        waiting, size = deque(jobs), min(self._size, len(jobs))
        with ThreadPoolExecutor(max(1, size)) as threads:
            for work in [threads.submit(self._work, n, waiting, finished) for n in range(size)]:
                work.result()

    def interrupt(self) -> None:
        self._stopping = True
        for launcher in list(self._running.values()):
            launcher.interrupt()

    def kill(self) -> None:
        for launcher in list(self._running.values()):
            launcher.kill()

    def under_way(self) -> float:
        return sum(launcher.board.share_done() or 0 for launcher in list(self._running.values()))

    def _work(self, number: int, waiting: deque[Job], finished: Finished) -> None:
        def started(launcher: Launcher) -> None:
            self._running[number] = launcher
            if self._stopping:
                launcher.interrupt()

        while not self._stopping:
            try:
                job = waiting.popleft()
            except IndexError:
                return
            with ExitStack() as stack:
                for name in _exclusive(job):
                    stack.enter_context(self._servers[name])
                error = carry_out(job, self._roster, self._tensorboard, started)
            launcher = self._running.pop(number, None)
            if launcher is None or launcher.outcome != "interrupted":
                finished(job, error)


def _exclusive(job: Job) -> list[str]:
    """A server, like a person who attaches components by hand, takes one run at a time."""
    names = (choice.name for choice in job.plan.choices().values())
    return sorted({name for name in names if name == "attach" or "://" in name.partition(" ")[0]})

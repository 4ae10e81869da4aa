"""Runs among many: what becomes of an earlier try at one, and running them side by side."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from ..components.cache import ComponentCache
from ..components.records import Choice, ComponentRecord
from ..components.refs import EXTERNAL, form_of
from ..core.errors import GlueError, ParameterError, Role, listing
from ..results import changes, folders, saves
from ..results.files import NewerFormatError
from ..results.manifest import Manifest
from ..results.tensorboard import live_curves
from ..runs.launcher import Launcher
from ..runs.plan import Plan, require_resumable
from ..transport.waiting import TICK

Components = Mapping[Role, ComponentRecord]

Finished = Callable[["Job", str | None], None]
"""Told of each run that ends by itself, with its error if it failed."""


class Job(NamedTuple):
    """`components` are as they were when the work was planned, for those that could say."""

    label: str
    plan: Plan
    components: Components

    @property
    def folder(self) -> Path:
        return Path(self.plan.folder or "")

    def manifest(self) -> Manifest | None:
        """The record of an earlier try. Raises NewerFormatError for one of a later release."""
        try:
            return Manifest.read(self.folder)
        except NewerFormatError:
            raise
        except ParameterError:
            return None

    def is_done(self) -> bool:
        with suppress(NewerFormatError):  # its turn will come, and say so
            return (manifest := self.manifest()) is not None and manifest.outcome == "done"
        return False

    def edits(self, manifest: Manifest) -> list[str]:
        return changes.edits(manifest, self.components)

    def prepare(self) -> Plan:
        """Carry on an earlier try if that can be done, and otherwise keep it to one side."""
        if manifest := self.manifest():
            with suppress(ParameterError):
                require_resumable(self.folder, manifest)
                if saves.read_checkpoint(self.folder):
                    return replace(self.plan, resume=True)
        folders.set_aside(self.folder)
        folders.new_seed_folder(self.folder.parent, self.plan.seed)
        return self.plan


def records_of(choices: Mapping[Role, Choice], cache: ComponentCache) -> Components:
    records = {role: cache.record(role, choice) for role, choice in choices.items()}
    return {role: record for role, record in records.items() if record}


def refuse_kept_agent(components: Components) -> None:
    """Call it where more than one run would use these components."""
    if (agent := components.get("agent")) and "kept" in agent.capabilities:
        raise ParameterError(
            f"the agent at {agent.name} is kept, so each run would start with what the one before "
            "had learned, and they would not be independent. Serve it without --keep"
        )


def check_copies(plan: Plan, components: Components) -> None:
    if agent := components.get("agent"):
        plan.refuse_useless_copies(agent.capabilities)


class Workers(Protocol):
    def run(self, jobs: Sequence[Job], finished: Finished) -> None: ...
    def interrupt(self) -> None: ...
    def kill(self) -> None: ...

    def under_way(self) -> float:
        """How many runs' worth of work the unfinished ones have done."""


def run_job(
    job: Job, cache: ComponentCache, tensorboard: bool, started: Callable[[Launcher], None]
) -> str | None:
    """Do one run, and return its error if it failed."""
    try:
        with ExitStack() as stack:
            plan = job.prepare()
            if tensorboard:
                stack.enter_context(live_curves(job.folder))
            launcher = Launcher(plan, starter=cache.forks.starter)
            started(launcher)
            launcher.run()
    except GlueError as error:
        return str(error)
    if launcher.machine.failure:
        return str(launcher.machine.failure)
    if changed := job.edits(launcher.folder.manifest):
        return f"{listing(changed)} changed while the study ran"
    return None


class Pool:
    def __init__(self, cache: ComponentCache, size: int, tensorboard: bool) -> None:
        self._cache, self._size, self._tensorboard = cache, size, tensorboard
        self._running: dict[int, Launcher] = {}
        self._servers: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._stopping = False

    def run(self, jobs: Sequence[Job], finished: Finished) -> None:
        waiting, size = deque(jobs), min(self._size, len(jobs))
        with ThreadPoolExecutor(max(1, size)) as threads:
            works = [threads.submit(self._work, n, waiting, finished) for n in range(size)]
            # Signal handlers run only here, and a signal that another thread takes wakes nobody.
            while wait(works, TICK).not_done:
                pass
        for work in works:
            work.result()

    def interrupt(self) -> None:
        self._stopping = True
        for launcher in list(self._running.values()):
            launcher.interrupt()

    def kill(self) -> None:
        for launcher in list(self._running.values()):
            launcher.kill()

    def under_way(self) -> float:
        return sum(launcher.status.share_done() or 0 for launcher in list(self._running.values()))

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
                error = run_job(job, self._cache, self._tensorboard, started)
            launcher = self._running.pop(number, None)
            if launcher is None or launcher.machine.outcome != "interrupted":
                finished(job, error)


def _exclusive(job: Job) -> list[str]:
    """A server, like a person who attaches components by hand, takes one run at a time."""
    choices = job.plan.choices().values()
    return sorted({choice.name for choice in choices if form_of(choice.name) in EXTERNAL})

"""The launcher's upkeep of a run folder: its lock, its logs and its run.json."""

import os
import time
from pathlib import Path

from ..core.board import Board
from ..core.errors import GlueError, Role, UsageError
from ..results import folders
from ..results.files import writing
from ..results.manifest import Component, Manifest, Outcome, Phase, now, versions
from .plan import Plan


class Record:
    def __init__(self, plan: Plan) -> None:
        self.folder = Path(plan.folder) if plan.folder else None
        self._resuming, self._keep_if_refused = plan.resume, plan.keep_if_refused
        self._lock = folders.hold(self.folder) if self.folder else None
        self._start = time.monotonic()
        if self.folder and plan.resume:
            self.manifest = Manifest.read(self.folder)
            self.manifest.resumed.append(now())
            self.manifest.phases.clear()
            self.manifest.outcome, self.manifest.error, self.manifest.ended = "running", None, None
        else:
            self.manifest = Manifest(
                seed=plan.seed, transport=plan.transport, load_agent=plan.load_agent, started=now()
            )

    def log(self, label: str) -> Path | None:
        if self.folder is None:
            return None
        path = self.folder / f"{label}.log"
        with writing(path):
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666))
        return path

    def introduce(self, role: Role, component: Component) -> None:
        self.manifest.components[role] = component

    def begin_phase(self, phase: Phase) -> None:
        self.manifest.phases.append(phase)
        self._write()

    def close(self, outcome: Outcome, failure: GlueError | None, board: Board) -> None:
        manifest = self.manifest
        try:
            if self._resuming and not manifest.phases:
                return  # it never got going, so the earlier account stands
            refused = isinstance(failure, UsageError) and not board.episode
            if self.folder and refused and not self._keep_if_refused:
                if not self._resuming:
                    folders.discard(self.folder)
                    self.folder = None
                return
            manifest.outcome, manifest.error = outcome, _printable(failure) if failure else None
            manifest.ended = now()
            manifest.seconds = round(manifest.seconds + time.monotonic() - self._start, 3)
            manifest.episodes, manifest.steps = board.episodes_done, board.steps_done
            self._write()
        finally:
            if self._lock is not None:
                os.close(self._lock)

    def _write(self) -> None:
        if self.folder:
            self.manifest.versions = self.manifest.versions or versions()
            self.manifest.write(self.folder)


def _printable(error: GlueError) -> str:
    return str(error).encode(errors="backslashreplace").decode()

"""The launcher's upkeep of a run folder: its lock, its logs and its run.json."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ..core.board import Board
from ..core.errors import GlueError, Role, UsageError
from ..processes.digests import CHANGED_DURING_RUN
from ..processes.libraries import own_versions
from ..protocol.messages import VERSION
from ..results import fingerprint, folders
from ..results.files import writing
from ..results.formats import FORMAT
from ..results.manifest import NAME, Component, Manifest, Outcome, Phase, now
from .plan import Plan
from .resuming import refuse_edits

_RESERVE = ".space-for-run-json"
_ROOM_FOR_AN_ERROR = 4000


class Record:
    def __init__(self, plan: Plan) -> None:
        self.folder = Path(plan.folder) if plan.folder else None
        self._plan, self._directory = plan, Path.cwd()
        self._lock = folders.hold(self.folder) if self.folder else None
        self._start = time.monotonic()
        self._begun = False
        self._outputs: set[str] = set()
        self.introduced: set[Role] = set()
        if self.folder and plan.resume:
            self.manifest = manifest = Manifest.read(self.folder)
            manifest.format, manifest.files = FORMAT, fingerprint.seen_from_here(manifest)
            manifest.resumed.append(now())
            manifest.outcome, manifest.error, manifest.ended = "running", None, None
        else:
            self.manifest = Manifest(
                seed=plan.seed,
                transport=plan.transport,
                load_agent=plan.load_agent,
                keep_layout=plan.keep_layout,
                versions={"protocol": str(VERSION), **own_versions()},
                git=fingerprint.git_commit() if self.folder else None,
                started=now(),
            )
        self.manifest.directory = str(self._directory)

    def log(self, label: str) -> Path | None:
        if self.folder is None:
            return None
        path = self.folder / f"{label}.log"
        with writing(path):
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666))
        return path

    def introduce(self, role: Role, component: Component) -> None:
        if self._plan.resume:
            before = self.manifest.components[role]
            refuse_edits(fingerprint.component_edits(before, component))
            component.loaded = component.loaded or before.loaded
        self.introduced.add(role)
        self.manifest.components[role] = component

    def depend(self, files: Mapping[str, str | None], versions: Mapping[str, str]) -> None:
        """A file with no digest is one that the run has written, and so is not among its inputs."""
        known = self.manifest.files
        for path, found in files.items():
            name = fingerprint.path_key(path, self._directory)
            if found is None or (self.folder and Path(path).is_relative_to(self.folder.absolute())):
                self._outputs.add(name)
            elif known.setdefault(name, found) != found:
                known[name] = CHANGED_DURING_RUN
        self.manifest.versions = {**versions, **self.manifest.versions}

    def upgrades(self, phases: list[Phase]) -> dict[str, str]:
        later = {name: number for phase in phases for name, number in phase.versions.items()}
        return fingerprint.upgrades(self.manifest.versions | later)

    def set_phases(self, phases: list[Phase]) -> None:
        if self._plan.resume and not (self._begun or any(phase.versions for phase in phases)):
            # Nothing was upgraded, or it starts again from nothing, with today's versions.
            self.manifest.versions |= fingerprint.upgrades(self.manifest.versions)
        self.manifest.phases, self._begun = phases, True
        self._write()
        self._reserve_space()

    def close(self, outcome: Outcome, failure: GlueError | None, board: Board) -> None:
        manifest, plan = self.manifest, self._plan
        try:
            if plan.resume and not self._begun:
                return  # it never got going, so the earlier account stands
            if self.folder:
                with writing(self.folder):
                    (self.folder / _RESERVE).unlink(missing_ok=True)
            refused = isinstance(failure, UsageError) and not (board.episode or plan.resume)
            if self.folder and refused and not plan.keep_if_refused:
                folders.discard(self.folder, with_parent=plan.made_out)
                self.folder = None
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
            for files in (
                self.manifest.files,
                *(c.files for c in self.manifest.components.values()),
            ):
                for name in self._outputs & files.keys():
                    del files[name]
            self.manifest.write(self.folder)

    def _reserve_space(self) -> None:
        """So that run.json can still say how the run ended, if that is because the disk is full."""
        if self.folder:
            with suppress(OSError), (self.folder / _RESERVE).open("xb") as file:
                file.write(bytes((self.folder / NAME).stat().st_size + _ROOM_FOR_AN_ERROR))


def _printable(error: GlueError) -> str:
    return str(error).encode(errors="backslashreplace").decode()

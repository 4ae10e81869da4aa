"""The launcher's upkeep of a run folder: its lock, its logs and its run.json."""

import time
from contextlib import ExitStack, suppress
from pathlib import Path

from ..components.fingerprint import CHANGED_DURING_RUN
from ..components.libraries import own_versions
from ..components.records import ComponentRecord
from ..core.errors import GlueError, Role, UsageError, printable
from ..core.status import RunStatus
from ..protocol.messages import VERSION
from ..results import changes, folders
from ..results.files import FORMAT, writing
from ..results.manifest import NAME, Manifest, Outcome, Phase, now
from .plan import Plan, refuse_edits

_RESERVE = ".space-for-run-json"
_ROOM_FOR_AN_ERROR = 4000


class RunFolder:
    def __init__(self, plan: Plan) -> None:
        self.path = plan.path
        self.plan, self._directory = plan, Path.cwd()
        self._lock = folders.lock(self.path) if self.path else ExitStack()
        self._start = time.monotonic()
        self._begun = False
        self._outputs: set[str] = set()
        if self.path and plan.resume:
            self.manifest = manifest = Manifest.read(self.path)
            manifest.format, manifest.files = FORMAT, changes.seen_from_here(manifest)
            manifest.resumed.append(now())
            manifest.outcome, manifest.error, manifest.ended = "running", None, None
        else:
            self.manifest = Manifest(
                seed=plan.seed,
                transport=plan.transport,
                wrappers=plan.wrappers,
                copies=plan.copies,
                load_agent=plan.load_agent,
                keep_layout=plan.keep_layout,
                versions={"protocol": str(VERSION), **own_versions()},
                git=changes.git_commit() if self.path else None,
                started=now(),
            )
        self.manifest.directory = str(self._directory)

    def introduce(self, role: Role, component: ComponentRecord) -> None:
        if self.plan.resume:
            before = self.manifest.components[role]
            refuse_edits(changes.component_edits(before, component))
            component.loaded = component.loaded or before.loaded
        self.manifest.components[role] = component

    def depend(self, files: dict[str, str | None], versions: dict[str, str]) -> None:
        """A file with no digest is one that the run has written, and so is not among its inputs."""
        known = self.manifest.files
        for path, found in files.items():
            name = changes.path_key(path, self._directory)
            if found is None or (self.path and Path(path).is_relative_to(self.path.absolute())):
                self._outputs.add(name)
            elif known.setdefault(name, found) != found:
                known[name] = CHANGED_DURING_RUN
        self.manifest.versions = {**versions, **self.manifest.versions}

    def upgrades(self, phases: list[Phase]) -> dict[str, str]:
        later = {name: number for phase in phases for name, number in phase.versions.items()}
        return changes.upgrades(self.manifest.versions | later)

    def set_phases(self, phases: list[Phase]) -> None:
        if self.plan.resume and not (self._begun or any(phase.versions for phase in phases)):
            # Nothing was upgraded, or it starts again from nothing, with today's versions.
            self.manifest.versions |= changes.upgrades(self.manifest.versions)
        self.manifest.phases, self._begun = phases, True
        self._write()
        self._reserve_space()

    def close(self, outcome: Outcome, failure: GlueError | None, status: RunStatus) -> None:
        manifest, plan = self.manifest, self.plan
        with self._lock:
            if plan.resume and not self._begun:
                return  # it never got going, so the earlier account stands
            if self.path:
                with writing(self.path):
                    (self.path / _RESERVE).unlink(missing_ok=True)
            refused = isinstance(failure, UsageError) and not (status.episode or plan.resume)
            if self.path and refused and not plan.keep_if_refused:
                folders.discard(self.path, with_parent=plan.made_out)
                self.path = None
            manifest.outcome, manifest.error = outcome, printable(str(failure)) if failure else None
            manifest.ended = now()
            manifest.seconds = round(manifest.seconds + time.monotonic() - self._start, 3)
            manifest.episodes, manifest.steps = status.episodes_done, status.steps_done
            self._write()

    def _write(self) -> None:
        if self.path:
            for files in (
                self.manifest.files,
                *(c.files for c in self.manifest.components.values()),
            ):
                for name in self._outputs & files.keys():
                    del files[name]
            self.manifest.write(self.path)

    def _reserve_space(self) -> None:
        """So that run.json can still say how the run ended, if that is because the disk is full."""
        if self.path:
            with suppress(OSError), (self.path / _RESERVE).open("xb") as file:
                file.write(bytes((self.path / NAME).stat().st_size + _ROOM_FOR_AN_ERROR))

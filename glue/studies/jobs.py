"""One run among many, and what becomes of an earlier try at it."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ..core.errors import ParameterError, Role
from ..results import fingerprint, folders, saves
from ..results.formats import NewerFormatError
from ..results.manifest import Component, Manifest
from ..runs.plan import Plan
from ..runs.resuming import require_resumable

Components = Mapping[Role, Component]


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
        return fingerprint.edits(manifest, self.components)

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


def refuse_kept_agent(components: Components) -> None:
    """Call it where more than one run would use these components."""
    if (agent := components.get("agent")) and "kept" in agent.capabilities:
        raise ParameterError(
            f"the agent at {agent.name} is kept, so each run would start with what the one before "
            "had learned, and they would not be independent. Serve it without --keep"
        )

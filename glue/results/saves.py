"""Finding the agent to load or the checkpoint to resume, in whichever format it was stored."""

from pathlib import Path

from ..core.errors import ParameterError
from . import migration
from .folders import find_run
from .manifest import Manifest
from .snapshots import (
    AGENT,
    CHECKPOINT,
    AgentHeader,
    Checkpoint,
    CheckpointHeader,
    SavedAgent,
    read,
)


def read_agent(path: Path) -> SavedAgent:
    """The latest agent in a run folder, or the one in a saved agent's own file."""
    path = _agent_file(path)
    saved = read(path, Checkpoint).agent if path.name == CHECKPOINT else read(path, SavedAgent)
    if saved.format == 1:
        migration.migrate_agent(path.parent, saved)
    return saved


def read_wrappers(path: Path) -> list[str]:
    """Those of the agent that `read_agent` would give."""
    if (path := _agent_file(path)).name == CHECKPOINT:
        return read(path, CheckpointHeader).agent.wrappers
    return read(path, AgentHeader).wrappers


def _agent_file(path: Path) -> Path:
    if path.is_file():
        return path
    folder = find_run(path)
    path = folder / (AGENT if (folder / AGENT).exists() else CHECKPOINT)
    if not path.exists():
        raise ParameterError(f"{folder} holds no saved agent")
    return path


def read_checkpoint(folder: Path) -> Checkpoint | None:
    """Where an unfinished run carries on from; None if that is its start."""
    saved = read(folder / CHECKPOINT, Checkpoint) if (folder / CHECKPOINT).exists() else None
    if saved and saved.format != 1:
        return saved
    with migration.reading(folder):
        return migration.migrate_checkpoint(folder, Manifest.read(folder), saved)

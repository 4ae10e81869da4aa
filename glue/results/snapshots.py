"""Saved agents and checkpoints: versioned msgpack, which holds data and never code."""

import math
import mmap
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ..core.errors import LimitError, ParameterError, ProtocolError
from ..protocol.codec import MessageEncoder, pieces, unpack
from .files import FORMAT, check_format, replacing
from .recorder import RecorderState

AGENT, CHECKPOINT = "agent.msgpack", "checkpoint.msgpack"


class _Versioned(msgspec.Struct, kw_only=True):
    format: int = FORMAT


class SavedTask(msgspec.Struct):
    """The seeds that make a task again, and how much of it has been played since its init."""

    construction_seed: int
    env_seed: int
    episodes: int
    steps: int


class SavedAgent(_Versioned):
    """`seed` is its run's, and `steps` is how many it had trained for in that run.

    `wrappers` are the run's, and `wrapper_states` what they and any inside the task had learned.
    """

    name: str
    params: dict[str, Any]
    spec: dict[str, Any]
    state: Any
    seed: int | None = None
    steps: int = 0
    task: SavedTask | None = None
    wrappers: list[str] = []
    wrapper_states: dict[str, Any] = {}


class Checkpoint(_Versioned):
    """A whole run at one moment.

    `environments` has the state of the "environment", if that could save. `generators` has the
    states of the random generators of each role that glue can see into.
    """

    agent: SavedAgent
    environments: dict[str, Any]
    recorder: RecorderState = msgspec.field(name="books")
    generators: dict[str, dict[str, Any]] = {}


class AgentHeader(_Versioned):
    """The fields of a saved agent that are read without unpacking its state."""

    steps: int = 0
    wrappers: list[str] = []


class CheckpointHeader(_Versioned):
    agent: AgentHeader


_Saved = TypeVar("_Saved", bound=_Versioned)


def write(path: Path, saved: _Versioned) -> None:
    with replacing(path, durable=True) as file:
        file.writelines(pieces(MessageEncoder(limit=math.inf).encode(saved)))


def read(path: Path, kind: type[_Saved]) -> _Saved:
    """As it is stored. `saves` also brings an earlier format up to date."""
    try:
        with path.open("rb") as file:  # mapped, so that a large replay is not in memory twice
            data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        check_format(path, unpack(data, _Versioned).format)
        saved: _Saved = unpack(data, kind)
    except OSError as error:
        raise ParameterError(f"cannot read {path}: {error.strerror}") from None
    except (ProtocolError, LimitError, ValueError):  # the last from an empty file
        raise ParameterError(f"{path} is damaged, or is not one of glue's files") from None
    return saved

"""Saved agents and checkpoints: versioned msgpack, which holds data and never code."""

import math
import mmap
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ..core.errors import LimitError, ParameterError, ProtocolError
from ..protocol.codec import pieces, scatter, unpack
from .files import replacing
from .folders import find_run
from .formats import FORMAT, check_format
from .recorder import Books

AGENT, CHECKPOINT = "agent.msgpack", "checkpoint.msgpack"


class _Versioned(msgspec.Struct, kw_only=True):
    format: int = FORMAT


class SavedAgent(_Versioned):
    name: str
    params: dict[str, Any]
    spec: dict[str, Any]
    state: Any


class Checkpoint(_Versioned):
    """A whole run between two episodes. `environments` has the state of each that can save."""

    agent: SavedAgent
    environments: dict[str, Any]
    books: Books


_Saved = TypeVar("_Saved", bound=_Versioned)


def write(path: Path, saved: _Versioned) -> None:
    with replacing(path, durable=True) as file:
        file.writelines(pieces(scatter(saved, limit=math.inf)))


def read(path: Path, kind: type[_Saved]) -> _Saved:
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


def read_agent(path: Path) -> SavedAgent:
    """The latest agent in a run folder, or the one in a saved agent's own file."""
    if path.is_file():
        return read(path, Checkpoint).agent if path.name == CHECKPOINT else read(path, SavedAgent)
    folder = find_run(path)
    for name in (AGENT, CHECKPOINT):
        if (folder / name).exists():
            return read_agent(folder / name)
    raise ParameterError(f"{folder} holds no saved agent")

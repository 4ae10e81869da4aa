"""run.json: what was run, with what, and how it ended."""

import platform
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import msgspec

from ..core.errors import Role
from ..protocol.messages import VERSION
from .formats import FORMAT, read_json, write_json

NAME = "run.json"
Cause = Literal["init", "swap"]
Outcome = Literal["running", "done", "interrupted", "failed"]


class Choice(msgspec.Struct, omit_defaults=True):
    """A component as the user asked for it: typed `params`, and `texts` from a command line."""

    name: str
    params: dict[str, Any] = {}
    texts: dict[str, str] = {}


class Component(msgspec.Struct):
    """A component as it ran, with all its parameters and the SHA-256 of its files."""

    name: str
    params: dict[str, Any]
    files: dict[str, str]
    capabilities: list[str]
    given: Choice


class Phase(msgspec.Struct, omit_defaults=True):
    """The episodes from one `rl_init` or swap to the next."""

    first_episode: int
    cause: Cause
    env_seed: int
    success: float | None  # the task's own threshold
    swapped: dict[Role, Component] = {}


class Manifest(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    seed: int
    transport: str
    components: dict[Role, Component] = {}
    load_agent: str | None = None
    phases: list[Phase] = []
    versions: dict[str, str] = {}
    started: str
    resumed: list[str] = []
    ended: str | None = None
    seconds: float = 0
    episodes: int = 0
    steps: int = 0
    outcome: Outcome = "running"
    error: str | None = None

    def write(self, folder: Path) -> None:
        write_json(folder / NAME, self)

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        return read_json(folder / NAME, cls)

    def was_made_of(self, files: Mapping[str, Mapping[str, str]]) -> bool:
        """Whether each component that got as far as running had these files."""
        return all(
            files.get(role, part.files) == part.files for role, part in self.components.items()
        )


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@cache
def versions() -> dict[str, str]:
    packages = ("glue-rl", "numpy", "gymnasium", "torch")
    return {
        "protocol": str(VERSION),
        "python": platform.python_version(),
        **{package: version(package) for package in packages},
    }

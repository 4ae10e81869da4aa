"""The channel on which the host asks things of its launcher."""

from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Protocol, cast

from ..core.errors import Role, StoppedError
from ..protocol.caller import Caller, Link
from ..protocol.codec import Encoded, joined
from ..protocol.messages import Fault
from ..results.manifest import Component, Phase

CALLS = ("start", "release", "introduce", "depend", "upgrades", "set_phases", "conclude")


class Control(Protocol):
    def start(self, *, label: str, role: Role, name: str, contact: dict[str, str]) -> None:
        """Start a component, or see that it is started, with `contact` in its environment."""

    def release(self, *, label: str, agreed: bool) -> None:
        """End a process that is no longer needed, and that may have `agreed` to leave."""

    def introduce(self, *, role: Role, component: Component) -> None: ...

    def depend(self, *, files: dict[str, str | None], versions: dict[str, str]) -> None:
        """Add to the run's fingerprint."""

    def upgrades(self, *, phases: list[Phase]) -> dict[str, str]:
        """The libraries that have new versions since a resumed run was in the last of `phases`."""

    def set_phases(self, *, phases: list[Phase]) -> None:
        """Give every phase so far, with its results, and have run.json written."""

    def conclude(self, *, error: Fault | None) -> dict[str, str]:
        """Say that the run is over, with or without an error, and hear its `outcome`."""


class PipeLink:
    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe

    def send(self, request: Encoded) -> None:
        with suppress(OSError):  # `receive` will say so
            self._pipe.send_bytes(joined(request))

    def receive(self) -> bytes:
        try:
            return self._pipe.recv_bytes()
        except (EOFError, OSError):
            raise StoppedError("the launcher has gone") from None


class _Proxy:
    def __init__(self, link: Link) -> None:
        self._caller = Caller(link)

    def __getattr__(self, name: str) -> Any:
        return lambda **arguments: self._caller.call(name, arguments)


def control_over(link: Link) -> Control:
    return cast(Control, _Proxy(link))

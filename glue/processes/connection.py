"""Glue's side of the handshake with an agent or environment in another process."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from ..core.errors import GlueError, LostError, ParameterError, Role
from ..core.randomness import Randomness
from ..core.values import structured
from ..protocol.caller import Caller
from ..protocol.codec import MalformedError, unpack
from ..protocol.messages import VERSION, Dependencies, Hello, read_hello
from ..protocol.proxies import RandomnessProxy
from ..transport.links import CallingEnd
from ..transport.wire import Listener, Wire
from .loading import blaming
from .names import Source

DEFAULT_PATIENCE = 30.0
_BYE_PATIENCE = 0.5


@contextmanager
def patience(wire: Wire, seconds: float | None) -> Iterator[None]:
    """Give up on a peer that has not connected and spoken within `seconds`."""
    idle, start = wire.idle, time.monotonic()

    def impatient() -> None:
        idle()
        if seconds is None or time.monotonic() - start < seconds:
            return
        if isinstance(wire, Listener) and not wire.connected:
            raise LostError(
                f"it never connected in {seconds:g} s (--timeout sets this). It must connect to "
                "$GLUE_ADDRESS, with $GLUE_SECRET as its routing id"
            )
        raise LostError(f"it connected, but did not answer in {seconds:g} s")

    wire.idle = impatient
    try:
        yield
    finally:
        wire.idle = idle


def hello_patience(source: Source, timeout: float | None) -> float | None:
    """Python connects before its imports, and a person at a debugger takes as long as needed."""
    return (timeout or DEFAULT_PATIENCE) if source.form in ("program", "served") else None


class Connection:
    def __init__(self, wire: Wire) -> None:
        self.wire, self.link = wire, CallingEnd(wire)
        self.caller = Caller(self.link)
        self.hello: Hello | None = None
        self.handed_over = False  # to another caller, who will say bye
        self._closed = False

    def greet(self, role: Role | None, seconds: float | None, private: Path | None) -> Hello:
        """With `private`, a supervisor's folder, `configure` takes any shortcut on offer."""
        with blaming(role), patience(self.wire, seconds):
            hello = self.hello = read_hello(self._exchange_hellos())
            if role and hello.role != role:
                raise ParameterError(f"{hello.name or 'it'} is an {hello.role}, not an {role}")
        self._seconds, self._private = seconds, private
        return hello

    def _exchange_hellos(self) -> dict[str, Any]:
        try:
            fields: dict[str, Any] = self.caller.call("hello", {"version": VERSION})
        except MalformedError as error:
            # An experiment is a caller, so what came was its own hello.
            with suppress(GlueError):
                _, _, said = unpack(error.data, tuple[int, Literal["hello"], dict[str, Any]])
                return {**said, "role": "experiment"}
            raise
        return fields

    def configure(self, params: dict[str, Any], seed: int) -> None:
        """`seed` is for whatever a Python component's constructor draws."""
        assert self.hello is not None
        offers, private = self.hello.capabilities, self._private
        with blaming(self.hello.role):
            if "configure" in offers:
                seeding = {"seed": seed} if self.is_python else {}
                self.caller.call("configure", {"params": self.hello.complete(params), **seeding})
            with patience(self.wire, self._seconds):
                if private and "lane" in offers:
                    self.link.open_lane(private.name)
                if private and "stream" in offers and not self.link.shortcut:
                    self.link.open_stream(private)

    @property
    def is_python(self) -> bool:
        return bool(self.hello and "python" in self.hello.capabilities)

    def randomness(self) -> Randomness:
        return RandomnessProxy(self.caller) if self.is_python else Randomness()

    def dependencies(self) -> Dependencies | None:
        """What it has read and imported so far, if it can say."""
        if not self.is_python or self.caller.unanswered:
            return None
        return structured(self.caller.call("dependencies", {}), Dependencies, "its dependencies")

    @property
    def can_leave(self) -> bool:
        """Whether the peer will exit by request, and needs no signal."""
        return bool(self.hello and "bye" in self.hello.capabilities and not self.caller.unanswered)

    def close(self) -> None:
        if self.can_leave and not (self._closed or self.handed_over):
            self.wire.idle = lambda: None
            with suppress(GlueError), patience(self.wire, _BYE_PATIENCE):
                self.caller.call("bye", {})
        self._closed = True
        self.link.close()

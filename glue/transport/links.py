"""Both ends of a link. Messages take a shortcut once one is agreed, and ZeroMQ otherwise."""

import secrets
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from ..core.errors import UnsupportedError
from ..core.limits import MAX_MESSAGE_BYTES
from ..protocol.caller import Caller
from ..protocol.codec import Buffer, Encoded
from ..protocol.dispatcher import Dispatcher
from . import lane
from .lane import Lane, Road
from .stream import Invitation, Stream

_FIRST_LANE = 1 << 17


class _End:
    send: Callable[[Encoded], None]
    receive: Callable[[], Buffer]

    def __init__(self, road: Road) -> None:
        self._road = road
        self.shortcut: Lane | Stream | None = None
        self._take(None)

    def close(self, linger: float = 0) -> None:
        self._take(None)
        self._road.close(linger)

    def _take(self, shortcut: Lane | Stream | None) -> None:
        if self.shortcut not in (None, shortcut):
            self.shortcut.close()
        self.shortcut, way = shortcut, shortcut or self._road
        self.send, self.receive = way.send, way.receive


class CallingEnd(_End):
    """A shortcut that cannot be had is no error, since ZeroMQ always works alone."""

    def open_lane(self, prefix: str) -> None:
        """`prefix` begins the names of its lanes, so that a guardian can find them."""
        self._prefix, self._most, self._last_overflow = prefix, MAX_MESSAGE_BYTES, 0
        self._replace_lane(_FIRST_LANE)

    def open_stream(self, private: Path) -> None:
        with closing(Invitation(private)) as invitation, suppress(UnsupportedError):
            Caller(self).call("stream", {"path": invitation.path})
            self._take(invitation.accept(self._road.check))

    def _replace_lane(self, size: int) -> None:
        name = f"/{self._prefix}-{secrets.token_hex(8)}"
        try:
            lane.create(name, size)
            new = Lane(name, self._road, is_caller=True, overflowed=self._overflowed)
            with ExitStack() as unless_agreed:
                unless_agreed.callback(new.close)
                Caller(self).call("lane", {"name": name})
                unless_agreed.pop_all()
            self._take(new)
        except (*lane.UNAVAILABLE, UnsupportedError):
            self._most = size // 2
        finally:
            lane.unlink(name)

    def _overflowed(self, size: int) -> None:
        """One large message may be all there is, but two call for a wider lane."""
        size, self._last_overflow = min(size, self._last_overflow), size
        if not 0 < size <= self._most:
            return

        def widen_and_send(request: Encoded) -> None:
            self._take(self.shortcut)
            self._last_overflow = 0
            self._replace_lane(min(size + size // 8, MAX_MESSAGE_BYTES))
            self.send(request)

        self.send = widen_and_send


class AnsweringEnd(_End):
    def __init__(self, road: Road, dispatcher: Dispatcher) -> None:
        super().__init__(road)
        self._dispatcher = dispatcher
        self._agreed: Lane | Stream | None = None
        self._invitation: Invitation | None = None
        dispatcher.handlers["lane"] = self._open_lane

    def answer(self) -> None:
        """Wait for one request, and reply to it."""
        self.send(self._dispatcher.answer(self.receive()))
        if self._agreed is not None:
            self._take(self._agreed)
            self._agreed = None

    def offer_stream(self, private: Path) -> str:
        """The path to which the caller may connect, before it calls `stream`."""
        self._invitation = Invitation(private)
        self._dispatcher.handlers["stream"] = self._open_stream
        return self._invitation.path

    def close(self, linger: float = 0) -> None:
        if self._invitation:
            self._invitation.close()
        super().close(linger)

    def _open_lane(self, name: str) -> None:
        try:
            self._agreed = Lane(name, self._road, is_caller=False)
        except lane.UNAVAILABLE as error:
            raise UnsupportedError(f"the lane cannot be opened: {error}") from None

    def _open_stream(self) -> None:
        assert self._invitation is not None
        self._agreed = self._invitation.accept(self._road.check)

"""Both ends of a link. Messages take the lane once one is agreed, and ZeroMQ otherwise."""

import secrets
from collections.abc import Callable

from ..core.errors import UnsupportedError
from ..protocol.caller import Caller
from ..protocol.codec import Buffer, Encoded
from ..protocol.dispatcher import Dispatcher
from . import lane
from .lane import Lane
from .wire import Wire

_ROOM_FOR_INFO = 1 << 16


class _End:
    def __init__(self, wire: Wire) -> None:
        self.wire = wire
        self._lane: Lane | None = None
        self.send: Callable[[Encoded], None] = wire.send
        self.receive: Callable[[], Buffer] = wire.receive

    def close(self, linger: float = 0) -> None:
        self._use(None)
        self.wire.close(linger)

    def _use(self, new: Lane | None) -> None:
        old, self._lane = self._lane, new
        self.send, self.receive = (new or self.wire).send, (new or self.wire).receive
        if old is not None:
            old.close()


class CallingEnd(_End):
    lane_prefix: str | None = None
    """How the names of lanes begin, if the peer can use one."""

    @property
    def has_lane(self) -> bool:
        return self._lane is not None

    def reserve(self, size: int) -> None:
        size += _ROOM_FOR_INFO
        if self.lane_prefix is None or (self._lane is not None and size <= self._lane.size):
            return
        name = f"/{self.lane_prefix}-{secrets.token_hex(8)}"
        try:
            lane.create(name, size)
            new = Lane(name, is_caller=True, wire=self.wire)
            Caller(self).call("lane", {"name": name})
        except (*lane.UNAVAILABLE, UnsupportedError):
            return  # ZeroMQ always works alone
        finally:
            lane.unlink(name)
        self._use(new)


class AnsweringEnd(_End):
    def __init__(self, wire: Wire, dispatcher: Dispatcher) -> None:
        super().__init__(wire)
        self._dispatcher = dispatcher
        self._agreed: Lane | None = None
        dispatcher.handlers["lane"] = self._open_lane

    def answer(self) -> None:
        """Wait for one request, and reply to it."""
        self.send(self._dispatcher.answer(self.receive()))
        if self._agreed is not None:
            self._use(self._agreed)
            self._agreed = None

    def _open_lane(self, name: str) -> None:
        try:
            self._agreed = Lane(name, is_caller=False, wire=self.wire)
        except lane.UNAVAILABLE as error:
            raise UnsupportedError(f"the lane cannot be opened: {error}") from None

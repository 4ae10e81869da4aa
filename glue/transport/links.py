"""Both ends of a link. Messages take a shortcut once one is agreed, and ZeroMQ otherwise."""

import secrets
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from ..core.errors import UnsupportedError
from ..core.values import MAX_MESSAGE_BYTES
from ..protocol.caller import Caller
from ..protocol.codec import Encoded
from ..protocol.dispatcher import Dispatcher
from ..system.ipc import UNAVAILABLE, named_for_now
from .lane import HEADER_BYTES, Lane, semaphore_names
from .stream import Stream, StreamListener
from .waiting import FallbackLink

_FIRST_LANE = 1 << 17


class _End:
    def __init__(self, fallback: FallbackLink) -> None:
        self._fallback = fallback
        self.shortcut: Lane | Stream | None = None
        self._send, self.receive = fallback.send, fallback.receive

    def close(self, linger: float = 0) -> None:
        self._switch_to(None)
        self._fallback.close(linger)

    def _switch_to(self, shortcut: Lane | Stream | None) -> None:
        if self.shortcut:
            self.shortcut.close()
        self.shortcut, channel = shortcut, shortcut or self._fallback
        self._send, self.receive = channel.send, channel.receive


class CallingEnd(_End):
    """A shortcut that cannot be had is no error, since ZeroMQ always works alone."""

    def __init__(self, fallback: FallbackLink) -> None:
        super().__init__(fallback)
        self._prefix, self._most = "", MAX_MESSAGE_BYTES
        self._last_overflow = self._wanted = 0

    def send(self, request: Encoded) -> None:
        if self._wanted:  # a lane can only be replaced between calls
            size, self._wanted, self._last_overflow = self._wanted, 0, 0
            self._replace_lane(min(size + size // 8, MAX_MESSAGE_BYTES))
        self._send(request)

    def open_lane(self, prefix: str) -> None:
        """`prefix` begins the names of its lanes, so that a guardian can find them."""
        self._prefix = prefix
        self._replace_lane(_FIRST_LANE)

    def open_stream(self, private: Path) -> None:
        with closing(StreamListener(private)) as listener, suppress(UnsupportedError):
            Caller(self).call("stream", {"path": listener.path})
            self._switch_to(listener.accept(self._fallback))

    def _replace_lane(self, size: int) -> None:
        name = f"/{self._prefix}-{secrets.token_hex(8)}"
        try:
            with (
                named_for_now(name, HEADER_BYTES + size, semaphore_names(name)),
                ExitStack() as stack,
            ):
                new = Lane(name, self._fallback, is_caller=True, overflowed=self._overflowed)
                stack.callback(new.close)
                Caller(self).call("lane", {"name": name})
                stack.pop_all()
            self._switch_to(new)
        except (*UNAVAILABLE, UnsupportedError):
            self._most = size // 2

    def _overflowed(self, size: int) -> None:
        """One large message may be all there is, but two call for a wider lane."""
        size, self._last_overflow = min(size, self._last_overflow), size
        if size <= self._most:
            self._wanted = size


class AnsweringEnd(_End):
    def __init__(self, fallback: FallbackLink, dispatcher: Dispatcher) -> None:
        super().__init__(fallback)
        self._dispatcher = dispatcher
        self._agreed: Lane | Stream | None = None
        self._listener: StreamListener | None = None
        dispatcher.handlers["lane"] = self._open_lane

    def answer(self) -> None:
        """Wait for one request, and reply to it."""
        self._send(self._dispatcher.answer(self.receive()))
        if self._agreed is not None:
            self._switch_to(self._agreed)
            self._agreed = None

    def offer_stream(self, private: Path) -> str:
        """The path to which the caller may connect, before it calls `stream`."""
        self._listener = StreamListener(private)
        self._dispatcher.handlers["stream"] = self._open_stream
        return self._listener.path

    def close(self, linger: float = 0) -> None:
        if self._listener:
            self._listener.close()
        super().close(linger)

    def _open_lane(self, name: str) -> None:
        try:
            self._agreed = Lane(name, self._fallback, is_caller=False)
        except UNAVAILABLE as error:
            raise UnsupportedError(f"the lane cannot be opened: {error}") from None

    def _open_stream(self) -> None:
        assert self._listener is not None
        self._agreed = self._listener.accept(self._fallback)

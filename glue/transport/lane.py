"""The lane: one buffer in shared memory, and a semaphore for each direction."""

from collections.abc import Callable
from functools import partial

from ..core.errors import ProtocolError
from ..protocol.codec import Buffer, Encoded, pieces, size_of
from ..system import ipc
from .waiting import TICK, FallbackLink, Spinner

OVERFLOW = 0xFFFFFFFF
HEADER_BYTES = 8

_EAGER_LOOKS = 60  # about one quick step of the peer


def semaphore_names(name: str) -> tuple[str, str]:
    return f"{name}-request", f"{name}-reply"


class Lane:
    """A message that does not fit goes by the fallback link, and `overflowed` gets its size."""

    def __init__(
        self,
        name: str,
        fallback: FallbackLink,
        is_caller: bool,
        overflowed: Callable[[int], None] = lambda size: None,
    ) -> None:
        view, (request, reply) = ipc.open_shared(name, semaphore_names(name))
        if len(view) <= HEADER_BYTES:
            raise ValueError("the lane has no room")
        self._length, self._body = view[:4].cast("I"), view[HEADER_BYTES:]
        self.size = len(self._body)
        self._outbox, self._inbox = (request, reply) if is_caller else (reply, request)
        self._spinner = Spinner(partial(getattr, self._inbox, "value"), _EAGER_LOOKS)
        self._fallback, self._overflowed = fallback, overflowed

    def send(self, message: Encoded) -> None:
        if not isinstance(message, list) and (length := len(message)) <= self.size:
            self._body[:length] = message
            self._length[0] = length
        elif (size := size_of(message)) <= self.size:
            length = 0
            for piece in pieces(message):
                self._body[length : (length := length + len(piece))] = piece
            self._length[0] = length
        else:
            self._fallback.send(message)
            self._length[0] = OVERFLOW
            self._overflowed(size)
        self._outbox.release()

    def receive(self) -> Buffer:
        """The next message, valid until the next `send`."""
        # The semaphore is always taken, even when seen to be ready: it is the memory barrier.
        timeout = 0 if self._spinner.spin() else TICK
        while True:
            try:
                self._inbox.acquire(timeout)
                break
            except ipc.NOT_ACQUIRED:
                timeout = TICK
            self._fallback.check()
        length = self._length[0]
        if length <= self.size:
            return self._body[:length]
        if length == OVERFLOW:
            self._overflowed(len(message := self._fallback.receive()))
            return message
        raise ProtocolError(f"the lane holds {self.size} bytes, but a message claims {length}")

    def close(self) -> None:
        self._outbox.close()
        self._inbox.close()

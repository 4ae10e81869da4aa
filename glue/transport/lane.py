"""The lane: one buffer in shared memory, and a semaphore for each direction."""

import mmap
import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Protocol

import posix_ipc

from ..core.errors import ProtocolError
from ..protocol.codec import Buffer, Encoded, pieces, size_of
from .waiting import TICK, Spinner

OVERFLOW = 0xFFFFFFFF
HEADER_BYTES = 8
UNAVAILABLE = (OSError, MemoryError, ValueError, posix_ipc.Error)

_EAGER_LOOKS = 60  # about one quick step of the peer


def _semaphore_names(name: str) -> tuple[str, str]:
    return f"{name}-request", f"{name}-reply"


def create(name: str, size: int) -> None:
    """Make the lane's objects, for `Lane` to open and `unlink` to remove."""
    memory = posix_ipc.SharedMemory(name, posix_ipc.O_CREX)
    with ExitStack() as stack:
        stack.callback(memory.close_fd)
        # Allocated now, because touching a page that /dev/shm has no room for is a SIGBUS.
        os.posix_fallocate(memory.fd, 0, HEADER_BYTES + size)
    for semaphore in _semaphore_names(name):
        posix_ipc.Semaphore(semaphore, posix_ipc.O_CREX).close()


def unlink(name: str) -> None:
    with suppress(*UNAVAILABLE):
        posix_ipc.unlink_shared_memory(name)
    for semaphore in _semaphore_names(name):
        with suppress(*UNAVAILABLE):
            posix_ipc.unlink_semaphore(semaphore)


class Road(Protocol):
    """The ZeroMQ connection that a lane runs beside."""

    def send(self, message: Encoded, /) -> None: ...
    def receive(self) -> Buffer: ...
    def close(self, linger: float) -> None: ...

    def check(self) -> None:
        """Raise if a wait should end."""


class Lane:
    """A message that does not fit takes the road, and `overflowed` hears its size."""

    def __init__(
        self,
        name: str,
        road: Road,
        is_caller: bool,
        overflowed: Callable[[int], None] = lambda size: None,
    ) -> None:
        memory = posix_ipc.SharedMemory(name)
        try:
            view = memoryview(mmap.mmap(memory.fd, memory.size))
        finally:
            memory.close_fd()
        if len(view) <= HEADER_BYTES:
            raise ValueError("the lane has no room")
        self._length, self._body = view[:4].cast("I"), view[HEADER_BYTES:]
        self.size = len(self._body)
        request, reply = map(posix_ipc.Semaphore, _semaphore_names(name))
        self._outbox, self._inbox = (request, reply) if is_caller else (reply, request)
        self._spinner = Spinner(partial(getattr, self._inbox, "value"), _EAGER_LOOKS)
        self._road, self._overflowed = road, overflowed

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
            self._road.send(message)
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
            except (posix_ipc.BusyError, posix_ipc.SignalError):
                timeout = TICK
            self._road.check()
        length = self._length[0]
        if length <= self.size:
            return self._body[:length]
        if length == OVERFLOW:
            self._overflowed(len(message := self._road.receive()))
            return message
        raise ProtocolError(f"the lane holds {self.size} bytes, but a message claims {length}")

    def close(self) -> None:
        self._outbox.close()
        self._inbox.close()

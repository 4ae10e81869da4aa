"""The lane: one buffer in shared memory, and a semaphore for each direction."""

import mmap
import os
from contextlib import ExitStack, suppress
from functools import partial

import posix_ipc

from ..core.errors import ProtocolError
from ..protocol.codec import Encoded
from .spin import Spinner
from .wire import TICK, Wire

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


class Lane:
    """A message that does not fit goes over `wire`, and the lane says so."""

    def __init__(self, name: str, is_caller: bool, wire: Wire) -> None:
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
        self._wire = wire

    def send(self, message: Encoded) -> None:
        if type(message) is bytes and (length := len(message)) <= self.size:
            self._body[:length] = message
            self._length[0] = length
        elif type(message) is list and sum(map(len, message)) <= self.size:
            length = 0
            for piece in message:
                self._body[length : (length := length + len(piece))] = piece
            self._length[0] = length
        else:
            self._wire.send(message)
            self._length[0] = OVERFLOW
        self._outbox.release()

    def receive(self) -> memoryview | bytes:
        """The next message, valid until the next `send`."""
        # The semaphore is always taken, even when seen to be ready: it is the memory barrier.
        timeout = 0 if self._spinner.spin() else TICK
        while True:
            try:
                self._inbox.acquire(timeout)
                break
            except (posix_ipc.BusyError, posix_ipc.SignalError):
                timeout = TICK
            self._wire.check()
        length = self._length[0]
        if length <= self.size:
            return self._body[:length]
        if length == OVERFLOW:
            return self._wire.receive()
        raise ProtocolError(f"the lane holds {self.size} bytes, but a message claims {length}")

    def close(self) -> None:
        self._outbox.close()
        self._inbox.close()

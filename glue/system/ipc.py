"""Shared memory, semaphores and local sockets."""

import mmap
import os
import secrets
import select
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import posix_ipc

NOT_ACQUIRED = (posix_ipc.BusyError, posix_ipc.SignalError)
UNAVAILABLE = (OSError, MemoryError, ValueError, posix_ipc.Error)


@contextmanager
def named_for_now(memory: str, size: int, semaphores: Sequence[str]) -> Iterator[None]:
    """Make shared memory and semaphores. Afterwards they last only for those who opened them."""
    with ExitStack() as names:
        made = posix_ipc.SharedMemory(memory, posix_ipc.O_CREX)
        names.callback(made.unlink)
        names.callback(made.close_fd)
        # Allocated now, because touching a page that /dev/shm has no room for is a SIGBUS.
        os.posix_fallocate(made.fd, 0, size)
        for name in semaphores:
            posix_ipc.Semaphore(name, posix_ipc.O_CREX).close()
            names.callback(posix_ipc.unlink_semaphore, name)
        yield


def open_shared(memory: str, semaphores: Sequence[str]) -> tuple[memoryview, list[Any]]:
    opened = posix_ipc.SharedMemory(memory)
    with open(opened.fd, "rb") as file:
        view = memoryview(mmap.mmap(file.fileno(), opened.size))
    return view, [posix_ipc.Semaphore(name) for name in semaphores]


def poller(descriptor: int, writing: bool = False) -> Callable[[float], object]:
    """A function that waits up to so many milliseconds, and is true if the socket is ready."""
    poll = select.poll()
    poll.register(descriptor, select.POLLOUT if writing else select.POLLIN)
    return poll.poll


def local_address(folder: Path) -> str:
    """A new ZeroMQ address that reaches only this host."""
    return f"ipc://{folder / secrets.token_hex(4)}"


def local_socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX)


def is_abandoned_socket(path: Path) -> bool:
    with local_socket() as probe, suppress(OSError):
        try:
            probe.connect(str(path))
        except ConnectionRefusedError:
            return path.is_socket()
    return False

"""ZeroMQ's sockets as glue uses them: with a context of its own, limits, and a monitor."""

import os
import secrets
import select
import struct
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import zmq

from ..core.limits import MAX_MESSAGE_BYTES
from .waiting import Spinner

Socket = zmq.Socket[bytes]

_EVENTS, _POLLIN, MORE, NOBLOCK, _HAS_MORE = (
    flag.value for flag in (zmq.EVENTS, zmq.POLLIN, zmq.SNDMORE, zmq.NOBLOCK, zmq.RCVMORE)
)
_CURVE_OVERHEAD = 64


@cache
def context(pid: int) -> "zmq.Context[Socket]":
    """Glue's own context, apart from any of the user's, and new after a fork."""
    return zmq.Context()


def flush() -> None:
    """Wait for lingering messages to leave, as a process must before it exits."""
    context(os.getpid()).destroy()
    context.cache_clear()


def new_socket(kind: int, **options: Any) -> Socket:
    socket = context(os.getpid()).socket(kind)
    socket.linger = 0
    socket.maxmsgsize = MAX_MESSAGE_BYTES + _CURVE_OVERHEAD
    for name, value in options.items():
        setattr(socket, name, value)
    return socket


class Quick:
    """A socket's own methods, with plain integers: pyzmq's wrappers show in a step's time."""

    def __init__(self, socket: Socket) -> None:
        backend: Any = super(zmq.Socket, socket)
        self.send, self.recv, self._get = backend.send, backend.recv, backend.get
        self.has_more: Callable[[], int] = partial(self._get, _HAS_MORE)
        self._news = select.poll()
        self._news.register(socket.fileno(), select.POLLIN)
        self._spinner = Spinner(partial(self._news.poll, 0))

    def await_message(self, timeout: float) -> bool:
        # The descriptor signals only a change, so the socket itself is asked first.
        while not self._get(_EVENTS) & _POLLIN:
            if not (timeout and (self._spinner.spin() or self._news.poll(timeout * 1000))):
                return False
        return True


def watch(socket: Socket, events: int) -> Socket:
    # pyzmq's default address comes from a file descriptor, and clashes when one is reused.
    return socket.get_monitor_socket(events, f"inproc://monitor-{secrets.token_hex(8)}")


def close_watched(socket: Socket, monitor: Socket) -> None:
    if not socket.closed:
        socket.disable_monitor()
        monitor.close(linger=0)
        socket.close()


def source_of(frame: zmq.Frame) -> int | None:
    """The descriptor of a frame's connection. An old peer, such as JeroMQ 0.3, has none."""
    with suppress(zmq.ZMQError):
        return int(frame.get(zmq.SRCFD))
    return None


def pending_events(monitor: Socket) -> list[tuple[int, int]]:
    """Each event that has happened, with the file descriptor of its connection."""
    events = []
    while monitor.poll(0):
        events.append(read_event(monitor))
    return events


def read_event(monitor: Socket) -> tuple[int, int]:
    # pyzmq's own reader imports asyncio, which would slow the start of every process.
    return struct.unpack("=Hi", monitor.recv_multipart()[0])

"""ZeroMQ's sockets as glue uses them: with a context of its own, limits, and a monitor."""

import os
import secrets
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Any

import zmq

from ..core.values import MAX_MESSAGE_BYTES
from ..system.ipc import poller
from .waiting import Spinner

_EVENTS, _POLLIN, MORE, NOBLOCK, _HAS_MORE = (
    flag.value for flag in (zmq.EVENTS, zmq.POLLIN, zmq.SNDMORE, zmq.NOBLOCK, zmq.RCVMORE)
)
_CURVE_OVERHEAD = 64


@cache
def context(pid: int) -> "zmq.Context[zmq.Socket[bytes]]":
    """Glue's own context, apart from any of the user's, and new after a fork."""
    return zmq.Context()


def flush() -> None:
    """Wait for lingering messages to leave, as a process must before it exits."""
    context(os.getpid()).destroy()
    context.cache_clear()


class MonitoredSocket:
    """A socket that reports `events` of its connections.

    `send` and `recv` are the backend's own, since pyzmq's wrappers show in the time of a step.
    """

    def __init__(self, kind: int, events: int, **options: Any) -> None:
        self.raw = socket = context(os.getpid()).socket(kind)
        self.set(linger=0, maxmsgsize=MAX_MESSAGE_BYTES + _CURVE_OVERHEAD, **options)
        # pyzmq's default address comes from a file descriptor, and clashes when one is reused.
        self._monitor = socket.get_monitor_socket(events, f"inproc://{secrets.token_hex(8)}")
        backend: Any = super(zmq.Socket, socket)
        self.send, self.recv, self._get = backend.send, backend.recv, backend.get
        self.has_more: Callable[[], int] = partial(self._get, _HAS_MORE)
        self._poll = poller(socket.fileno())
        self._spinner = Spinner(partial(self._poll, 0))

    def set(self, **options: Any) -> None:
        for name, value in options.items():
            setattr(self.raw, name, value)

    def bind(self, address: str) -> str:
        """Returns the address, with the port that was chosen in place of any `*`."""
        self.raw.bind(address)
        return self.raw.getsockopt_string(zmq.LAST_ENDPOINT)

    def await_message(self, timeout: float) -> bool:
        # The descriptor signals only a change, so the socket itself is asked first.
        while not self._get(_EVENTS) & _POLLIN:
            if not (timeout and (self._spinner.spin() or self._poll(timeout * 1000))):
                return False
        return True

    def events(self, timeout: float = 0) -> Iterator[tuple[int, int]]:
        """Each event that has happened, with the file descriptor of its connection."""
        while self._monitor.poll(int(timeout * 1000)):
            # pyzmq's own reader imports asyncio, which would slow the start of every process.
            yield struct.unpack("=Hi", self._monitor.recv_multipart()[0])

    def close(self, linger: float = 0) -> None:
        if not self.raw.closed:
            self.raw.disable_monitor()
            self._monitor.close(linger=0)
            self.raw.close(int(linger * 1000))


def source_of(frame: zmq.Frame) -> int | None:
    """The descriptor of a frame's connection. An old peer, such as JeroMQ 0.3, has none."""
    with suppress(zmq.ZMQError):
        return int(frame.get(zmq.SRCFD))
    return None

"""One ZeroMQ connection to one peer, which never blocks without a look at whether to give up."""

import os
import secrets
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import zmq

from ..core.errors import LostError, ProtocolError
from ..core.limits import MAX_MESSAGE_BYTES
from ..protocol.codec import Encoded, joined
from .spin import Spinner

Socket = zmq.Socket[bytes]
Idle = Callable[[], None]

TICK = 0.05

_EVENTS, _POLLIN, MORE, _NOBLOCK, _HAS_MORE = (
    flag.value for flag in (zmq.EVENTS, zmq.POLLIN, zmq.SNDMORE, zmq.NOBLOCK, zmq.RCVMORE)
)
_CURVE_OVERHEAD = 64


class DisconnectedError(LostError):
    """The peer's connection closed."""


class Contact(NamedTuple):
    """What a component needs to reach glue."""

    address: str
    secret: str
    tcp_address: str = ""

    def as_environment(self) -> dict[str, str]:
        return {f"GLUE_{key.upper()}": value for key, value in self._asdict().items() if value}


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
        self.send, self.recv, get = backend.send, backend.recv, backend.get
        self.readable: Callable[[], int] = lambda: get(_EVENTS) & _POLLIN
        self.has_more: Callable[[], int] = partial(get, _HAS_MORE)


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
        events.append(_read_event(monitor))
    return events


def _read_event(monitor: Socket) -> tuple[int, int]:
    # pyzmq's own reader imports asyncio, which would slow the start of every process.
    return struct.unpack("=Hi", monitor.recv_multipart()[0])


class Wire:
    """`idle` is called every TICK of a wait, and ends the wait by raising."""

    def __init__(self, socket: Socket, idle: Idle, events: int = zmq.EVENT_DISCONNECTED) -> None:
        self.idle = idle
        self._socket = socket
        self._monitor = watch(socket, events)
        self._closed_by_peer = False
        self._quick = Quick(socket)
        self._spinner = Spinner(self._quick.readable)

    def send(self, message: Encoded) -> None:
        raise NotImplementedError

    def receive(self) -> bytes:
        raise NotImplementedError

    def check(self) -> None:
        """Raise if the wait should end: because `idle` says so, or the peer has gone."""
        self.idle()
        for event, descriptor in pending_events(self._monitor):
            self._note(event, descriptor)
        if self._closed_by_peer and not self._socket.poll(0):
            raise DisconnectedError("its connection closed")

    def close(self, linger: float = 0) -> None:
        if not self._socket.closed:
            self._socket.linger = int(linger * 1000)
        close_watched(self._socket, self._monitor)

    def _note(self, event: int, descriptor: int) -> None:
        self._closed_by_peer = True

    def _await_message(self) -> None:
        if not self._spinner.spin():
            while not self._socket.poll(int(TICK * 1000)):
                self.check()


class Listener(Wire):
    """Glue's end: a ROUTER that deals only with the peer whose routing id is the secret."""

    def __init__(self, folder: Path, idle: Idle, tcp: bool = False) -> None:
        events = zmq.EVENT_ACCEPTED | zmq.EVENT_DISCONNECTED
        super().__init__(new_socket(zmq.ROUTER, router_mandatory=True), idle, events)
        address = f"ipc://{folder / secrets.token_hex(4)}"
        self._socket.bind(address)
        if tcp:
            self._socket.bind("tcp://127.0.0.1:*")
        tcp_address = self._socket.getsockopt_string(zmq.LAST_ENDPOINT) if tcp else ""
        self.contact = Contact(address, secrets.token_hex(16), tcp_address)
        self.connected = False
        self._peer = self.contact.secret.encode()
        self._identified = False
        self._connections: set[int] = set()  # those that may be the peer's

    def send(self, message: Encoded) -> None:
        send = self._quick.send
        while True:
            try:
                send(self._peer, MORE | _NOBLOCK)
                break
            except zmq.ZMQError as error:
                if error.errno != zmq.EHOSTUNREACH:
                    raise
            if self.connected:
                raise DisconnectedError("its connection closed")
            self.check()
            time.sleep(0.002)
        self.connected = True
        send(joined(message))

    def receive(self) -> bytes:
        while True:
            self._await_message()
            if self._quick.recv() == self._peer:
                break
            while self._quick.has_more():
                self._quick.recv()
            self.check()  # strangers must not keep a wait from ending
        if not self._identified:
            message = self._identify(self._socket.recv(copy=False))
        else:
            message = self._quick.recv()
        if self._quick.has_more():
            raise ProtocolError("a message must be one frame, from a DEALER socket")
        return message

    def _identify(self, frame: zmq.Frame) -> bytes:
        """Learn from its first message which connection is the peer's."""
        for event, descriptor in pending_events(self._monitor):
            self._note(event, descriptor)
        self._connections &= {source} if (source := source_of(frame)) else self._connections
        self.connected = self._identified = True
        self._closed_by_peer = not self._connections
        return frame.bytes

    def _note(self, event: int, descriptor: int) -> None:
        if event == zmq.EVENT_DISCONNECTED:
            self._connections.discard(descriptor)
            self._closed_by_peer = self._identified and not self._connections
        elif not self._identified:
            self._connections.add(descriptor)


class Dialer(Wire):
    """A DEALER. It never reconnects, since whoever answered would be a stranger."""

    def __init__(self, address: str, idle: Idle, events: int = 0, **options: Any) -> None:
        socket = new_socket(zmq.DEALER, reconnect_ivl=-1, **options)
        super().__init__(socket, idle, events | zmq.EVENT_DISCONNECTED | zmq.EVENT_CLOSED)
        socket.connect(address)

    def send(self, message: Encoded) -> None:
        try:
            self._quick.send(joined(message), _NOBLOCK)
        except zmq.Again:
            self.check()
            raise DisconnectedError("its connection closed") from None

    def receive(self) -> bytes:
        self._await_message()
        message: bytes = self._quick.recv()
        return message

    def next_event(self) -> int | None:
        """The next thing to happen to the connection, if anything does within a TICK."""
        if self._monitor.poll(int(TICK * 1000)):
            return _read_event(self._monitor)[0]
        return None

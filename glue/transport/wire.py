"""One ZeroMQ connection to one peer, which never blocks without a look at whether to give up."""

import os
import secrets
import struct
import time
from collections.abc import Callable
from functools import cache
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

# Plain integers, and the backend's own methods: pyzmq's enums and wrappers show in a step's time.
_EVENTS, _POLLIN, _MORE, _NOBLOCK, _HAS_MORE = (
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


def watch(socket: Socket, events: int) -> Socket:
    # pyzmq's default address comes from a file descriptor, and clashes when one is reused.
    return socket.get_monitor_socket(events, f"inproc://monitor-{secrets.token_hex(8)}")


def close_watched(socket: Socket, monitor: Socket) -> None:
    if not socket.closed:
        socket.disable_monitor()
        monitor.close(linger=0)
        socket.close()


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
        backend: Any = super(zmq.Socket, socket)
        self._get, self._send, self._recv = get, _, _ = backend.get, backend.send, backend.recv
        self._spinner = Spinner(lambda: get(_EVENTS) & _POLLIN)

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
        super().__init__(new_socket(zmq.ROUTER, router_mandatory=True), idle)
        address = f"ipc://{folder / secrets.token_hex(4)}"
        self._socket.bind(address)
        if tcp:
            self._socket.bind("tcp://127.0.0.1:*")
        tcp_address = self._socket.getsockopt_string(zmq.LAST_ENDPOINT) if tcp else ""
        self.contact = Contact(address, secrets.token_hex(16), tcp_address)
        self.connected = False
        self._peer = self.contact.secret.encode()
        self._descriptor: int | None = None
        self._next_check = 0.0

    def send(self, message: Encoded) -> None:
        send = self._send
        while True:
            try:
                send(self._peer, _MORE | _NOBLOCK)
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
            if self._recv() == self._peer:
                break
            while self._get(_HAS_MORE):
                self._recv()
            self.check()  # strangers must not keep a wait from ending
        if self._descriptor is None:
            frame = self._socket.recv(copy=False)
            pending_events(self._monitor)  # those of strangers, whose descriptors may be reused
            self.connected, self._descriptor = True, int(frame.get(zmq.SRCFD))
            message = frame.bytes
        else:
            message = self._recv()
        if self._get(_HAS_MORE):
            raise ProtocolError("a message must be one frame, from a DEALER socket")
        return message

    def _note(self, event: int, descriptor: int) -> None:
        if descriptor == self._descriptor:
            self._closed_by_peer = True


class Dialer(Wire):
    """A DEALER. It never reconnects, since whoever answered would be a stranger."""

    def __init__(self, address: str, idle: Idle, events: int = 0, **options: Any) -> None:
        socket = new_socket(zmq.DEALER, reconnect_ivl=-1, **options)
        super().__init__(socket, idle, events | zmq.EVENT_DISCONNECTED | zmq.EVENT_CLOSED)
        socket.connect(address)

    def send(self, message: Encoded) -> None:
        try:
            self._send(joined(message), _NOBLOCK)
        except zmq.Again:
            self.check()
            raise DisconnectedError("its connection closed") from None

    def receive(self) -> bytes:
        self._await_message()
        message: bytes = self._recv()
        return message

    def next_event(self) -> int | None:
        """The next thing to happen to the connection, if anything does within a TICK."""
        if self._monitor.poll(int(TICK * 1000)):
            return _read_event(self._monitor)[0]
        return None

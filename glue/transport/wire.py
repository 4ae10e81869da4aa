"""One ZeroMQ connection to one peer, which never blocks without a look at whether to give up."""

import os
import secrets
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import zmq
from zmq.utils.monitor import recv_monitor_message

from ..core.errors import LostError, ProtocolError
from ..core.limits import MAX_MESSAGE_BYTES
from .spin import Spinner

Socket = zmq.Socket[bytes]
Idle = Callable[[], None]

TICK = 0.05

# Plain integers: pyzmq's enums are slow enough to show in a step.
_EVENTS, _POLLIN, _MORE, _NOBLOCK = (
    flag.value for flag in (zmq.EVENTS, zmq.POLLIN, zmq.SNDMORE, zmq.NOBLOCK)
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
        event = recv_monitor_message(monitor)
        events.append((int(event["event"]), int(event["value"])))
    return events


class Wire:
    """`idle` is called every TICK of a wait, and ends the wait by raising."""

    def __init__(self, socket: Socket, idle: Idle, events: int = zmq.EVENT_DISCONNECTED) -> None:
        self.idle = idle
        self._socket = socket
        self._monitor = watch(socket, events)
        self._closed_by_peer = False
        get = super(zmq.Socket, socket).get
        self._spinner = Spinner(lambda: get(_EVENTS) & _POLLIN)  # type: ignore[operator]

    def send(self, message: bytes) -> None:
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

    def send(self, message: bytes) -> None:
        send = self._socket.send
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
        send(message)

    def receive(self) -> bytes:
        recv = self._socket.recv
        while True:
            self._await_message()
            sender = recv()
            frame = last = recv(copy=False)
            while last.more:
                last = recv(copy=False)
            if sender == self._peer:
                break
            self.check()  # strangers must not keep a wait from ending
        if frame is not last:
            raise ProtocolError("a message must be one frame, from a DEALER socket")
        if self._descriptor is None:
            pending_events(self._monitor)  # those of strangers, whose descriptors may be reused
            self.connected, self._descriptor = True, int(frame.get(zmq.SRCFD))
        return frame.bytes

    def _note(self, event: int, descriptor: int) -> None:
        if descriptor == self._descriptor:
            self._closed_by_peer = True


class Dialer(Wire):
    """A DEALER. It never reconnects, since whoever answered would be a stranger."""

    def __init__(self, address: str, idle: Idle, events: int = 0, **options: Any) -> None:
        socket = new_socket(zmq.DEALER, reconnect_ivl=-1, **options)
        super().__init__(socket, idle, events | zmq.EVENT_DISCONNECTED | zmq.EVENT_CLOSED)
        socket.connect(address)

    def send(self, message: bytes) -> None:
        try:
            self._socket.send(message, _NOBLOCK)
        except zmq.Again:
            self.check()
            raise DisconnectedError("its connection closed") from None

    def receive(self) -> bytes:
        self._await_message()
        return self._socket.recv()

    def next_event(self) -> int | None:
        """The next thing to happen to the connection, if anything does within a TICK."""
        if self._monitor.poll(int(TICK * 1000)):
            return int(recv_monitor_message(self._monitor)["event"])
        return None

"""One ZeroMQ connection to one peer, which never blocks without a look at whether to give up."""

import secrets
import time
from pathlib import Path
from typing import Any, NamedTuple

import zmq

from ..core.errors import ProtocolError
from ..protocol.codec import Encoded, joined
from .sockets import (
    MORE,
    NOBLOCK,
    Quick,
    Socket,
    close_watched,
    new_socket,
    pending_events,
    read_event,
    source_of,
    watch,
)
from .waiting import TICK, DisconnectedError, Idle


class Contact(NamedTuple):
    """What a component needs to reach glue."""

    address: str
    secret: str
    tcp_address: str = ""

    def as_environment(self) -> dict[str, str]:
        return {f"GLUE_{key.upper()}": value for key, value in self._asdict().items() if value}


class Wire:
    def __init__(self, socket: Socket, idle: Idle, events: int = zmq.EVENT_DISCONNECTED) -> None:
        self.idle = idle
        self._socket = socket
        self._monitor = watch(socket, events)
        self._closed_by_peer = False
        self._quick = Quick(socket)

    def send(self, message: Encoded) -> None:
        raise NotImplementedError

    def receive(self) -> bytes:
        raise NotImplementedError

    def has_message(self) -> bool:
        return self._quick.await_message(0)

    def fileno(self) -> int:
        """For `select`, once `has_message` has said no."""
        return self._socket.fileno()

    def check(self) -> None:
        """Raise if the wait should end: because `idle` says so, or the peer has gone."""
        self.idle()
        for event, descriptor in pending_events(self._monitor):
            self._note(event, descriptor)
        if self._closed_by_peer and not self.has_message():
            raise DisconnectedError

    def close(self, linger: float = 0) -> None:
        if not self._socket.closed:
            self._socket.linger = int(linger * 1000)
        close_watched(self._socket, self._monitor)

    def _note(self, event: int, descriptor: int) -> None:
        self._closed_by_peer = True

    def _await_message(self) -> None:
        while not self._quick.await_message(TICK):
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
                send(self._peer, MORE | NOBLOCK)
                break
            except zmq.ZMQError as error:
                if error.errno != zmq.EHOSTUNREACH:
                    raise
            if self.connected:
                raise DisconnectedError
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
            self._quick.send(joined(message), NOBLOCK)
        except zmq.Again:
            self.check()
            raise DisconnectedError from None

    def receive(self) -> bytes:
        self._await_message()
        message: bytes = self._quick.recv()
        return message

    def next_event(self) -> int | None:
        """The next thing to happen to the connection, if anything does within a TICK."""
        if self._monitor.poll(int(TICK * 1000)):
            return read_event(self._monitor)[0]
        return None

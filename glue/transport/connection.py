"""One ZeroMQ connection to one peer, which never blocks without a look at whether to give up."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import zmq

from ..core.errors import GlueError, LostError, ProtocolError
from ..protocol.codec import Encoded, joined
from ..system.ipc import local_address
from .sockets import MORE, NOBLOCK, MonitoredSocket, source_of
from .waiting import TICK, DisconnectedError, Idle


class Connection:
    """Its owner may replace `idle`, and `disconnected`, which makes the error for a lost peer."""

    connected = True

    def __init__(self, socket: MonitoredSocket, idle: Idle) -> None:
        self.socket, self.idle, self.close = socket, idle, socket.close
        self.disconnected: Callable[[], GlueError] = DisconnectedError
        self._limit: tuple[float, float] | None = None  # from when, and for how many seconds
        self._closed_by_peer = False

    def send(self, message: Encoded) -> None:
        raise NotImplementedError

    def receive(self) -> bytes:
        raise NotImplementedError

    @contextmanager
    def time_limit(self, seconds: float | None) -> Iterator[None]:
        """Give up on a peer that has not connected and answered within `seconds`."""
        self._limit = None if seconds is None else (time.monotonic(), seconds)
        try:
            yield
        finally:
            self._limit = None

    def check(self) -> None:
        """Raise if the wait should end: because `idle` says so, or the peer has gone."""
        self.idle()
        if self._limit and time.monotonic() - self._limit[0] > (seconds := self._limit[1]):
            if self.connected:
                raise LostError(f"it connected, but did not answer in {seconds:g} s")
            raise LostError(
                f"it never connected in {seconds:g} s (a timeout sets this). It must connect to "
                "$GLUE_ADDRESS, with $GLUE_SECRET as its routing id"
            )
        for event, descriptor in self.socket.events():
            self._note(event, descriptor)
        if self._closed_by_peer and not self.socket.await_message(0):
            raise self.disconnected()

    def _note(self, event: int, descriptor: int) -> None:
        self._closed_by_peer = True

    def _await_message(self) -> None:
        while not self.socket.await_message(TICK):
            self.check()


class Listener(Connection):
    """Glue's end: a ROUTER that deals only with the peer whose routing id is the secret."""

    def __init__(self, folder: Path, idle: Idle, tcp: bool = False) -> None:
        events = zmq.EVENT_ACCEPTED | zmq.EVENT_DISCONNECTED
        super().__init__(MonitoredSocket(zmq.ROUTER, events, router_mandatory=True), idle)
        address, secret = self.socket.bind(local_address(folder)), secrets.token_hex(16)
        self.environment = {"GLUE_ADDRESS": address, "GLUE_SECRET": secret}  # for the peer
        if tcp:
            self.environment["GLUE_TCP_ADDRESS"] = self.socket.bind("tcp://127.0.0.1:*")
        self.connected, self._peer = False, secret.encode()
        self._identified = False
        self._connections: set[int] = set()  # those that may be the peer's

    def send(self, message: Encoded) -> None:
        send = self.socket.send
        while True:
            try:
                send(self._peer, MORE | NOBLOCK)
                break
            except zmq.ZMQError as error:
                if error.errno != zmq.EHOSTUNREACH:
                    raise
            if self.connected:
                raise self.disconnected()
            self.check()
            time.sleep(0.002)
        self.connected = True
        send(joined(message))

    def receive(self) -> bytes:
        while True:
            self._await_message()
            if self.socket.recv() == self._peer:
                break
            while self.socket.has_more():
                self.socket.recv()
            self.check()  # strangers must not keep a wait from ending
        if not self._identified:
            message = self._identify(self.socket.raw.recv(copy=False))
        else:
            message = self.socket.recv()
        if self.socket.has_more():
            raise ProtocolError("a message must be one frame, from a DEALER socket")
        return message

    def _identify(self, frame: zmq.Frame) -> bytes:
        """Learn from its first message which connection is the peer's."""
        for event, descriptor in self.socket.events():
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


class Dialer(Connection):
    """A DEALER. It never reconnects, since whoever answered would be a stranger."""

    def __init__(self, address: str, idle: Idle, events: int = 0, **options: Any) -> None:
        events |= zmq.EVENT_DISCONNECTED | zmq.EVENT_CLOSED
        super().__init__(MonitoredSocket(zmq.DEALER, events, reconnect_ivl=-1, **options), idle)
        self.socket.raw.connect(address)

    def send(self, message: Encoded) -> None:
        try:
            self.socket.send(joined(message), NOBLOCK)
        except zmq.Again:
            self.check()
            raise self.disconnected() from None

    def receive(self) -> bytes:
        self._await_message()
        message: bytes = self.socket.recv()
        return message

"""The socket at which `glue serve` meets its callers."""

import os
import socket
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import zmq
from zmq.auth.thread import ThreadAuthenticator

from ..core.errors import ParameterError
from . import keys
from .remote import host_of, tcp_options
from .sockets import (
    MORE,
    Quick,
    close_watched,
    context,
    new_socket,
    pending_events,
    source_of,
    watch,
)

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Visitor(NamedTuple):
    identity: bytes
    descriptor: int


class Arrival(NamedTuple):
    visitor: Visitor
    message: bytes


_NOBODY = Visitor(b"", -1)


class _OneKey:
    def __init__(self, key: str) -> None:
        self._key = key.encode()

    def callback(self, domain: str, key: bytes) -> bool:
        return key == self._key


class Counter:
    """A ROUTER that admits only its owner: by CURVE over TCP, and by file mode over ipc."""

    def __init__(self, address: str) -> None:
        self._socket = router = new_socket(zmq.ROUTER)
        self._monitor = watch(router, zmq.EVENT_ACCEPTED | zmq.EVENT_DISCONNECTED)
        self._quick = Quick(router)
        self._latest = _NOBODY
        self.put_back: Arrival | None = None  # for the next `receive`
        self._connections: dict[int, bytes | None] = {}
        self._closing = ExitStack()
        self._closing.callback(close_watched, router, self._monitor)
        try:
            self._bind(address)
        except BaseException:
            self.close()
            raise
        self.address, self.fileno = router.getsockopt_string(zmq.LAST_ENDPOINT), router.fileno

    def receive(self, timeout: float) -> Arrival | None:
        if arrival := self.put_back:
            self.put_back = None
            return arrival
        if not self._quick.await_message(timeout):
            return None
        identity = self._quick.recv()
        known = self._latest if identity == self._latest.identity else None
        frame = self._quick.recv(0, known is not None)  # as a Frame, if its source is needed
        if self._quick.has_more():
            self._socket.recv_multipart()
            return None
        if known:
            return Arrival(known, frame)
        visitor = Visitor(identity, source_of(frame) or -1)
        self._note_events()
        if self._connections.get(visitor.descriptor, b"") not in (None, identity):
            return None  # its sender has gone
        self._connections[visitor.descriptor], self._latest = identity, visitor
        return Arrival(visitor, frame.bytes)

    def reply(self, visitor: Visitor, message: bytes) -> None:
        self._quick.send(visitor.identity, MORE)
        self._quick.send(message)

    def is_present(self, visitor: Visitor) -> bool:
        self._note_events()
        return self._connections.get(visitor.descriptor) == visitor.identity

    def close(self) -> None:
        self._closing.close()

    def _note_events(self) -> None:
        for event, descriptor in pending_events(self._monitor):
            if event == zmq.EVENT_ACCEPTED:
                self._connections[descriptor] = None
            else:
                self._connections.pop(descriptor, None)
                self._latest = _NOBODY

    def _bind(self, address: str) -> None:
        try:
            if address.startswith("tcp://"):
                self._bind_tcp(address)
            elif address.startswith("ipc://") and address[6:7] not in ("", "@", "*"):
                self._bind_ipc(Path(address.removeprefix("ipc://")))
            else:
                raise ParameterError(
                    f"the address must be tcp://HOST:PORT or ipc://PATH: {address}"
                )
        except zmq.ZMQError as error:
            raise ParameterError(
                f"cannot listen at {address}: {os.strerror(error.errno or 0)}"
            ) from None

    def _bind_tcp(self, address: str) -> None:
        if host_of(address) in _LOOPBACK:
            keys.generate()  # both ends are here, so there is nothing to copy
        own = keys.read("server")
        doorman = ThreadAuthenticator(context(os.getpid()))
        doorman.start()
        self._closing.callback(doorman.stop)
        doorman.configure_curve_callback(credentials_provider=_OneKey(own.peer))
        for name, value in tcp_options(address, "server").items():
            setattr(self._socket, name, value)
        self._socket.bind(address.replace("//localhost:", "//127.0.0.1:"))

    def _bind_ipc(self, path: Path) -> None:
        # ZeroMQ deletes whatever is at the path, be it a file or another server's socket.
        if os.path.lexists(path) and not _is_abandoned_socket(path):
            raise ParameterError(f"cannot listen at {path}: it is in use")
        umask = os.umask(0o077)
        try:
            self._socket.bind(f"ipc://{path}")
        finally:
            os.umask(umask)
        self._closing.callback(path.unlink, missing_ok=True)


def _is_abandoned_socket(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe, suppress(OSError):
        try:
            probe.connect(str(path))
        except ConnectionRefusedError:
            return path.is_socket()
    return False

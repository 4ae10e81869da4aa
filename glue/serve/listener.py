"""The socket at which a server listens, and one client's session on it."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import zmq
from zmq.auth.thread import ThreadAuthenticator

from ..core.errors import ParameterError
from ..protocol.codec import Encoded, joined
from ..system.files import creating_privately
from ..system.ipc import is_abandoned_socket
from ..transport import keys
from ..transport.remote import host_of, tcp_options
from ..transport.sockets import MORE, MonitoredSocket, context, source_of
from ..transport.waiting import TICK, DisconnectedError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Client(NamedTuple):
    identity: bytes
    descriptor: int


class Request(NamedTuple):
    client: Client
    message: bytes


_NOBODY = Client(b"", -1)


class _OneKey:
    def __init__(self, key: str) -> None:
        self._key = key.encode()

    def callback(self, domain: str, key: bytes) -> bool:
        return key == self._key


class ServerSocket:
    """A ROUTER that admits only its owner: by CURVE over TCP, and by file mode over ipc."""

    def __init__(self, address: str) -> None:
        self._socket = MonitoredSocket(zmq.ROUTER, zmq.EVENT_ACCEPTED | zmq.EVENT_DISCONNECTED)
        self._latest = _NOBODY
        self.deferred: Request | None = None  # for the next `receive`
        self._connections: dict[int, bytes | None] = {}
        with ExitStack() as self._closing:
            self._closing.callback(self._socket.close)
            self.address, self.fileno = self._bind(address), self._socket.raw.fileno
            self.close = self._closing.pop_all().close

    def receive(self, timeout: float) -> Request | None:
        if request := self.deferred:
            self.deferred = None
            return request
        if not self._socket.await_message(timeout):
            return None
        identity = self._socket.recv()
        known = self._latest if identity == self._latest.identity else None
        frame = self._socket.recv(0, known is not None)  # as a Frame, if its source is needed
        if self._socket.has_more():
            self._socket.raw.recv_multipart()
            return None
        if known:
            return Request(known, frame)
        client = Client(identity, source_of(frame) or -1)
        self._note_events()
        if self._connections.get(client.descriptor, b"") not in (None, identity):
            return None  # its sender has gone
        self._connections[client.descriptor], self._latest = identity, client
        return Request(client, frame.bytes)

    def reply(self, client: Client, message: bytes) -> None:
        self._socket.send(client.identity, MORE)
        self._socket.send(message)

    def is_connected(self, client: Client) -> bool:
        self._note_events()
        return self._connections.get(client.descriptor) == client.identity

    def _note_events(self) -> None:
        for event, descriptor in self._socket.events():
            if event == zmq.EVENT_ACCEPTED:
                self._connections[descriptor] = None
            else:
                self._connections.pop(descriptor, None)
                self._latest = _NOBODY

    def _bind(self, address: str) -> str:
        try:
            if address.startswith("tcp://"):
                return self._bind_tcp(address)
            if address.startswith("ipc://") and address[6:7] not in ("", "@", "*"):
                return self._bind_ipc(Path(address.removeprefix("ipc://")))
        except zmq.ZMQError as error:
            reason = os.strerror(error.errno or 0)
            raise ParameterError(f"cannot listen at {address}: {reason}") from None
        raise ParameterError(f"the address must be tcp://HOST:PORT or ipc://PATH: {address}")

    def _bind_tcp(self, address: str) -> str:
        if host_of(address) in _LOOPBACK:
            keys.generate()  # both ends are here, so there is nothing to copy
        own = keys.read("server")
        authenticator = ThreadAuthenticator(context(os.getpid()))
        authenticator.start()
        self._closing.callback(authenticator.stop)
        authenticator.configure_curve_callback(credentials_provider=_OneKey(own.peer))
        self._socket.set(**tcp_options(address, "server"))
        return self._socket.bind(address.replace("//localhost:", "//127.0.0.1:"))

    def _bind_ipc(self, path: Path) -> str:
        # ZeroMQ deletes whatever is at the path, be it a file or another server's socket.
        if os.path.lexists(path) and not is_abandoned_socket(path):
            raise ParameterError(f"cannot listen at {path}: it is in use")
        with creating_privately():
            address = self._socket.bind(f"ipc://{path}")
        self._closing.callback(path.unlink, missing_ok=True)
        return address


class ClientSession:
    """It begins with the `first` message. Other callers get the reply that `busy` makes."""

    def __init__(
        self, socket: ServerSocket, first: Request, busy: Callable[[bytes], bytes]
    ) -> None:
        self._socket, self._client, self._busy = socket, first.client, busy
        self._unread: bytes | None = first.message
        self.fileno = socket.fileno

    def send(self, message: Encoded) -> None:
        self._socket.reply(self._client, joined(message))

    def receive(self) -> bytes:
        while self._unread is None:
            if not self._collect(TICK):
                self.check()
        message, self._unread = self._unread, None
        return message

    def has_message(self) -> bool:
        self.refuse_others()
        return self._unread is not None

    def check(self) -> None:
        if not self.has_message() and not self.is_connected():
            raise DisconnectedError

    def disconnected(self) -> DisconnectedError:
        return DisconnectedError()

    def close(self, linger: float) -> None:
        """Only the caller can close its connection."""

    def is_connected(self) -> bool:
        return self._socket.is_connected(self._client)

    def refuse_others(self) -> None:
        while self._collect(0):
            pass

    def _collect(self, timeout: float) -> bool:
        if not (request := self._socket.receive(timeout)):
            return False
        if request.client == self._client:
            self._unread = request.message
        elif self.is_connected():
            self._socket.reply(request.client, self._busy(request.message))
        else:
            self._socket.deferred = request  # its turn comes next
            return False
        return True

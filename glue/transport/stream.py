"""The stream: messages on a Unix socket, each after its length, for peers that have no lane."""

import secrets
import socket
import struct
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ..core.errors import LimitError, ProtocolError
from ..core.values import MAX_MESSAGE_BYTES, MESSAGE_LIMIT
from ..protocol.codec import Buffer, Encoded, pieces, size_of
from ..system.ipc import local_socket, poller
from .waiting import TICK, FallbackLink, Spinner

LENGTH = struct.Struct("<I")

_SMALL = 1 << 14  # up to here, a copy is cheaper than a second write


class Stream:
    def __init__(self, connection: socket.socket, fallback: FallbackLink) -> None:
        connection.setblocking(False)
        self._socket, self._fallback = connection, fallback
        self._inbox = memoryview(bytearray(_SMALL))
        self._readable = poller(connection.fileno())
        self._writable = poller(connection.fileno(), writing=True)
        self._spinner = Spinner(partial(self._readable, 0))

    def send(self, message: Encoded) -> None:
        if type(message) is bytes and len(message) <= _SMALL:
            self._write(LENGTH.pack(len(message)) + message)
            return
        for piece in (LENGTH.pack(size_of(message)), *pieces(message)):
            self._write(piece)

    def receive(self) -> Buffer:
        """The next message, valid until the one after."""
        have = self._read(0, LENGTH.size)
        [length] = LENGTH.unpack_from(self._inbox)
        if length > MAX_MESSAGE_BYTES:
            raise LimitError(f"a message of {length:,} bytes is over {MESSAGE_LIMIT}")
        if (end := LENGTH.size + length) > len(self._inbox):
            begun, self._inbox = self._inbox[:have], memoryview(bytearray(end))
            self._inbox[:have] = begun
        if have != end and self._read(have, end) != end:
            raise ProtocolError(f"more came on the stream than the {length} bytes announced")
        return self._inbox[LENGTH.size : end]

    def close(self) -> None:
        self._socket.close()

    def _read(self, have: int, wanted: int) -> int:
        while have < wanted:
            if not self._spinner.spin():
                self._await(self._readable)
            try:
                count = self._socket.recv_into(self._inbox[have:])
            except ConnectionError:
                count = 0
            if not count:
                raise self._fallback.disconnected()
            have += count
        return have

    def _write(self, data: Buffer) -> None:
        while data:
            try:
                sent = self._socket.send(data)
                data = memoryview(data)[sent:] if sent < len(data) else b""
            except BlockingIOError:
                self._await(self._writable)
            except ConnectionError:
                raise self._fallback.disconnected() from None

    def _await(self, ready: Callable[[float], object]) -> None:
        while not ready(TICK * 1000):
            self._fallback.check()


class StreamListener:
    """A socket in a private folder, for one peer to connect to."""

    def __init__(self, folder: Path) -> None:
        self.path = str(folder / secrets.token_hex(4))
        self._socket = local_socket()
        self._socket.bind(self.path)
        self._socket.listen(1)
        self._socket.setblocking(False)

    def accept(self, fallback: FallbackLink) -> Stream:
        try:
            return Stream(self._socket.accept()[0], fallback)
        except BlockingIOError:
            raise ProtocolError("it agreed to the stream before connecting to it") from None

    def close(self) -> None:
        self._socket.close()
        Path(self.path).unlink(missing_ok=True)

"""The stream: messages on a Unix socket, each after its length, for peers that have no lane."""

import secrets
import select
import socket
import struct
from functools import partial
from pathlib import Path

from ..core.errors import LimitError, ProtocolError
from ..core.limits import MAX_MESSAGE_BYTES, MESSAGE_LIMIT
from ..protocol.codec import Buffer, Encoded, pieces, size_of
from .waiting import TICK, DisconnectedError, Idle, Spinner

LENGTH = struct.Struct("<I")

_SMALL = 1 << 14  # up to here, a copy is cheaper than a second write


class Stream:
    def __init__(self, connection: socket.socket, check: Idle) -> None:
        connection.setblocking(False)
        self._socket, self._check = connection, check
        self._inbox = memoryview(bytearray(_SMALL))
        self._readable, self._writable = select.poll(), select.poll()
        self._readable.register(connection, select.POLLIN)
        self._writable.register(connection, select.POLLOUT)
        self._spinner = Spinner(partial(self._readable.poll, 0))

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
                raise DisconnectedError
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
                raise DisconnectedError from None

    def _await(self, ready: "select.poll") -> None:
        while not ready.poll(TICK * 1000):
            self._check()


class Invitation:
    """A socket in a private folder, for one peer to connect to."""

    def __init__(self, folder: Path) -> None:
        self.path = str(folder / secrets.token_hex(4))
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.bind(self.path)
        self._socket.listen(1)
        self._socket.setblocking(False)

    def accept(self, check: Idle) -> Stream:
        try:
            return Stream(self._socket.accept()[0], check)
        except BlockingIOError:
            raise ProtocolError("it agreed to the stream before connecting to it") from None

    def close(self) -> None:
        self._socket.close()
        Path(self.path).unlink(missing_ok=True)

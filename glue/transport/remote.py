"""The caller's connection to `glue serve`."""

import time
from pathlib import Path
from typing import Any

import zmq

from ..core.errors import LostError, ParameterError
from ..protocol.codec import pack, unpack
from ..protocol.messages import Fault
from ..system.files import is_own
from . import keys
from .connection import Dialer
from .waiting import TICK, Idle

# The kernel answers these probes, so a dead host is noticed in seconds, and yet neither a long
# step, a paused process nor a large message on a slow link is mistaken for one.
_KEEPALIVE = {
    "tcp_keepalive": 1,
    "tcp_keepalive_idle": 2,
    "tcp_keepalive_intvl": 1,
    "tcp_keepalive_cnt": 4,
    "tcp_maxrt": 6000,
}
_PATIENCE = 5.0
_ID_0 = pack((0, None, None))[:2]
_REFUSED = (
    zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_HANDSHAKE_FAILED_AUTH
)


class _ServerConnection(Dialer):
    """A server sends an error with id 0, unasked, when its component has gone."""

    _early: bytes | None = None

    def check(self) -> None:
        super().check()
        if self._early is None and self.socket.await_message(0):
            self._early = self.socket.recv()
        self._raise_if_gone()

    def receive(self) -> bytes:
        while self._early is None and not self.socket.await_message(TICK):
            self.check()
        message = self._early = self._early or self.socket.recv()
        self._raise_if_gone()
        self._early = None
        return message

    def _raise_if_gone(self) -> None:
        """Such an error is left unread, so that it ends every later wait too."""
        if self._early and self._early.startswith(_ID_0):
            raise unpack(self._early, tuple[int, Fault, None])[1].as_error()


def host_of(address: str) -> str:
    host, _, port = address.removeprefix("tcp://").rpartition(":")
    if not host or not (port == "*" or (port.isdecimal() and int(port) < 65536)):
        raise ParameterError(f"{address!r} is not an address of the form tcp://HOST:PORT")
    return host.strip("[]")


def tcp_options(address: str, end: keys.End) -> dict[str, Any]:
    return _KEEPALIVE | {"ipv6": ":" in host_of(address)} | keys.curve_options(end)


def dial_server(address: str, idle: Idle) -> Dialer:
    """Connect, allowing a moment for a server that is still starting."""
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        if connection := _try(address, idle, deadline):
            return connection
        idle()
        time.sleep(TICK)
    raise LostError(f"nothing answers at {address}; is `glue serve` running there?")


def _try(address: str, idle: Idle, deadline: float) -> Dialer | None:
    events = zmq.EVENT_HANDSHAKE_SUCCEEDED | _REFUSED
    try:
        connection = _ServerConnection(address, idle, events, **_options(address))
    except FileNotFoundError:
        return None
    except zmq.ZMQError as error:
        raise ParameterError(f"cannot connect to {address}: {error.strerror}") from None
    event = None
    try:
        while event is None and time.monotonic() < deadline:
            idle()
            event, _ = next(connection.socket.events(TICK), (None, 0))
    finally:
        if event != zmq.EVENT_HANDSHAKE_SUCCEEDED:
            connection.close()
    if event is not None and event & (_REFUSED | zmq.EVENT_DISCONNECTED):
        raise LostError(
            f"{address} broke off the handshake: it is not `glue serve`, or its key and "
            f"{keys.path('caller')} come from different runs of `glue keygen`"
        )
    return connection if event == zmq.EVENT_HANDSHAKE_SUCCEEDED else None


def _options(address: str) -> dict[str, Any]:
    if address.startswith("ipc://"):
        if not is_own(Path(address.removeprefix("ipc://"))):
            raise ParameterError(f"{address} belongs to another user; use TCP, which has keys")
        return {}
    return tcp_options(address, "caller")

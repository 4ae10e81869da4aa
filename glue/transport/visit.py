"""One caller's connection to `glue serve`, as a road for its link."""

from collections.abc import Callable

from ..protocol.codec import Encoded, joined
from .counter import Arrival, Counter
from .waiting import TICK, DisconnectedError


class Visit:
    """It begins with the `first` message. Other callers get the reply that `busy` makes."""

    def __init__(self, counter: Counter, first: Arrival, busy: Callable[[bytes], bytes]) -> None:
        self._counter, self._visitor, self._busy = counter, first.visitor, busy
        self._unread: bytes | None = first.message
        self.fileno = counter.fileno

    def send(self, message: Encoded) -> None:
        self._counter.reply(self._visitor, joined(message))

    def receive(self) -> bytes:
        while self._unread is None:
            if not self._collect(TICK):
                self.check()
        message, self._unread = self._unread, None
        return message

    def has_message(self) -> bool:
        self.turn_others_away()
        return self._unread is not None

    def check(self) -> None:
        if not self.has_message() and not self.goes_on():
            raise DisconnectedError

    def close(self, linger: float) -> None:
        """Only the caller can close its connection."""

    def goes_on(self) -> bool:
        return self._counter.is_present(self._visitor)

    def turn_others_away(self) -> None:
        while self._collect(0):
            pass

    def _collect(self, timeout: float) -> bool:
        if not (arrival := self._counter.receive(timeout)):
            return False
        if arrival.visitor == self._visitor:
            self._unread = arrival.message
        elif self.goes_on():
            self._counter.reply(arrival.visitor, self._busy(arrival.message))
        else:
            self._counter.put_back = arrival  # its turn comes next
            return False
        return True

"""Waiting for a peer: awake for as long as that pays, and then asleep for a tick at a time."""

from collections.abc import Callable
from os import sched_yield
from time import perf_counter

from ..core.errors import LostError

Idle = Callable[[], None]
"""Called every TICK of a wait. It ends the wait by raising."""

TICK = 0.05

_WINDOW = 1e-3  # beyond this, a wake-up is small beside the wait
_CROWDED = 100e-6  # a yield that takes this long shows that others want the core
_SHARED = 2e-6  # and one that takes this long, that the peer may be on the same core
_SAVED_BY_A_CATCH = 10e-6
_REPAID_BY_A_SLEEP = 1e-6
_MOST_CREDIT = 5e-3
_MOST_DEBT = 10e-3


class DisconnectedError(LostError):
    MESSAGE = "its connection closed"

    def __init__(self) -> None:
        super().__init__(self.MESSAGE)


class Spinner:
    """Waking a sleeping process costs several steps, so a waiter first watches for its message.

    But on busy cores watching only delays the peer. An account decides: each message caught earns
    the wake-up that it saved, each miss costs the time it burned, and a waiter in debt sleeps.
    """

    def __init__(self, ready: Callable[[], object], eager_looks: int = 0) -> None:
        """`eager_looks` come before the core is first offered to another process."""
        self._ready = ready
        self._eager = self._looks = range(eager_looks)
        self._credit = _MOST_CREDIT

    def spin(self) -> bool:
        """Watch for a moment, if it has been paying, and say whether the message came."""
        if self._credit < 0:
            self._credit += _REPAID_BY_A_SLEEP
            return False
        ready = self._ready
        for _ in self._looks:
            if ready():
                self._credit += _SAVED_BY_A_CATCH
                return True
        start = now = perf_counter()
        while True:
            sched_yield()
            before, now = now, perf_counter()
            if now - before > _CROWDED or now - start > _WINDOW:
                self._charge(now - start)
                return False
            if ready():
                self._looks = range(0) if now - before > _SHARED else self._eager
                self._credit += _SAVED_BY_A_CATCH
                return True

    def _charge(self, burned: float) -> None:
        # A single hiccup, however long, says little about the cores.
        floor = 0 if self._credit > _MOST_CREDIT / 2 else -_MOST_DEBT
        self._credit = max(min(self._credit, _MOST_CREDIT) - burned, floor)

"""Waiting for a peer: a brief spin, and then sleep for a tick at a time."""

from collections.abc import Callable
from time import perf_counter
from typing import Protocol

from ..core.errors import GlueError, LostError
from ..protocol.caller import Link
from ..system.processes import yield_core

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
    def __init__(self) -> None:
        super().__init__("its connection closed")


class FallbackLink(Link, Protocol):
    """The ZeroMQ connection that stays open beside a lane or a stream."""

    def close(self, linger: float) -> None: ...

    def check(self) -> None:
        """Raise if a wait should end."""

    def disconnected(self) -> GlueError:
        """The error to raise once the peer has gone."""


class Spinner:
    """Spins briefly before a wait sleeps, because waking a process costs several steps.

    On busy cores spinning only delays the peer, so it keeps a balance. A spin that gets its message
    adds the time saved, one that does not subtracts the time spent, and below zero it only sleeps.
    """

    def __init__(self, ready: Callable[[], object], eager_looks: int = 0) -> None:
        """`eager_looks` come before the core is first offered to another process."""
        self._ready = ready
        self._eager = self._looks = range(eager_looks)
        self._credit = _MOST_CREDIT

    def spin(self) -> bool:
        """Spin for a moment, if the balance allows, and say whether the message came."""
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
            yield_core()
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

"""How every rate is measured: peers take turns, and each reports the median of its turns."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from statistics import median
from typing import NamedTuple

Burst = Callable[[], int]
"""Does a little work, and returns how many steps that was."""

Contender = AbstractContextManager[Burst]

TURNS = 5
TURN_SECONDS = 0.3


class Peer(NamedTuple):
    name: str
    contender: Contender


class Row(NamedTuple):
    """`peer` is None for a measurement that is held to a limit and not to a ratio."""

    case: str
    ours: float
    unit: str
    peer: str | None = None
    theirs: float = 0
    target: float | None = None

    def cells(self) -> list[str]:
        ours = f"{_figure(self.ours)} {self.unit}"
        if self.peer is None:
            met = self.target is None or self.ours <= self.target
            target = "" if self.target is None else f"{self.target:g} {self.unit}"
            return [self.case, ours, "", "", target + ("" if met else " (missed)")]
        ratio = self.ours / self.theirs
        target = "" if self.target is None else f"{self.target:g}x"
        missed = " (missed)" if ratio < (self.target or 0) else ""
        peer = f"{self.peer}, {_figure(self.theirs)}"
        return [self.case, ours, peer, f"{ratio:.1f}x", target + missed]


def _figure(value: float) -> str:
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


def rate(burst: Burst, seconds: float = TURN_SECONDS) -> float:
    steps, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        steps += burst()
    return steps / elapsed


def race(
    case: str,
    ours: Contender,
    peer: Peer,
    target: float | None,
    warm_up: float = TURN_SECONDS / 2,
    turn: float = TURN_SECONDS,
) -> Row:
    with ours as our_burst, peer.contender as their_burst:
        for burst in (our_burst, their_burst):
            rate(burst, warm_up)
        turns = [(rate(our_burst, turn), rate(their_burst, turn)) for _ in range(TURNS)]
    our_rate, their_rate = map(median, zip(*turns, strict=True))
    return Row(case, our_rate, "steps/s", peer.name, their_rate, target)


@contextmanager
def on_one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@contextmanager
def with_every_core_busy() -> Iterator[None]:
    with ExitStack() as stack:
        for _ in os.sched_getaffinity(0):
            hog = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(hog.kill)
        yield

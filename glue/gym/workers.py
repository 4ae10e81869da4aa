"""The holders of a vector environment's copies. Each is asked first, and heard later."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

from ..core.copies import Copies, Starts, Steps
from ..core.errors import GlueError
from ..core.spec import TaskSpec
from ..processes.guest import Guest
from ..protocol.caller import reply_decoder
from .hosting import Hosting

_STARTS, _STEPS = map(reply_decoder, (Starts, Steps))


class Worker(Protocol):
    count: int
    guest: Guest | None
    answer: Callable[[], Any]

    def init(self, seed: int) -> TaskSpec: ...
    def start(self, seeds: list[int | None], options: Any, mask: list[bool] | None) -> None: ...
    def step(self, actions: list[Any], restart: bool) -> None: ...
    def close(self) -> None: ...


class _Batched:
    """A process that holds many copies, and steps them all for one message."""

    def __init__(self, guest: Guest, count: int) -> None:
        self.guest: Guest | None = guest
        self.count, self._caller = count, guest.connection.caller
        self._hear_steps = partial(self._caller.hear, _STEPS)
        self.answer: Callable[[], Any] = self._hear_steps

    def init(self, seed: int) -> TaskSpec:
        spec = TaskSpec.from_data(
            self._caller.fetch("batch_init", {"seed": seed, "count": self.count}, "spec")
        )
        self._caller.link.reserve(2 * self.count * spec.step_bytes())  # with last observations
        return spec

    def start(self, seeds: list[int | None], options: Any, mask: list[bool] | None) -> None:
        self._caller.ask("batch_start", {"seeds": seeds, "options": options, "mask": mask})
        self.answer = partial(self._caller.hear, _STARTS)

    def step(self, actions: list[Any], restart: bool) -> None:
        self._caller.ask("batch_step", {"actions": actions, "restart": restart})
        self.answer = self._hear_steps

    def close(self) -> None:
        """Its process cleans up its own copies when it leaves."""


class _Held:
    """Copies that this process steps itself: objects, or proxies that wait in a thread each."""

    def __init__(self, copies: Copies, guest: Guest | None, threaded: bool) -> None:
        self.guest, self.count, self._copies = guest, len(copies.slots), copies
        self._thread = ThreadPoolExecutor(1) if threaded else None
        self.answer: Callable[[], Any] = Future().result

    def init(self, seed: int) -> TaskSpec:
        return self._copies.init(seed)

    def start(self, seeds: list[int | None], options: Any, mask: list[bool] | None) -> None:
        self._begin(partial(self._copies.start, seeds, options, mask))

    def step(self, actions: list[Any], restart: bool) -> None:
        self._begin(partial(self._copies.step, actions, restart))

    def close(self) -> None:
        if self._thread:
            self._thread.shutdown()
        with suppress(GlueError):  # a process that has died has nothing to clean up
            self._copies.cleanup()

    def _begin(self, work: Callable[[], Any]) -> None:
        self.answer = self._thread.submit(work).result if self._thread else work


def hire(hosting: Hosting, copies: int, workers: int | None) -> list[Worker]:
    if first := hosting.here():
        slots = [first, *filter(None, (hosting.here() for _ in range(copies - 1)))]
        return [_Held(Copies(slots), None, threaded=False)]
    [guest] = hosting.summon(1)
    if "batch" not in guest.capabilities:
        guests = [guest, *hosting.summon(copies - 1)]
        alone = (Copies([each.open_environment(hosting.params, {})]) for each in guests)
        return [_Held(one, each, copies > 1) for one, each in zip(alone, guests, strict=True)]
    cores = 1 if guest.source.form == "served" else len(os.sched_getaffinity(0))
    size = min(copies, workers or cores)
    guests = [guest, *hosting.summon(size - 1)]
    for each in guests:
        each.configure(hosting.params, {})
    return [_Batched(each, len(range(number, copies, size))) for number, each in enumerate(guests)]

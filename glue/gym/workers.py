"""The holders of a vector environment's copies. Each is asked first, and heard later."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

from ..core.copies import Copies, Starts, Steps
from ..core.errors import GlueError
from ..core.slots import EnvironmentSlot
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
    def start(
        self, seeds: list[int | None], options: Any, mask: list[bool] | None, keep_task: bool
    ) -> None: ...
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
        arguments = {"seed": seed, "count": self.count}
        return TaskSpec.from_data(self._caller.fetch("batch_init", arguments, "spec"))

    def start(
        self, seeds: list[int | None], options: Any, mask: list[bool] | None, keep_task: bool
    ) -> None:
        arguments = {"seeds": seeds, "options": options, "mask": mask, "keep_task": keep_task}
        self._caller.ask("batch_start", arguments)
        self.answer = partial(self._caller.hear, _STARTS)

    def step(self, actions: list[Any], restart: bool) -> None:
        self._caller.ask("batch_step", {"actions": actions, "restart": restart})
        self.answer = self._hear_steps

    def close(self) -> None:
        """Its process cleans up its own copies when it leaves."""


class _Held:
    """Copies that this process steps itself."""

    def __init__(self, slots: list[EnvironmentSlot], guest: Guest | None = None) -> None:
        self.guest, self.count, self._copies = guest, len(slots), Copies(slots)
        self.answer: Callable[[], Any] = Future().result

    def init(self, seed: int) -> TaskSpec:
        return self._copies.init(seed)

    def start(
        self, seeds: list[int | None], options: Any, mask: list[bool] | None, keep_task: bool
    ) -> None:
        self.answer = partial(self._copies.start, seeds, options, mask, keep_task)

    def step(self, actions: list[Any], restart: bool) -> None:
        self.answer = partial(self._copies.step, actions, restart)

    def close(self) -> None:
        with suppress(GlueError):  # a process that has died has nothing to clean up
            self._copies.cleanup()


class _Lone(_Held):
    """One copy, in a process that has no batches. Such processes too work side by side."""

    def __init__(self, guest: Guest) -> None:
        self._caller, self._slot = guest.connection.caller, guest.environment()
        self._thread = ThreadPoolExecutor(1)  # for a start, which may take several calls
        super().__init__([self._slot], guest)

    def start(
        self, seeds: list[int | None], options: Any, mask: list[bool] | None, keep_task: bool
    ) -> None:
        self.answer = self._thread.submit(
            self._copies.start, seeds, options, mask, keep_task
        ).result

    def step(self, actions: list[Any], restart: bool) -> None:
        if self._slot.state == "playing":
            self._caller.ask_ahead("env_step", {"action": actions[0]})
        else:
            self._caller.ask_ahead("env_start", {})
        super().step(actions, restart)

    def close(self) -> None:
        self._thread.shutdown()
        super().close()


def hire(hosting: Hosting, copies: int, workers: int | None) -> list[Worker]:
    if (first := hosting.here()) and (copies == 1 or "batch" in first.capabilities):
        return [_Held([first, *filter(None, (hosting.here() for _ in range(copies - 1)))])]
    [guest] = hosting.summon(1)
    offers = guest.hello.capabilities
    # A program's batch would drop the seeds that it cannot take, and its copies would be the same.
    batched = "batch" in offers and ("seed" in offers or guest.connection.is_python)
    cores = 1 if guest.source.form == "served" else len(os.sched_getaffinity(0))
    size = min(copies, workers or cores) if batched else copies
    guests = [guest, *hosting.summon(size - 1)]
    for each in guests:
        each.configure(hosting.params, {})
    if not batched:
        return [_Lone(each) for each in guests]
    return [_Batched(each, len(range(number, copies, size))) for number, each in enumerate(guests)]

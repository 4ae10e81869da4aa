"""The processes, or the objects in this process, that hold an environment's copies."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any, Protocol, cast

import numpy as np
from greenlet import getcurrent, greenlet

from ..components.handle import LinkedHandle
from ..core.batch import EnvironmentBatch, Starts, Steps
from ..core.checked import CheckedEnvironment
from ..core.errors import GlueError, UnsupportedError
from ..core.spec import TaskSpec
from ..core.values import plain
from ..protocol.caller import Link, reply_decoder
from ..protocol.codec import Buffer
from ..system.processes import core_count

_STARTS, _STEPS = map(reply_decoder, (Starts, Steps))

Handle = LinkedHandle[CheckedEnvironment]


class Opener(Protocol):
    """Opens instances of one environment, and sees to closing them."""

    def open_here(self) -> CheckedEnvironment | None:
        """A copy in this process, if that was asked for and can be done."""

    def open_processes(self, count: int) -> list[Handle]: ...


class Worker:
    """Copies that this process steps itself. `start` and `step` only begin what `result` ends."""

    result: Callable[[], Any]

    def __init__(self, copies: list[CheckedEnvironment]) -> None:
        self.count, self._batch = len(copies), EnvironmentBatch(copies)
        self.capabilities = copies[0].capabilities

    def init(self, seed: int) -> TaskSpec:
        self._batch.cleanup()
        return self._batch.init(seed)

    def start(self, **arguments: Any) -> None:
        self.result = partial(self._batch.start, **arguments)

    def step(self, actions: list[Any], restart: bool, metrics: bool, abandon: list[int]) -> None:
        self.result = partial(self._batch.step, actions, restart, metrics, abandon)

    def call(self, call: str, arguments: list[list[Any] | None]) -> list[Any]:
        return self._batch.call(call, arguments)


class _Batched(Worker):
    """A process that holds many copies, and steps them all for one message."""

    def __init__(self, handle: Handle, count: int) -> None:
        self.count, self._caller, self.capabilities = count, handle.caller, handle.capabilities
        self._is_python = "python" in self.capabilities
        self.result = self._receive_steps = partial(self._caller.receive, _STEPS)

    def init(self, seed: int) -> TaskSpec:
        arguments = {"seed": seed, "count": self.count}
        return TaskSpec.from_data(self._caller.fetch("batch_init", arguments, "spec"))

    def start(self, **arguments: Any) -> None:
        self._caller.send("batch_start", arguments)
        self.result = partial(self._caller.receive, _STARTS)

    def step(self, actions: list[Any], restart: bool, metrics: bool, abandon: list[int]) -> None:
        arguments = {"actions": actions, "restart": restart}
        self.result = self._receive_steps
        if self._is_python and (metrics or abandon):
            arguments |= {"metrics": metrics, "abandon": abandon}
        elif abandon:
            self.result = partial(self._start_in_place, abandon)
        self._caller.send("batch_step", arguments)

    def call(self, call: str, arguments: list[list[Any] | None]) -> list[Any]:
        if not self._is_python:
            raise UnsupportedError(f"a program's batch has no {call}", role="environment")
        given = {"call": call, "arguments": arguments}
        return list(plain(self._caller.fetch("batch_call", given, "results")))

    def _start_in_place(self, abandoned: list[int]) -> Steps:
        """A program's batch cannot leave a copy out of a step, so that step is thrown away."""
        steps: Steps = self._receive_steps()
        steps.observations = list(plain(steps.observations))
        steps.infos = plain(steps.infos) or [None] * self.count
        mask = [number in abandoned for number in range(self.count)]
        starts: Starts = self._caller.call("batch_start", {"mask": mask}, _STARTS)
        for number in abandoned:
            steps.observations[number] = starts.observations[number]
            steps.infos[number] = starts.infos[number] if starts.infos else None
            steps.terminals[number] = steps.truncations[number] = False
            np.frombuffer(steps.rewards)[number] = 0
        return steps


class _Runner(greenlet):
    """Does the work on one copy, and gives way to the others whenever it would wait for a reply.

    It is kept from step to step, since a new greenlet costs as much as a light step.
    """

    is_busy, outcome = False, None

    @staticmethod
    def run(work: Callable[[], Any]) -> None:
        while True:
            work = _do(work).switch()


def _do(work: Callable[[], Any]) -> greenlet:
    """Returns the greenlet to go back to. An idle runner must not refer to itself, or it leaks."""
    runner: Any = getcurrent()
    runner.is_busy = True
    try:
        runner.outcome = work()
    except GlueError as error:  # for its own worker to raise
        runner.outcome = error
    finally:
        runner.is_busy = False
    return cast(greenlet, runner.parent)


class _YieldingLink:
    def __init__(self, link: Link) -> None:
        self.send, self._receive = link.send, link.receive

    def receive(self) -> Buffer:
        if type(runner := getcurrent()) is _Runner and runner.parent is not None:
            runner.parent.switch()
        return self._receive()


class _Single(Worker):
    """One copy in a process of its own. `busy` has the runners of all such that are at work.

    They work side by side, though a start or a wrapper's step may take several messages.
    """

    def __init__(self, handle: Handle, busy: list[_Runner]) -> None:
        super().__init__([handle.checked])
        handle.caller.link, self._busy = _YieldingLink(handle.caller.link), busy
        self._runner = _Runner()

    def start(self, **arguments: Any) -> None:
        self._begin(partial(self._batch.start, **arguments))

    def step(self, actions: list[Any], restart: bool, metrics: bool, abandon: list[int]) -> None:
        self._begin(partial(self._batch.step, actions, restart, metrics, abandon))

    def result(self) -> Any:
        busy = self._busy
        while busy:
            for runner in busy:
                if runner.is_busy:
                    runner.switch()
            busy[:] = [runner for runner in busy if runner.is_busy]
        if isinstance(outcome := self._runner.outcome, GlueError):
            raise outcome
        return outcome

    def _begin(self, work: Callable[[], Any]) -> None:
        runner = self._runner
        # After an interrupt, or for a caller on another thread.
        if runner.dead or runner.is_busy or runner.parent is not getcurrent():
            self._busy[:] = [other for other in self._busy if other is not runner]
            runner = self._runner = _Runner()
        self._busy.append(runner)
        runner.switch(work)


def start_workers(
    opener: Opener, copies: int, workers: int | None, needs: Collection[str] = ()
) -> list[Worker]:
    """`needs` are the capabilities that will be used if it has them, besides starts and steps."""
    if (first := opener.open_here()) and (copies == 1 or "batch" in first.capabilities):
        return [Worker([first, *filter(None, (opener.open_here() for _ in range(copies - 1)))])]
    [handle] = opener.open_processes(1)
    offers = {*handle.capabilities}
    # A program's batch only starts and steps, and would drop the seeds that it cannot take.
    is_enough = "python" in offers or ("seed" in offers and not offers.intersection(needs))
    batched = "batch" in offers and is_enough
    cores = 1 if handle.ref.form == "served" else core_count()
    size = min(copies, workers or cores) if batched else copies
    handles = [handle, *opener.open_processes(size - 1)]
    if not batched:
        busy: list[_Runner] = []
        return [_Single(each, busy) for each in handles] if size > 1 else [Worker([handle.checked])]
    return [_Batched(each, len(range(number, copies, size))) for number, each in enumerate(handles)]

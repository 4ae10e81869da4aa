"""The processes, or the objects in this process, that hold a Gymnasium environment's copies."""

import atexit
import os
import secrets
import sys
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from ..components.handle import TIME_TO_EXIT, ComponentHandle, LinkedHandle, Options, open_component
from ..components.loading import stop_if_importing
from ..components.refs import Transport, check_transport, plain_params, resolve_object
from ..components.spawner import Supervisor
from ..core.batch import EnvironmentBatch, Starts, Steps
from ..core.checked import CheckedEnvironment
from ..core.errors import ParameterError, reported_to
from ..core.randomness import CopyGroup, SharedProcess
from ..core.spec import TaskSpec
from ..protocol.caller import reply_decoder
from ..system.processes import core_count

_STARTS, _STEPS = map(reply_decoder, (Starts, Steps))


def fresh_seed() -> int:
    """Gymnasium's rule is that what has not been seeded is random."""
    return secrets.randbits(31)


class HandleGroup:
    """Opens instances of one environment, and closes them together.

    It takes the keywords that `make` and `make_vec` share. Any others are the task's parameters,
    which is why glue's own have longer names than `timeout` and `trace`.
    """

    def __init__(
        self,
        component: str | type,
        seed: int,
        /,
        *,
        transport: Transport = "auto",
        call_timeout: float | None = None,
        trace_calls: bool = False,
        component_log: str | os.PathLike[str] | None = None,
        **params: Any,
    ) -> None:
        stop_if_importing()
        check_transport(transport, call_timeout)
        self._component, self._params, self._timeout = component, plain_params(params), call_timeout
        self.ref = resolve_object(component, "environment", transport == "inprocess")
        self._is_in_process = transport == "inprocess" and self.ref.is_python
        log = Path(component_log).absolute() if component_log else None
        self._options = Options(seed=seed, shortcuts=transport != "zmq", trace=trace_calls, log=log)
        self._options.check_log(self.ref, self._is_in_process)
        self._handles: list[ComponentHandle[CheckedEnvironment]] = []
        self._copies, self._supervisor = CopyGroup(), Supervisor(share_path=True)
        self._owner = os.getpid()
        self.threads = ThreadPoolExecutor(sys.maxsize)  # for calls to several at once

    def open_here(self) -> CheckedEnvironment | None:
        """A copy in this process, if that was asked for and can be done."""
        if not self._is_in_process:
            return None
        arguments = (self.ref, self._params, self._supervisor, None, self._options)
        self._handles.append(open_component(*arguments, SharedProcess(self._copies)))
        return self._handles[-1].checked

    def open_processes(self, count: int) -> list[LinkedHandle[CheckedEnvironment]]:
        ref = resolve_object(self._component, "environment", in_process=False)
        if ref.form == "served" and count and len(self._handles) + count > 1:
            raise ParameterError("a server is one process, and this environment has no batches")
        atexit.register(self.close)
        arguments = (ref, self._params, self._supervisor, self._timeout, self._options)
        self._handles += (opened := [open_component(*arguments) for _ in range(count)])
        return opened

    def in_key_order(self, spec: TaskSpec) -> TaskSpec:
        """With each Dict's keys sorted, except that a task from Gymnasium keeps its own order."""
        return spec if self.ref.form == "gym" else spec.with_sorted_keys()

    def close(self) -> None:
        if os.getpid() != self._owner:
            return
        atexit.unregister(self.close)
        self.threads.shutdown()
        while self._handles:
            with reported_to(lambda error: print(f"glue: {error}", file=sys.stderr)):
                self._handles.pop().close(wait=False)
        self._supervisor.close(*TIME_TO_EXIT)


class Worker:
    """Copies that this process steps itself. `start` and `step` only begin what `result` ends."""

    def __init__(self, copies: list[CheckedEnvironment]) -> None:
        self.count, self._batch = len(copies), EnvironmentBatch(copies)
        self.result: Callable[[], Any] = Future().result

    def init(self, seed: int) -> TaskSpec:
        return self._batch.init(seed)

    def start(self, **arguments: Any) -> None:
        self.result = partial(self._batch.start, **arguments)

    def step(self, actions: list[Any], restart: bool) -> None:
        self.result = partial(self._batch.step, actions, restart)


class _Batched(Worker):
    """A process that holds many copies, and steps them all for one message."""

    def __init__(self, handle: LinkedHandle[CheckedEnvironment], count: int) -> None:
        handle.configure()
        self.count, self._caller = count, handle.caller
        self.result = self._receive_steps = partial(self._caller.receive, _STEPS)

    def init(self, seed: int) -> TaskSpec:
        arguments = {"seed": seed, "count": self.count}
        return TaskSpec.from_data(self._caller.fetch("batch_init", arguments, "spec"))

    def start(self, **arguments: Any) -> None:
        self._caller.send("batch_start", arguments)
        self.result = partial(self._caller.receive, _STARTS)

    def step(self, actions: list[Any], restart: bool) -> None:
        self._caller.send("batch_step", {"actions": actions, "restart": restart})
        self.result = self._receive_steps


class _Single(Worker):
    """One copy, in a process that has no batches. Such processes too work side by side."""

    def __init__(self, handle: LinkedHandle[CheckedEnvironment], threads: Executor) -> None:
        self._caller, self._env, self._threads = handle.caller, handle.checked, threads
        super().__init__([self._env])

    def start(self, **arguments: Any) -> None:
        # On a thread, since a start may take several calls.
        self.result = self._threads.submit(self._batch.start, **arguments).result

    def step(self, actions: list[Any], restart: bool) -> None:
        if self._env.state == "playing":
            self._caller.send_ahead("env_step", {"action": actions[0]})
        else:
            self._caller.send_ahead("env_start", {})
        super().step(actions, restart)


def start_workers(group: HandleGroup, copies: int, workers: int | None) -> list[Worker]:
    if (first := group.open_here()) and (copies == 1 or "batch" in first.capabilities):
        return [Worker([first, *filter(None, (group.open_here() for _ in range(copies - 1)))])]
    [handle] = group.open_processes(1)
    offers = {*handle.hello.capabilities}
    # A program's batch would drop the seeds that it cannot take, and its copies would be the same.
    batched = "batch" in offers and bool(offers & {"seed", "python"})
    cores = 1 if handle.ref.form == "served" else core_count()
    size = min(copies, workers or cores) if batched else copies
    handles = [handle, *group.open_processes(size - 1)]
    if not batched:
        return [_Single(each, group.threads) for each in handles]
    return [_Batched(each, len(range(number, copies, size))) for number, each in enumerate(handles)]

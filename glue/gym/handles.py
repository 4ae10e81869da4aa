"""Opening and closing the instances behind one Gymnasium environment."""

import atexit
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..adapters.gym_task import RENDER_MODES
from ..components.handle import TIME_TO_EXIT, ComponentHandle, Options, open_component
from ..components.importing import stop_if_importing
from ..components.objects import resolve_object, transport_for
from ..components.refs import Transport, check_transport, plain_params
from ..components.spawner import Supervisor
from ..core.checked import CheckedEnvironment
from ..core.errors import ParameterError, reported_to
from ..core.randomness import CopyGroup, SharedProcess
from ..core.spec import TaskSpec
from ..vector.workers import Handle

MODES = {theirs: ours for ours, theirs in RENDER_MODES.items()}


class HandleGroup:
    """Opens instances of one environment, and closes them together.

    It takes the keywords that `make` and `make_vec` share. Any others are the task's parameters,
    which is why glue's own have longer names than `timeout` and `trace`. Those in `offered` go to
    the task only if it names them, and are then in `taken`.
    """

    def __init__(
        self,
        component: Any,
        seed: int,
        offered: Mapping[str, Any],
        /,
        *,
        transport: Transport = "auto",
        call_timeout: float | None = None,
        trace_calls: bool = False,
        component_log: str | os.PathLike[str] | None = None,
        **params: Any,
    ) -> None:
        stop_if_importing()
        if (mode := offered["render_mode"]) not in (None, *MODES):
            raise ParameterError(f"render_mode must be ansi or rgb_array, not {mode!r}")
        transport = transport_for([component], transport, call_timeout)
        check_transport(transport, call_timeout)
        self._component, self._params, self._timeout = component, plain_params(params), call_timeout
        self._offered = {name: value for name, value in offered.items() if value is not None}
        self.taken: dict[str, Any] = {}
        self.ref = resolve_object(component, "environment", transport == "inprocess")
        self._is_in_process = transport == "inprocess" and self.ref.is_python
        log = Path(component_log).absolute() if component_log else None
        self._options = Options(
            seed=seed, shortcuts=transport != "zmq", trace=trace_calls, log=log, attributes=True
        )
        self._options.check_log(self.ref, self._is_in_process)
        self._handles: list[ComponentHandle[CheckedEnvironment]] = []
        self._copies, self._supervisor = CopyGroup(), Supervisor(for_script=True)
        self._owner = os.getpid()

    def open_here(self) -> CheckedEnvironment | None:
        if not self._is_in_process:
            return None
        arguments = (self.ref, self._params, self._supervisor, None, self._options)
        self._handles.append(handle := open_component(*arguments, SharedProcess(self._copies)))
        self._offer(handle)
        return self._handles[-1].checked

    def open_processes(self, count: int) -> list[Handle]:
        ref = resolve_object(self._component, "environment", in_process=False)
        if ref.form == "served" and count and len(self._handles) + count > 1:
            raise ParameterError("a server is one process, and this environment has no batches")
        atexit.register(self.close)
        arguments = (ref, self._params, self._supervisor, self._timeout, self._options)
        self._handles += (opened := [open_component(*arguments) for _ in range(count)])
        for handle in opened:
            self._offer(handle)
        return opened

    def in_key_order(self, spec: TaskSpec) -> TaskSpec:
        """With each Dict's keys sorted, except that a task from Gymnasium keeps its own order."""
        return spec if self._is_from_gymnasium(self._handles[0]) else spec.with_sorted_keys()

    def close(self) -> None:
        if os.getpid() != self._owner:
            return
        atexit.unregister(self.close)
        while self._handles:
            with reported_to(lambda error: print(f"glue: {error}", file=sys.stderr)):
                self._handles.pop().close(wait=False)
        self._supervisor.close(*TIME_TO_EXIT)

    def _offer(self, handle: ComponentHandle[CheckedEnvironment]) -> None:
        named = {parameter.name for parameter in handle.hello.parameters}
        takes_all = self.ref.form == "gym"
        self.taken = {k: v for k, v in self._offered.items() if takes_all or k in named}
        handle.defaults = self.taken

    def _is_from_gymnasium(self, handle: ComponentHandle[CheckedEnvironment]) -> bool:
        return self.ref.is_python and "wrappers" in handle.capabilities

"""The calls that the host makes to its launcher, on a link like any other."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, cast

from ..components.child import Child
from ..components.records import ComponentRecord
from ..components.refs import SCRIPT, ComponentRef, resolve
from ..components.spawner import Process, Supervisor
from ..core.errors import Role, StoppedError
from ..protocol.caller import Caller, Link
from ..protocol.component_handlers import Map
from ..protocol.messages import Fault
from .folder import RunFolder
from .outcome import OutcomeMachine


class Control:
    """The launcher's handlers. `event` gives one of them at a time the outcome machine."""

    def __init__(
        self,
        folder: RunFolder,
        supervisor: Supervisor,
        event: Callable[[], AbstractContextManager[OutcomeMachine]],
    ) -> None:
        self._folder, self._supervisor, self._event = folder, supervisor, event
        self.depend, self.upgrades = folder.depend, folder.upgrades
        self.set_phases = folder.set_phases
        self.script_environment: dict[str, str] = {}  # for a script that is itself the experiment
        self.host_has_left = False
        self._children: dict[int, Child] = {}

    def plan(self) -> Any:
        return self._folder.plan

    def spawn(self, name: str, role: Any, environment: dict[str, str], log: str | None) -> Map:
        """Start a component. The result has its `pid`, unless somebody else is to start it."""
        with self._event() as machine:
            if name == SCRIPT:
                self.script_environment = environment
                return {}
            if (ref := resolve(name, role)).form != "attached":
                machine.started(False, role)
        path, on_exit = Path(log) if log else None, partial(self.on_exit, False, role)
        if not (child := self._supervisor.spawn(ref, environment, path, on_exit)):
            return {}
        self._children[child.group.pid] = child
        return {"pid": child.group.pid}

    def stop(self, pid: int, patience: float, grace: float) -> None:
        self._children.pop(pid).stop(patience, grace)

    def wait(self, pid: int, seconds: float) -> Map:
        return {"exited": pid not in self._children or self._children[pid].exited.wait(seconds)}

    def introduce(self, role: Role, component: ComponentRecord) -> None:
        self._folder.introduce(role, component)
        with self._event() as machine:
            machine.introduced(role)

    def call_failed(self, error: Fault, call: str | None) -> Map:
        """The result has the `error` for the experiment, and says whether it `ends` the session."""
        with self._event() as machine:
            ends = machine.call_failed(own := error.as_error(), call)
            return {"error": Fault.of((ends and machine.failure) or own), "ends": ends}

    def conclude(self, error: Fault | None) -> Map:
        """Say that the experiment has finished, or that the run has failed."""
        with self._event() as machine:
            if error:
                machine.failed(error.as_error())
            else:
                machine.finished()
            return {"is_done": machine.outcome == "done"}

    def bye(self) -> None:
        self.host_has_left = True

    def on_exit(self, is_host: bool, role: Role | None, child: Child) -> None:
        with self._event() as machine:
            fault = None if child.is_stopping else child.exit_error()
            machine.exited(is_host, role, fault, clean=child.status == 0)


CALLS = (
    *("plan", "spawn", "stop", "wait", "introduce", "depend", "upgrades", "set_phases"),
    *("call_failed", "conclude", "bye"),
)


def control_over(link: Link) -> Control:
    """A proxy for the launcher's `Control`, whose calls take their arguments by keyword."""
    caller = Caller(link)
    calls = {name: lambda name=name, /, **given: caller.call(name, given) for name in CALLS}
    return cast(Control, SimpleNamespace(**calls))


class LauncherSpawner(NamedTuple):
    """The host's spawner. Components are the launcher's children, and so outlive a crashed host."""

    control: Control
    folder: Path

    def spawn(
        self, ref: ComponentRef, environment: Mapping[str, str], log: Path | None
    ) -> Process | None:
        path, given = str(log) if log else None, dict(environment)
        result = self.control.spawn(name=ref.name, role=ref.role, environment=given, log=path)
        return _LaunchersChild(self.control, result["pid"]) if result else None


class _LaunchersChild(NamedTuple):
    """The launcher sees an exit first, decides what it means, and stops the run if need be."""

    control: Control
    pid: int

    def stop(self, patience: float, grace: float) -> None:
        self.control.stop(pid=self.pid, patience=patience, grace=grace)

    def wait(self, seconds: float) -> StoppedError | None:
        has_exited = seconds and self.control.wait(pid=self.pid, seconds=seconds)["exited"]
        return StoppedError("a process of the run has exited") if has_exited else None

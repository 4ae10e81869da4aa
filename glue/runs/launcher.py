"""The launcher: it starts a run's processes, and carries out what the outcome machine decides."""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

from ..components.child import Child
from ..components.refs import ComponentRef
from ..components.spawner import Supervisor
from ..core.errors import GlueError, StoppedError, reported_to
from ..core.status import RunStatus
from ..protocol.dispatcher import DirectLink, Dispatcher
from ..results.files import writing
from ..system.processes import Command, Starter, python_command
from ..transport.connection import Listener
from ..transport.waiting import TICK
from .control import CALLS, Control, control_over
from .folder import RunFolder
from .host import HOST, Host
from .outcome import OutcomeMachine
from .plan import Plan

_LONGEST_TICK = 0.25  # time for which the launcher was suspended does not count against the host


class Launcher:
    """Making one starts the run.

    Args:
        objects: the components and wrappers that a script gave as objects, by name.
        starter: gives the way to start each Python process. The host is then always a child.
    """

    def __init__(
        self,
        plan: Plan,
        objects: Mapping[str, Any] | None = None,
        starter: Callable[[str], Starter] | None = None,
    ) -> None:
        self.folder = RunFolder(plan)
        self._supervisor = Supervisor(starter, for_script=plan.experiment is None)
        with writing(private := self._supervisor.folder):
            self.status = RunStatus.shared(private)
        self.machine = OutcomeMachine(self.status, plan.hosted_role(), plan.timeout)
        self.control = Control(self.folder, self._supervisor, self._event)
        self._dispatcher = Dispatcher({name: getattr(self.control, name) for name in CALLS})
        self._changed, self._is_closed = threading.Condition(), threading.Event()
        self._host_child: Child | None = None
        self._answering: threading.Thread | None = None
        self.host: Host | None = None  # only if it is in this process
        if plan.transport == "inprocess" and not starter:
            control = control_over(DirectLink(self._dispatcher))
            self.host = Host(plan, control, private, objects or {})
        else:
            self._start_host(plan)
        threading.Thread(target=self._keep_time, daemon=True).start()

    def run(self) -> None:
        """See the run to its end. `machine` then says how it went."""
        with closing(self), self.killing_on_error():
            if self.host:
                self.host.run()

    def interrupt(self) -> None:
        """Stop at the end of this episode if that comes soon, and otherwise within it."""
        with self._event() as machine:
            machine.signalled()

    def kill(self) -> None:
        with self._event() as machine:
            machine.killed()
        self._supervisor.kill()

    def fail(self, error: GlueError) -> None:
        with self._event() as machine:
            machine.failed(error)

    @contextmanager
    def killing_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.kill()
            raise

    def wait_until(self, condition: Callable[[], object], seconds: float | None = None) -> None:
        with self._changed:
            self._changed.wait_for(condition, seconds)

    def close(self) -> None:
        """Wait for the run to end, leave no process behind, and complete run.json."""
        if self._is_closed.is_set():
            return
        machine = self.machine
        try:
            with self.killing_on_error():
                self.wait_until(lambda: machine.is_over)
        finally:
            with reported_to(self.fail):
                self._supervisor.close(*machine.time_to_exit)
            self._is_closed.set()
            if self._answering:
                self._answering.join()
            self.interrupt()  # if nothing else has decided it, something stopped the host
            with reported_to(self.fail):
                self.folder.close(machine.outcome, machine.failure, self.status)

    def _start_host(self, plan: Plan) -> None:
        def check() -> None:
            if self._is_closed.is_set():
                raise StoppedError("the run is over")

        private, role = self._supervisor.folder, self.machine.hosted
        listener = Listener(private, check)
        command = Command(python_command(HOST, str(private)), listener.environment)
        ref = ComponentRef(plan.choices()[role].name if role else HOST, "module", role)
        log, on_exit = plan.log(role or "loop"), partial(self.control.on_exit, True, role)
        self.machine.started(True, role)
        self._host_child = self._supervisor.start(command, ref, log, on_exit)
        self._answering = threading.Thread(target=self._answer_host, args=[listener], daemon=True)
        self._answering.start()

    def _answer_host(self, listener: Listener) -> None:
        with closing(listener), suppress(GlueError):  # the host has died, or the run is over
            while not self.control.host_has_left:
                listener.send(self._dispatcher.answer(listener.receive()))
            listener.close(linger=1)

    def _keep_time(self) -> None:
        now = time.monotonic()
        while not self._is_closed.wait(TICK):
            self._supervisor.send_due_signals()
            before, now = now, time.monotonic()
            with self._event() as machine:
                if failure := self._supervisor.log_failure:
                    machine.failed(failure)
                notice, signal = machine.tick(min(now - before, _LONGEST_TICK))
            if notice:
                print(notice, file=sys.stderr)
            if signal and (host := self._host_child):
                (host.group.kill if signal == "kill" else host.group.terminate)()

    @contextmanager
    def _event(self) -> Iterator[OutcomeMachine]:
        """Events come from several threads, and from signal handlers, one at a time."""
        with self._changed:
            yield self.machine
            self._changed.notify_all()

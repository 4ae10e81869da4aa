"""The launcher: it starts a run's processes, watches them, and decides how the run ended."""

import ctypes
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, Pipe

from ..core.board import AGENT, STOP_BETWEEN_EPISODES, STOP_NOW, Board
from ..core.errors import CallTimeoutError, GlueError, LostError, Role, StoppedError
from ..core.limits import MESSAGE_LIMIT
from ..processes.attaching import invite
from ..processes.child import Child, Command, Spawn
from ..processes.lifetime import own_path
from ..processes.names import locate, python_command
from ..processes.supervisor import Supervisor
from ..protocol.codec import joined, pack
from ..protocol.dispatcher import DirectLink, Dispatcher, handlers_of
from ..protocol.messages import Fault
from ..results.files import writing
from ..results.manifest import Component, Outcome, Phase
from ..transport.waiting import DisconnectedError
from . import control
from .host import Host, shared_board
from .plan import Plan
from .record import Record
from .shutdown import Shutdown

_LOOK = 0.05


class Launcher:
    """With `spawner`, which says how to start each Python component, the host is always a child."""

    def __init__(
        self,
        plan: Plan,
        classes: Mapping[str, type] | None = None,
        spawner: Callable[[str], Spawn] | None = None,
    ) -> None:
        self.plan, self._spawner = plan, spawner
        self.outcome: Outcome = "running"
        self.failure: GlueError | None = None
        self.record = Record(plan)
        self.own_contact: dict[str, str] = {}  # for a script that is itself the experiment
        self.host: Host | None = None  # only in-process
        self._children: dict[str, Child] = {}
        self._host_child: Child | None = None
        self._shutdown: Shutdown | None = None
        self._deciding = threading.RLock()
        self._decided, self._closed = threading.Event(), threading.Event()
        self._supervisor = Supervisor()
        private = self._supervisor.folder
        with writing(private):
            (private / "board").write_bytes(bytes(ctypes.sizeof(Board)))
        self.board = shared_board(private)
        dispatcher = Dispatcher(handlers_of(self, *control.CALLS))
        if plan.transport == "inprocess" and not spawner:
            direct = control.control_over(DirectLink(dispatcher))
            self.host = Host(plan, direct, private, classes or {})
        else:
            self._launch_host(dispatcher)
        threading.Thread(target=self._watch, daemon=True).start()

    # What the host asks; see control.Control.

    def start(self, label: str, role: Role, name: str, contact: dict[str, str]) -> None:
        if not name:
            self.own_contact = contact
            return
        source, environment = locate(name, role), {**contact, "GLUE_ROLE": role}
        if source.form == "attached":
            invite(self._supervisor.folder / f"{label}.sh", role, environment)
            return
        command = Command(source.command(), environment, is_python=source.is_python)
        try:
            self._spawn(label, role, name, command)
        except LostError as error:
            raise error.at(role, "start-up") from None

    def release(self, label: str, agreed: bool) -> None:
        if child := self._children.get(label):
            child.retire(patience=5 if agreed else 0, grace=3)

    def introduce(self, role: Role, component: Component) -> None:
        self.record.introduce(role, component)

    def depend(self, files: dict[str, str | None], versions: dict[str, str]) -> None:
        self.record.depend(files, versions)

    def upgrades(self, phases: list[Phase]) -> dict[str, str]:
        return self.record.upgrades(phases)

    def set_phases(self, phases: list[Phase]) -> None:
        self.record.set_phases(phases)

    def conclude(self, error: Fault | None) -> dict[str, str]:
        if error is None:
            self._decide("done")
        elif error.kind != StoppedError.kind:
            self._fail(self._explain_loss(error.as_error()))
        return {"outcome": self.outcome}

    # What its owner asks.

    def run(self) -> None:
        """See the run to its end. `outcome` and `failure` then say how it went."""
        try:
            if self.host:
                self.host.run()
        except BaseException:
            self.kill()
            raise
        finally:
            self.close()

    def interrupt(self) -> None:
        """Stop at the end of this episode if that comes soon, and otherwise within it."""
        self._decide("interrupted")

    def kill(self) -> None:
        self.interrupt()
        self._supervisor.kill()

    def await_verdict(self, timeout: float) -> bool:
        return self._decided.wait(timeout)

    def is_over(self, timeout: float) -> bool:
        """Wait a while for the host and the experiment to finish."""
        if self.outcome == "failed" and self._shutdown and self._shutdown.has_waited_enough():
            return True
        awaited = [self._host_child]
        if self.outcome in ("running", "done"):
            awaited.append(self._children.get("experiment"))
        return all(child.exited.wait(timeout) for child in awaited if child)

    def close(self) -> None:
        """Wait for the run to end, leave no process behind, and complete run.json."""
        if self._closed.is_set():
            return
        try:
            while not self.is_over(_LOOK):
                pass
        except BaseException:
            self.kill()
            raise
        finally:
            failed = self.outcome == "failed"
            self._supervisor.close(patience=0.1 if failed else 2, grace=0.3 if failed else 3)
            self._closed.set()
            self._check_logs()
            self._decide("interrupted")
            try:
                self.record.close(self.outcome, self.failure, self.board)
            except GlueError as error:
                self._fail(error)

    def _launch_host(self, dispatcher: Dispatcher) -> None:
        ours, theirs = Pipe()
        argv = python_command("glue.runs.host", str(self._supervisor.folder))
        role = self.plan.host_role()
        with theirs:
            command = Command(argv, {}, theirs.fileno())
            name = self.plan.choices()[role].name if role else ""
            self._host_child = self._spawn(role or "loop", role, name, command, is_host=True)
        threading.Thread(target=self._answer, args=(ours, dispatcher), daemon=True).start()

    def _answer(self, pipe: Connection, dispatcher: Dispatcher) -> None:
        with pipe, suppress(EOFError, OSError):
            pipe.send_bytes(pack(self.plan))
            while True:
                pipe.send_bytes(joined(dispatcher.answer(pipe.recv_bytes())))

    def _spawn(
        self, label: str, role: Role | None, name: str, command: Command, is_host: bool = False
    ) -> Child:
        if self.plan.experiment is None and command.is_python:
            command = command._replace(environment={**command.environment, **own_path()})
        if self._spawner and command.is_python:
            command = command._replace(spawn=self._spawner(name))
        on_exit = partial(self._on_exit, label, role, is_host)
        child = self._supervisor.start(command, self.record.log(label), on_exit)
        self._children[label] = child
        return child

    def _on_exit(self, label: str, role: Role | None, is_host: bool, child: Child) -> None:
        if child.retired or self.outcome == "interrupted":
            return
        connected = role in self.record.introduced
        if child.status == 0 and role == "experiment" and connected:
            self._decide("done")
        elif not (is_host and child.status == 0 and self.outcome != "running"):
            error = child.obituary("" if connected or role is None else "before its handshake")
            if role:
                call = "run" if connected else "start-up"
                error.at(role, call if role == "experiment" else self.board.latest_call(role))
            self._fail(self.board.locate(error))

    def _explain_loss(self, error: GlueError) -> GlueError | None:
        """An exit status says more than a closed connection, and follows it closely."""
        if error.message != DisconnectedError.MESSAGE or error.role not in self._children:
            return error
        if self.await_verdict(0.5):
            return None
        error.message += f" while it ran, as happens when it sends more than {MESSAGE_LIMIT}"
        return error

    def _decide(self, outcome: Outcome) -> None:
        with self._deciding:
            if self.outcome == "running" or outcome == "failed":
                if outcome != "done":
                    self._shutdown = Shutdown(self.board, failed=outcome == "failed")
                self.outcome = outcome
                self.board.stop = STOP_BETWEEN_EPISODES if outcome == "interrupted" else STOP_NOW
                self.board.wake = 1
                self._decided.set()

    def _fail(self, error: GlueError | None) -> None:
        with self._deciding:
            if error and self.failure is None:
                self.failure = error
                self._decide("failed")

    def _check_logs(self) -> None:
        for child in list(self._children.values()):
            self._fail(child.log_failure)

    def _watch(self) -> None:
        board, moment, since = self.board, self.board.moment(), time.monotonic()
        while not self._closed.wait(_LOOK):
            self._supervisor.press()
            self._check_logs()
            if (latest := board.moment()) != moment or not latest[0]:
                moment, since = latest, time.monotonic()
            elif self.plan.timeout and time.monotonic() - since > self.plan.timeout:
                role: Role = "agent" if moment[0] == AGENT else "environment"
                error = CallTimeoutError(f"no reply within the timeout of {self.plan.timeout:g} s")
                self._fail(board.locate(error.at(role, board.latest_call(role))))
                if self._shutdown and (role == "agent" or board.finishing):
                    self._shutdown.give_up_saving()
            board.wake = 1
            if self._shutdown:
                self._shutdown.advance(self._host_child)

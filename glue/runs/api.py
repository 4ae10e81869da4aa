"""`glue.launch`: a run whose experiment is the calling script."""

import atexit
import operator
import os
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import Any, Self

from ..components.entry import dial_parent, fault_of, say_hello
from ..components.loading import source_files, stop_if_importing
from ..components.records import Choice
from ..components.refs import SCRIPT, ComponentRef, Transport, plain_params, resolve_object
from ..core.errors import GlueError, LostError, Role, StoppedError
from ..core.status import ENVIRONMENT
from ..protocol.caller import Caller
from ..protocol.dispatcher import DirectLink
from ..protocol.messages import VERSION, Hello
from ..protocol.session import Session
from ..results import folders
from ..transport.links import CallingEnd
from .launcher import Launcher
from .plan import Plan

Where = str | os.PathLike[str]


class LaunchedSession(Session):
    """A session with processes of its own. Close it, or use it in a `with` block."""

    def __init__(self, plan: Plan, classes: Mapping[str, ComponentRef]) -> None:
        self.folder = plan.path
        self._launcher = Launcher(plan, classes)
        self._link: CallingEnd | None = None
        self._connected = self._closed = self._interrupt_is_held = False
        self._machine, self._has_raised_failure = self._launcher.machine, False
        self._owner = os.getpid()
        atexit.register(self._close_at_exit)
        try:
            with self._explaining():
                caller = self._connect()
                script = source_files(sys.modules.get("__main__")) if plan.folder else {}
                hello = Hello(VERSION, "experiment", SCRIPT, files=script)
                welcome = say_hello(caller, hello, self._link)
        except BaseException as error:
            self._finish(error)
            raise
        super().__init__(caller, welcome["seed"])
        self._connected = True
        is_default = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if self._launcher.host and self.folder and is_default:
            with suppress(ValueError):  # only the main thread has signals
                signal.signal(signal.SIGINT, self._hold_interrupt)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._finish(error)

    def close(self) -> None:
        """End the run. Raises a failure that no call has raised yet."""
        self._finish(None)

    def _close_at_exit(self) -> None:
        self._finish(getattr(sys, "last_value", None))

    def _connect(self) -> Caller:
        launcher = self._launcher
        if launcher.host:
            launcher.host.open(experiment_is_here=True)
            return Caller(DirectLink(launcher.host.dispatcher))
        launcher.wait_until(lambda: launcher.control.script_environment or self._machine.is_over)
        self._check()
        self._link = CallingEnd(dial_parent(launcher.control.script_environment, self._check))
        return Caller(self._link)

    def _check(self) -> None:
        if self._machine.failure:
            raise StoppedError("the run has failed")

    def _call(self, call: str, /, **arguments: Any) -> dict[str, Any]:
        if self._closed:
            raise StoppedError("the session is closed")
        try:
            result = super()._call(call, **arguments)
        except GlueError:
            self._raise_held_interrupt()
            with self._explaining():
                raise
        self._raise_held_interrupt()
        return result

    def _hold_interrupt(self, number: int, frame: FrameType | None) -> None:
        """In-process, Ctrl-C would break into the agent's update, and it could not be saved."""
        status = self._launcher.status
        is_needed = self._caller.unanswered and status.unsaved and status.turn != ENVIRONMENT
        if not is_needed or self._machine.outcome != "running":
            self._interrupt_is_held = False
            raise KeyboardInterrupt
        self._interrupt_is_held = True
        self._launcher.interrupt()

    def _raise_held_interrupt(self) -> None:
        if self._interrupt_is_held:
            self._interrupt_is_held = False
            raise KeyboardInterrupt

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Raise what went wrong, and not the closed connection that followed from it."""
        launcher, machine = self._launcher, self._machine
        try:
            yield
        except GlueError as error:
            if launcher.host is None and isinstance(error, LostError | StoppedError):
                launcher.wait_until(lambda: machine.outcome != "running", 1)
            self._has_raised_failure = machine.failure is not None
            # In-process, the user's own exception is still there for a debugger.
            origin = (launcher.host and launcher.host.failure) or error
            raise machine.failure or error from origin.__cause__

    def _finish(self, error: BaseException | None) -> None:
        if self._closed or os.getpid() != self._owner:
            return
        self._closed = True
        atexit.unregister(self._close_at_exit)
        if signal.getsignal(signal.SIGINT) == self._hold_interrupt:
            with suppress(ValueError):
                signal.signal(signal.SIGINT, signal.default_int_handler)
        with ExitStack() as stack:
            if self._link:
                stack.callback(self._link.close)
            with closing(self._launcher), self._launcher.killing_on_error():
                self._say_bye(error)
        if self._machine.failure and error is None and not self._has_raised_failure:
            raise self._machine.failure

    def _say_bye(self, error: BaseException | None) -> None:
        launcher = self._launcher
        if isinstance(error, KeyboardInterrupt):
            launcher.interrupt()
        elif error and (fault := fault_of(error)):
            launcher.fail(fault.as_error())
        if self._connected and not self._machine.failure:
            if self._caller.unanswered:
                launcher.interrupt()
            with suppress(GlueError):  # the host has left already, and said why
                self._caller.call("bye", {})
        if launcher.host:
            launcher.host.close()


def launch(
    agent: str | type,
    env: str | type,
    *,
    agent_params: Mapping[str, Any] | None = None,
    env_params: Mapping[str, Any] | None = None,
    seed: int | None = None,
    out: Where | None = None,
    transport: Transport = "auto",
    timeout: float | None = None,
    trace: bool = False,
    load_agent: Where | None = None,
) -> LaunchedSession:
    """Start an agent and an environment, and return the session that drives them.

    Each is a name, as on the command line, or a class. Files are written only if `out` is given.
    With no `seed`, the run's is 0, and a task keeps the layout that a loaded agent learned on it.
    """
    stop_if_importing()
    classes: dict[str, ComponentRef] = {}

    def choose(role: Role, component: str | type, params: Mapping[str, Any] | None) -> Choice:
        if (ref := resolve_object(component, role, transport == "inprocess")).cls:
            classes[ref.name] = ref
        return Choice(ref.name, plain_params(params or {}))

    plan = Plan(
        agent=choose("agent", agent, agent_params),
        environment=choose("environment", env, env_params),
        experiment=None,
        seed=operator.index(seed or 0),
        transport=transport,
        timeout=timeout,
        trace=trace,
        load_agent=None if load_agent is None else os.path.abspath(load_agent),
        keep_layout=load_agent is not None and seed is None,
    )
    plan.check()
    if out is not None:
        plan.made_out = not Path(out).exists()
        plan.folder = str(folders.new_seed_folder(Path(out), plan.seed).absolute())
    return LaunchedSession(plan, classes)

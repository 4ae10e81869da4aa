"""`glue.launch`: a run whose experiment is the calling script."""

import atexit
import operator
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from ..components.entry import dial_parent, fault_of, say_hello
from ..components.handle import InProcessHandle
from ..components.importing import stop_if_importing
from ..components.loading import source_files
from ..components.objects import resolve_object, transport_for
from ..components.records import Choice
from ..components.refs import SCRIPT, Transport, plain_params
from ..components.wrappers import wrapper_text
from ..core.errors import GlueError, LostError, Role, StoppedError, UnsupportedError
from ..protocol.caller import Caller
from ..protocol.dispatcher import DirectLink
from ..protocol.messages import VERSION, Hello
from ..protocol.session import Session
from ..results import folders
from ..transport.links import CallingEnd
from .agent_objects import copy_of_agent, own_object
from .interrupts import HeldInterrupt
from .launcher import Launcher
from .plan import Plan

Where = str | os.PathLike[str]


class LaunchedSession(Session):
    """A session with processes of its own. Close it, or use it in a `with` block."""

    def __init__(self, plan: Plan, objects: Mapping[str, Any]) -> None:
        self.folder, self._plan = plan.path, plan
        self._launcher = Launcher(plan, objects)
        self._link: CallingEnd | None = None
        self._connected = self._closed = False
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
        self._interrupt = HeldInterrupt(self._launcher.status)

    @property
    def agent(self) -> Any:
        """The agent's own object, such as your trainer; for `sb3:PPO`, its `model` is the model.

        If the agent is in another process, each use of this makes a frozen copy of it as it now
        is. That needs a Python agent that can save, and a session that is open or has a folder.
        """
        if host := self._launcher.host:
            if isinstance(host.agent, InProcessHandle):
                return own_object(host.agent)
            raise UnsupportedError("only a Python agent has an object", role="agent")
        if not self._closed:
            said = self._call("snapshot")
            return copy_of_agent(said["name"], Path(said["path"]), self._plan)
        if self.folder is None:
            raise StoppedError("the session is closed, and without `out` its agent was not kept")
        return copy_of_agent(self._plan.agent.name, self.folder, self._plan)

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
            result: dict[str, Any] = self._interrupt.during(call, self._caller.call, arguments)
        except GlueError:
            with self._explaining():
                raise
        return result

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
        if self._connected:
            self._interrupt.close()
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
    agent: Any,
    env: Any,
    *,
    agent_params: Mapping[str, Any] | None = None,
    env_params: Mapping[str, Any] | None = None,
    wrappers: Sequence[Any] = (),
    copies: int | None = None,
    seed: int | None = None,
    out: Where | None = None,
    transport: Transport = "auto",
    timeout: float | None = None,
    trace: bool = False,
    load_agent: Where | None = None,
) -> LaunchedSession:
    """Start an agent and an environment, and return the session that drives them.

    Each is a name, as on the command line, a class or an instance. A task may also be a function
    that returns one. Each of `wrappers` is a text, as for `-w`, or a class or function that takes
    the environment. If another process could not make one of these, as when it is an instance or
    was defined in a notebook, the transport `auto` keeps the whole run in this process.

    Files are written only if `out` is given. With no `seed`, the run's is 0, and a task keeps the
    layout that a loaded agent learned on it.
    """
    stop_if_importing()
    wrappers = wrappers if isinstance(wrappers, list | tuple) else [wrappers]
    transport = transport_for([agent, env, *wrappers], transport, timeout)
    in_process, objects = transport == "inprocess", {}

    def choose(role: Role, component: Any, params: Mapping[str, Any] | None) -> Choice:
        if (ref := resolve_object(component, role, in_process)).form == "object":
            objects[ref.name] = component
        return Choice(ref.name, plain_params(params or {}))

    texts = [wrapper_text(each, in_process, place) for place, each in enumerate(wrappers, 1)]
    objects |= {t: each for t, each in zip(texts, wrappers, strict=True) if callable(each)}
    plan = Plan(
        agent=choose("agent", agent, agent_params),
        environment=choose("environment", env, env_params),
        experiment=None,
        wrappers=texts,
        copies=None if copies is None else operator.index(copies),
        seed=operator.index(seed or 0),
        transport=transport,
        timeout=timeout,
        trace=trace,
        load_agent=None if load_agent is None else os.path.abspath(load_agent),
        keep_layout=load_agent is not None and seed is None,
    )
    plan.check()
    plan.take_wrappers_of_loaded_agent()
    if out is not None:
        plan.made_out = not Path(out).exists()
        plan.folder = str(folders.new_seed_folder(Path(out), plan.seed).absolute())
    return LaunchedSession(plan, objects)

"""A child process's main function, which runs a Python agent, environment or experiment."""

import faulthandler
import io
import os
import sys
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any, TypeVar, cast

import msgspec

from ..core.checked import CheckedAgent, CheckedComponent, CheckedEnvironment
from ..core.errors import (
    COMPONENT_FAULTS,
    GlueError,
    OrderError,
    ParameterError,
    Role,
    UsageError,
    explain,
    user_traceback,
)
from ..core.order import COMPONENT_CALLS
from ..core.randomness import OwnProcess
from ..core.status import RunStatus
from ..core.values import plain
from ..protocol.caller import Caller, Link
from ..protocol.component_handlers import AgentHandlers, BatchHandlers, Count, EnvironmentHandlers
from ..protocol.dispatcher import Dispatcher, handlers_of
from ..protocol.messages import Dependencies, Fault, Hello, check_version
from ..protocol.session import Session
from ..system.processes import unwinding_on_terminate
from ..transport import sockets
from ..transport.connection import Dialer
from ..transport.links import AnsweringEnd, CallingEnd
from ..transport.waiting import DisconnectedError, Idle
from .dependencies import DependencyWatch
from .handle import SETUP, Setup
from .loading import LoadedClass, load_seeded
from .refs import resolve
from .script import inherit_script
from .wrappers import read_wrapper

_Checked = TypeVar("_Checked", bound=CheckedComponent)


class ReportingCaller(Caller):
    """Tells the host of each file that the experiment has read, ahead of its next call."""

    def __init__(self, link: Link, watch: DependencyWatch) -> None:
        super().__init__(link)
        self._watch = watch

    def send(self, name: str, arguments: Any) -> None:
        if self._watch.has_unreported and name.startswith(("rl_", "bye")):
            with suppress(UsageError):  # its hello was refused, and `bye` is to say so
                self.call("dependencies", self._watch.take_unreported())
        super().send(name, arguments)


def say_hello(caller: Caller, hello: Hello, link: CallingEnd | None) -> dict[str, Any]:
    welcome: dict[str, Any] = plain(caller.call("hello", hello))
    if link and welcome["lane"]:
        link.open_lane(welcome["lane"])
    return welcome


def run_experiment(
    caller: Caller, load_class: Callable[[], LoadedClass], link: CallingEnd | None
) -> None:
    """Run an experiment. If it fails, the host is told why, and reports it."""
    fault = None
    try:
        loaded = load_class()
        welcome = say_hello(caller, loaded.hello, link)
        experiment = loaded.construct(welcome["params"], OwnProcess(), welcome["seed"]).component
        experiment.run(Session(caller, welcome["seed"]))
    except COMPONENT_FAULTS as error:
        fault = fault_of(error)
    with suppress(GlueError):  # the run has ended already, and knows why
        caller.call("bye", {"error": fault})


def fault_of(error: BaseException) -> Fault | None:
    """What to report of an exception that ended an experiment."""
    if isinstance(error, SystemExit) and not error.code:
        return None
    failure = explain(error)
    if failure.role is None:
        failure.at("experiment", None if isinstance(failure, UsageError) else "run")
    if failure.role == "experiment" and not isinstance(failure, UsageError):
        failure.detail = failure.detail or user_traceback(error)
    return Fault.of(failure)


class HandshakeHandlers:
    """Answers the handshake, and then adds the calls of the component's role."""

    def __init__(self, load_class: Callable[[], LoadedClass], watch: DependencyWatch) -> None:
        self.dispatcher = Dispatcher(handlers_of(self, "hello", "configure", "dependencies", "bye"))
        self.components: list[CheckedComponent] = []
        self.finished = False
        self._load_class, self._watch = load_class, watch
        self._loaded: LoadedClass | None = None

    def hello(self, version: Any = None) -> Hello:
        check_version(version)
        self._loaded = self._loaded or self._load_class()
        return self._loaded.hello

    def configure(self, params: dict[str, Any], seed: Count = 0) -> dict[str, Any]:
        loaded, params = self._loaded, plain(params)
        if loaded is None or self.components:
            raise OrderError("configure is called once, after hello")
        self._watch.forget_spawns()

        def new_component(kind: type[_Checked], randomness: OwnProcess) -> _Checked:
            checked = kind(*loaded.construct(params, randomness, seed), RunStatus(), randomness)
            self.components.append(checked)
            return checked

        roles: list[object]
        if loaded.hello.role == "agent":
            roles = [AgentHandlers(new_component(CheckedAgent, OwnProcess()))]
        else:
            roles = [EnvironmentHandlers(new_component(CheckedEnvironment, OwnProcess()))]
        if "batch" in (capabilities := self.components[0].capabilities):
            roles.append(BatchHandlers(partial(new_component, CheckedEnvironment)))
        for each in roles:
            self.dispatcher.handlers |= handlers_of(each, *COMPONENT_CALLS, "generators_")
        return {"capabilities": capabilities}

    def dependencies(self) -> Dependencies:
        return self._watch.so_far()

    def bye(self) -> None:
        self.finished = True


def connect(name: str) -> None:
    if "GLUE_ADDRESS" not in os.environ:
        raise ParameterError("GLUE_ADDRESS is not set; use the line that `attach` prints")
    role = cast(Role | None, os.environ.get("GLUE_ROLE"))
    seed = int(os.environ.get("GLUE_SEED", 0))
    setup = msgspec.json.decode(os.environ.pop(SETUP, "{}"), type=Setup)
    connection, watch = dial_parent(os.environ), DependencyWatch()

    def load_class() -> LoadedClass:
        wrappers = list(map(read_wrapper, setup.wrappers))
        return load_seeded(resolve(name, role), OwnProcess(), seed, wrappers, setup.attributes)

    if role == "experiment":
        with closing(CallingEnd(connection)) as link:
            run_experiment(ReportingCaller(link, watch), load_class, link)
        return
    handlers = HandshakeHandlers(load_class, watch)
    end = AnsweringEnd(connection, handlers.dispatcher)
    try:
        with suppress(DisconnectedError):
            while not handlers.finished:
                end.answer()
    finally:
        end.close(linger=1)
        for checked in handlers.components:
            if checked.state != "new":
                with suppress(GlueError):  # there is nobody left to tell
                    checked.cleanup()


def dial_parent(environment: MutableMapping[str, str], idle: Idle = lambda: None) -> Dialer:
    """Connect to the glue that these variables point to, and take the secret out of them."""
    secret = environment.pop("GLUE_SECRET").encode()
    return Dialer(environment["GLUE_ADDRESS"], idle, routing_id=secret)


@contextmanager
def child_process() -> Iterator[None]:
    """How each of glue's Python processes begins and ends."""
    faulthandler.enable()  # a segfault then shows the user's own traceback
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    inherit_script(os.environ)
    try:
        with unwinding_on_terminate():
            yield
    finally:
        sockets.flush()


def main(name: str) -> None:
    with child_process():
        connect(name)


if __name__ == "__main__":
    main(sys.argv[1])

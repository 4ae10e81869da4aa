"""A Python experiment's side of a session, from hello to bye."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..core.errors import COMPONENT_FAULTS, GlueError, UsageError, explain, user_traceback
from ..core.randomness import OwnProcess
from ..core.values import plain
from ..protocol.caller import Caller, Link
from ..protocol.messages import Fault, Hello
from ..protocol.session import Session
from ..transport.links import CallingEnd
from .dependencies import DependencyWatch
from .loading import Loaded


class ReportingCaller(Caller):
    """Tells the host of each file that the experiment has read, ahead of its next call."""

    def __init__(self, link: Link, watch: DependencyWatch) -> None:
        super().__init__(link)
        self._watch = watch

    def ask(self, name: str, arguments: Any) -> None:
        if self._watch.has_unreported and name.startswith(("rl_", "bye")):
            with suppress(UsageError):  # its hello was refused, and `bye` is to say so
                self.call("dependencies", self._watch.take_unreported())
        super().ask(name, arguments)


def greet(caller: Caller, hello: Hello, link: CallingEnd | None) -> dict[str, Any]:
    welcome: dict[str, Any] = plain(caller.call("hello", hello))
    if link and welcome["lane"]:
        link.open_lane(welcome["lane"])
    return welcome


def conduct(caller: Caller, load_class: Callable[[], Loaded], link: CallingEnd | None) -> None:
    """Run an experiment. If it fails, the host hears why, and reports it."""
    fault = None
    try:
        loaded = load_class()
        welcome = greet(caller, loaded.hello, link)
        experiment = loaded.construct_seeded(welcome["params"], OwnProcess(), welcome["seed"])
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

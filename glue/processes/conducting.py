"""A Python experiment's side of a session, from hello to bye."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..core.errors import COMPONENT_FAULTS, GlueError, UsageError, explain, user_traceback
from ..core.values import plain
from ..protocol.caller import Caller
from ..protocol.messages import Fault, Hello
from ..protocol.session import Session
from ..transport.links import CallingEnd
from .loading import Loaded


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
        loaded.construct(welcome["params"]).run(Session(caller, welcome["seed"]))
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

"""The process of a Python agent, environment or experiment, connected to whoever started it."""

import os
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any, cast

from ..core.board import Board
from ..core.errors import GlueError, OrderError, ParameterError, Role
from ..core.slots import AgentSlot, EnvironmentSlot, Slot
from ..core.values import plain
from ..protocol.caller import Caller
from ..protocol.dispatcher import Dispatcher, handlers_of
from ..protocol.messages import Hello, check_version
from ..protocol.services import AgentService, EnvironmentService
from ..transport.links import AnsweringEnd, CallingEnd
from ..transport.wire import Dialer, DisconnectedError
from .conducting import conduct
from .lifetime import lifetime
from .loading import Loaded, load
from .names import locate


class Greeter:
    """Answers the handshake, and then adds the calls of the component's role."""

    def __init__(self, load_class: Callable[[], Loaded]) -> None:
        self.dispatcher = Dispatcher(handlers_of(self, "hello", "configure", "bye"))
        self.slot: Slot | None = None
        self.finished = False
        self._load_class = load_class
        self._loaded: Loaded | None = None

    def hello(self, version: Any = None) -> Hello:
        check_version(version)
        self._loaded = self._loaded or self._load_class()
        return self._loaded.hello

    def configure(self, params: dict[str, Any]) -> None:
        if self._loaded is None or self.slot is not None:
            raise OrderError("configure is called once, after hello")
        hello, component = self._loaded.hello, self._loaded.construct(plain(params))
        service: AgentService | EnvironmentService
        if hello.role == "agent":
            service = AgentService(AgentSlot(component, hello.capabilities, Board()))
        else:
            service = EnvironmentService(EnvironmentSlot(component, hello.capabilities, Board()))
        self.slot = service.slot
        self.dispatcher.handlers.update(handlers_of(service, "agent_", "env_"))

    def bye(self) -> None:
        self.finished = True


def connect(name: str) -> None:
    """Run the named component for the glue that this process's environment points to."""
    if "GLUE_ADDRESS" not in os.environ:
        raise ParameterError("GLUE_ADDRESS is not set; use the line that `attach` prints")
    address, secret = os.environ["GLUE_ADDRESS"], os.environ.pop("GLUE_SECRET").encode()
    role = cast(Role | None, os.environ.get("GLUE_ROLE"))
    wire = Dialer(address, idle=lambda: None, routing_id=secret)

    def load_class() -> Loaded:
        return load(locate(name, role))

    if role == "experiment":
        with closing(CallingEnd(wire)) as link:
            conduct(Caller(link), load_class, link)
        return
    greeter = Greeter(load_class)
    end = AnsweringEnd(wire, greeter.dispatcher)
    try:
        with suppress(DisconnectedError):
            while not greeter.finished:
                end.answer()
    finally:
        end.close(linger=1)
        if greeter.slot and greeter.slot.state != "new":
            with suppress(GlueError):  # there is nobody left to tell
                greeter.slot.cleanup()


def main(name: str) -> None:
    with lifetime():
        connect(name)


if __name__ == "__main__":
    main(sys.argv[1])

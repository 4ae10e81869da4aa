"""The process of a Python agent, environment or experiment, connected to whoever started it."""

import os
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any, TypeVar, cast

from ..core.board import Board
from ..core.errors import GlueError, OrderError, ParameterError, Role
from ..core.slots import AgentSlot, EnvironmentSlot, Slot
from ..core.values import plain
from ..protocol.caller import Caller
from ..protocol.dispatcher import Dispatcher, handlers_of
from ..protocol.messages import Hello, check_version
from ..protocol.services import AgentService, BatchService, EnvironmentService
from ..transport.links import AnsweringEnd, CallingEnd
from ..transport.waiting import DisconnectedError
from ..transport.wire import Dialer
from .conducting import conduct
from .lifetime import lifetime
from .loading import Loaded, load
from .names import locate

_Slot = TypeVar("_Slot", bound=Slot)


class Greeter:
    """Answers the handshake, and then adds the calls of the component's role."""

    def __init__(self, load_class: Callable[[], Loaded]) -> None:
        self.dispatcher = Dispatcher(handlers_of(self, "hello", "configure", "bye"))
        self.slots: list[Slot] = []
        self.finished = False
        self._load_class = load_class
        self._loaded: Loaded | None = None

    def hello(self, version: Any = None) -> Hello:
        check_version(version)
        self._loaded = self._loaded or self._load_class()
        return self._loaded.hello

    def configure(self, params: dict[str, Any]) -> None:
        loaded, params = self._loaded, plain(params)
        if loaded is None or self.slots:
            raise OrderError("configure is called once, after hello")

        def new_slot(kind: type[_Slot]) -> _Slot:
            self.slots.append(
                slot := kind(loaded.construct(params), loaded.hello.capabilities, Board())
            )
            return slot

        services: list[object]
        if loaded.hello.role == "agent":
            services = [AgentService(new_slot(AgentSlot))]
        else:
            services = [EnvironmentService(new_slot(EnvironmentSlot))]
        if "batch" in loaded.hello.capabilities:
            services.append(BatchService(lambda: new_slot(EnvironmentSlot)))
        for service in services:
            self.dispatcher.handlers.update(handlers_of(service, "agent_", "env_", "batch_"))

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
        for slot in greeter.slots:
            if slot.state != "new":
                with suppress(GlueError):  # there is nobody left to tell
                    slot.cleanup()


def main(name: str) -> None:
    with lifetime():
        connect(name)


if __name__ == "__main__":
    main(sys.argv[1])

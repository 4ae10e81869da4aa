"""The process of a Python agent, environment or experiment, connected to whoever started it."""

import os
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import Any, TypeVar, cast

from ..core.board import Board
from ..core.errors import GlueError, OrderError, ParameterError, Role
from ..core.randomness import OwnProcess
from ..core.slots import AgentSlot, EnvironmentSlot, Slot
from ..core.values import plain
from ..protocol.dispatcher import Dispatcher, handlers_of
from ..protocol.messages import Dependencies, Hello, check_version
from ..protocol.services import AgentService, BatchService, Count, EnvironmentService
from ..transport.links import AnsweringEnd, CallingEnd
from ..transport.waiting import DisconnectedError
from ..transport.wire import Dialer
from .conducting import ReportingCaller, conduct
from .dependencies import DependencyWatch
from .lifetime import given_seed, lifetime
from .loading import Loaded, load_seeded
from .names import locate

_Slot = TypeVar("_Slot", bound=Slot)


class Greeter:
    """Answers the handshake, and then adds the calls of the component's role."""

    def __init__(self, load_class: Callable[[], Loaded], watch: DependencyWatch) -> None:
        self.dispatcher = Dispatcher(handlers_of(self, "hello", "configure", "dependencies", "bye"))
        self.slots: list[Slot] = []
        self.finished = False
        self._load_class, self._watch = load_class, watch
        self._loaded: Loaded | None = None

    def hello(self, version: Any = None) -> Hello:
        check_version(version)
        self._loaded = self._loaded or self._load_class()
        return self._loaded.hello

    def configure(self, params: dict[str, Any], seed: Count = 0) -> None:
        loaded, params = self._loaded, plain(params)
        if loaded is None or self.slots:
            raise OrderError("configure is called once, after hello")
        self._watch.forget_spawns()

        def new_slot(kind: type[_Slot], randomness: OwnProcess) -> _Slot:
            component = loaded.construct_seeded(params, randomness, seed)
            self.slots.append(
                slot := kind(component, loaded.hello.capabilities, Board(), randomness)
            )
            return slot

        services: list[object]
        if loaded.hello.role == "agent":
            services = [AgentService(new_slot(AgentSlot, OwnProcess()))]
        else:
            services = [EnvironmentService(new_slot(EnvironmentSlot, OwnProcess()))]
        if "batch" in loaded.hello.capabilities:
            services.append(BatchService(partial(new_slot, EnvironmentSlot)))
        for service in services:
            calls = handlers_of(service, "agent_", "env_", "batch_", "generators_")
            self.dispatcher.handlers.update(calls)

    def dependencies(self) -> Dependencies:
        return self._watch.so_far()

    def bye(self) -> None:
        self.finished = True


def connect(name: str) -> None:
    """Run the named component for the glue that this process's environment points to."""
    if "GLUE_ADDRESS" not in os.environ:
        raise ParameterError("GLUE_ADDRESS is not set; use the line that `attach` prints")
    address, secret = os.environ["GLUE_ADDRESS"], os.environ.pop("GLUE_SECRET").encode()
    role = cast(Role | None, os.environ.get("GLUE_ROLE"))
    wire = Dialer(address, idle=lambda: None, routing_id=secret)

    watch = DependencyWatch()

    def load_class() -> Loaded:
        return load_seeded(locate(name, role), OwnProcess(), given_seed())

    if role == "experiment":
        with closing(CallingEnd(wire)) as link:
            conduct(ReportingCaller(link, watch), load_class, link)
        return
    greeter = Greeter(load_class, watch)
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

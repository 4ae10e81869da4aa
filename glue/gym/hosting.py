"""The processes behind one Gymnasium environment."""

import atexit
import os
import secrets
from collections.abc import Mapping
from typing import Any

from ..core.board import Board
from ..core.errors import ParameterError
from ..core.slots import EnvironmentSlot
from ..processes.guest import Guest
from ..processes.loading import introduce, load, stop_if_importing
from ..processes.names import locate, name_of
from ..processes.supervisor import Supervisor
from ..runs.plan import Transport, check_transport, plain_params


def fresh_seed() -> int:
    """Gymnasium's rule is that what has not been seeded is random."""
    return secrets.randbits(31)


class Hosting:
    def __init__(
        self, component: str | type, params: Mapping[str, Any], transport: Transport
    ) -> None:
        stop_if_importing()
        check_transport(transport)
        self._component, self._transport = component, transport
        self.params = plain_params(params)
        self.guests: list[Guest] = []
        self._supervisor: Supervisor | None = None
        self._owner = os.getpid()

    def here(self) -> EnvironmentSlot | None:
        """A copy in this process, if that was asked for and can be done."""
        if self._transport != "inprocess":
            return None
        if isinstance(self._component, type):
            loaded = introduce(self._component, "environment")
        elif (source := locate(self._component, "environment")).is_python:
            loaded = load(source)
        else:
            return None
        return EnvironmentSlot(loaded.construct(self.params), loaded.hello.capabilities, Board())

    def summon(self, count: int) -> list[Guest]:
        source = locate(name_of(self._component), "environment")
        if source.form == "served" and len(self.guests) + count > 1:
            raise ParameterError("a server is one process, and this environment has no batches")
        if self._supervisor is None:
            self._supervisor = Supervisor()
            atexit.register(self.close)
        started = [Guest(self._supervisor, source, share_path=True) for _ in range(count)]
        self.guests += started
        for guest in started:
            guest.greet(shortcut=self._transport != "zmq")
        return started

    def close(self) -> None:
        supervisor, self._supervisor = self._supervisor, None
        if supervisor and os.getpid() == self._owner:
            atexit.unregister(self.close)
            for guest in self.guests:
                guest.dismiss()
            supervisor.close(patience=2)

"""The processes behind one Gymnasium environment."""

import atexit
import os
import secrets
from collections.abc import Mapping
from typing import Any

from ..core.board import Board
from ..core.errors import ParameterError
from ..core.randomness import CopyGroup, SharedProcess
from ..core.slots import EnvironmentSlot
from ..core.spec import TaskSpec
from ..processes.guest import Guest
from ..processes.loading import introduce, load_seeded, stop_if_importing
from ..processes.names import locate, name_of
from ..processes.supervisor import Supervisor
from ..runs.plan import Transport, check_transport, plain_params


def fresh_seed() -> int:
    """Gymnasium's rule is that what has not been seeded is random."""
    return secrets.randbits(31)


class Hosting:
    def __init__(
        self, component: str | type, params: Mapping[str, Any], transport: Transport, seed: int
    ) -> None:
        stop_if_importing()
        check_transport(transport)
        self._component, self._transport = component, transport
        self._seed, self._copies = seed, CopyGroup()
        self.params = plain_params(params)
        self.guests: list[Guest] = []
        self._supervisor: Supervisor | None = None
        self._owner = os.getpid()

    def here(self) -> EnvironmentSlot | None:
        """A copy in this process, if that was asked for and can be done."""
        if self._transport != "inprocess":
            return None
        randomness = SharedProcess(self._copies)
        if isinstance(self._component, type):
            loaded = introduce(self._component, "environment")
        elif (source := locate(self._component, "environment")).is_python:
            loaded = load_seeded(source, randomness, self._seed)
        else:
            return None
        component = loaded.construct_seeded(self.params, randomness, self._seed)
        return EnvironmentSlot(component, loaded.hello.capabilities, Board(), randomness)

    def shown(self, spec: TaskSpec) -> TaskSpec:
        """With each Dict's keys sorted, except that a task from Gymnasium keeps its own order."""
        return spec if str(self._component).startswith("gym:") else spec.with_sorted_keys()

    def summon(self, count: int) -> list[Guest]:
        source = locate(name_of(self._component), "environment")
        if source.form == "served" and len(self.guests) + count > 1:
            raise ParameterError("a server is one process, and this environment has no batches")
        if self._supervisor is None:
            self._supervisor = Supervisor()
            atexit.register(self.close)
        started = [
            Guest(self._supervisor, source, share_path=True, seed=self._seed) for _ in range(count)
        ]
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

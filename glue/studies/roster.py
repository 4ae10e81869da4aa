"""The components of many runs: each asked once who it is, and each started the quickest way."""

import threading
from contextlib import closing
from typing import Self

from ..core.errors import GlueError, Role, UsageError
from ..processes.child import Spawn, start_program
from ..processes.forking import ForkServer
from ..processes.guest import Guest
from ..processes.names import ROLES, Source, locate
from ..processes.sources import warn_if_stale
from ..processes.supervisor import Supervisor
from ..protocol.messages import Hello
from ..results.manifest import Choice, Component
from ..runs.seats import settle

_FRAMEWORK = ("glue.runs.host", "glue.processes.component")


class Roster:
    def __init__(self) -> None:
        self.supervisor = Supervisor()
        self._hellos: dict[tuple[Role, str], Hello | None] = {}
        self._servers: dict[bool, ForkServer] = {}
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for server in self._servers.values():
            server.close()
        self.supervisor.close()

    def settle(self, role: Role, choice: Choice) -> Component | None:
        """Check a choice. None if the component cannot say; its runs will then fail and say why."""
        source = locate(choice.name, role)
        if (role, choice.name) not in self._hellos:
            self._hellos[role, choice.name] = self._ask(source)
        hello = self._hellos[role, choice.name]
        return settle(hello, choice, source, {})[1] if hello else None

    def spawner(self, name: str) -> Spawn:
        """Only the processes that need torch fork from the server that has it."""
        hellos = (self._hellos.get((role, name)) for role in ROLES)
        return self._server(any(hello and "torch" in hello.capabilities for hello in hellos)).spawn

    def _ask(self, source: Source) -> Hello | None:
        if source.form == "attached":
            return None
        warn_if_stale(source.argv)
        spawn = self._server(torch=False).spawn if source.is_python else start_program
        try:
            with closing(Guest(self.supervisor, source, spawn=spawn)) as guest:
                return guest.greet()
        except UsageError:
            raise
        except GlueError:
            return None

    def _server(self, torch: bool) -> ForkServer:
        with self._lock:
            if torch not in self._servers:
                # No component is imported here: what it drew or read would belong to no run.
                heavy = ["torch"] if torch else []
                self._servers[torch] = ForkServer(self.supervisor, [*_FRAMEWORK, *heavy])
            return self._servers[torch]

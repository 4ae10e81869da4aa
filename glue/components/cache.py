"""For opening the same components many times: each is asked once who it is, and then forked."""

import threading
from contextlib import closing

from ..core.errors import GlueError, Role, UsageError
from ..protocol.messages import Hello
from ..system.forking import ForkServer
from ..system.processes import Starter
from .fingerprint import warn_if_stale
from .handle import open_component
from .records import Choice, ComponentRecord
from .refs import ComponentRef, resolve
from .spawner import ENTRY, Supervisor


class ForkPool:
    """Two fork servers, started as needed: one for components that use torch, one for the rest."""

    def __init__(self, *modules: str) -> None:
        self.supervisor = Supervisor(self.starter)
        self._uses_torch: set[str] = set()
        # No component is imported there: what it drew or read would belong to no run.
        self._modules = [ENTRY, *modules]
        self._servers: dict[bool, ForkServer] = {}
        self._lock = threading.Lock()

    def note(self, name: str, hello: Hello) -> None:
        if "torch" in hello.capabilities:
            self._uses_torch.add(name)

    def starter(self, name: str) -> Starter:
        with self._lock:
            if (torch := name in self._uses_torch) not in self._servers:
                modules = [*self._modules, *["torch"] * torch]
                self._servers[torch] = ForkServer(modules, self.supervisor.start)
            return self._servers[torch].start

    def close(self) -> None:
        for server in self._servers.values():
            server.close()
        self.supervisor.close()


class ComponentCache:
    """`modules` are imported once for all the forks."""

    def __init__(self, *modules: str) -> None:
        self.forks = ForkPool(*modules)
        self._hellos: dict[tuple[Role, str], Hello | None] = {}

    def record(self, role: Role, choice: Choice) -> ComponentRecord | None:
        """Check a choice. None if the component cannot say; its runs will then fail and say why."""
        ref = resolve(choice.name, role)
        if (role, ref.name) not in self._hellos:
            self._hellos[role, ref.name] = self._ask(ref)
        hello = self._hellos[role, ref.name]
        return ComponentRecord.of(ref, hello, choice, choice.check(hello)) if hello else None

    def close(self) -> None:
        self.forks.close()

    def _ask(self, ref: ComponentRef) -> Hello | None:
        if ref.form == "attached":
            return None
        warn_if_stale(ref.argv)
        try:
            with closing(open_component(ref, {}, self.forks.supervisor)) as handle:
                self.forks.note(ref.name, handle.hello)
                return handle.hello
        except UsageError:
            raise
        except GlueError:
            return None

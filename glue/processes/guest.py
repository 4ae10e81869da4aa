"""One component outside any run, wherever it is, for whoever wants to call it directly."""

from collections.abc import Mapping
from typing import Any

from ..core import parameters
from ..core.board import Board
from ..core.errors import GlueError, LostError
from ..core.slots import AgentSlot, EnvironmentSlot
from ..protocol.messages import Hello
from ..protocol.proxies import AgentProxy, EnvironmentProxy
from ..transport.remote import dial_server
from ..transport.waiting import DisconnectedError, Idle
from ..transport.wire import Listener
from .attaching import invite
from .child import Child, Command, Spawn, start_program
from .connection import Connection, hello_patience
from .lifetime import own_path
from .loading import blaming
from .names import Source
from .supervisor import Supervisor


class Guest:
    """Making one starts its process, so that several start side by side before `greet`."""

    def __init__(
        self,
        supervisor: Supervisor,
        source: Source,
        idle: Idle = lambda: None,
        spawn: Spawn = start_program,
        share_path: bool = False,
        seed: int = 0,
    ) -> None:
        """`seed` is for whatever a Python component draws as it is imported and constructed."""
        self._seed = seed
        self.source, self._supervisor, self.idle = source, supervisor, idle
        self.child: Child | None = None
        if source.form == "served":
            self.connection = Connection(dial_server(source.target, self.check))
            return
        listener = Listener(supervisor.folder, self.check, tcp=not source.is_python)
        self.connection = Connection(listener)
        environment = listener.contact.as_environment() | {"GLUE_SEED": str(seed)}
        if source.role:
            environment["GLUE_ROLE"] = source.role
        if source.form == "attached":
            invite(supervisor.folder / "guest.sh", source.role or "environment", environment)
            return
        environment |= own_path() if share_path else {}
        command = Command(source.command(), environment, is_python=source.is_python, spawn=spawn)
        self.child = supervisor.start(command, None, lambda child: None)

    def greet(self, timeout: float | None = None, shortcut: bool = True) -> Hello:
        seconds = hello_patience(self.source, timeout)
        private = self._supervisor.folder if shortcut else None
        try:
            return self.connection.greet(self.source.role, seconds, private)
        except DisconnectedError as error:
            raise self.why(error) from None

    def configure(self, params: Mapping[str, Any], texts: Mapping[str, str]) -> None:
        hello = self.hello
        with blaming(hello.role):
            given = parameters.resolve(hello.parameters, params, texts)
            self.connection.configure(given, self._seed)

    @property
    def hello(self) -> Hello:
        return self.connection.hello or self.greet()

    def environment(self) -> EnvironmentSlot:
        proxy, randomness = EnvironmentProxy(self.connection.caller), self.connection.randomness()
        return EnvironmentSlot(proxy, self.hello.capabilities, Board(), randomness)

    def agent(self) -> AgentSlot:
        return AgentSlot(AgentProxy(self.connection.caller), self.hello.capabilities, Board())

    def open_environment(
        self, params: Mapping[str, Any], texts: Mapping[str, str]
    ) -> EnvironmentSlot:
        self.configure(params, texts)
        return self.environment()

    def check(self) -> None:
        self.idle()
        if self.child and self.child.exited.is_set():
            raise self.child.obituary()

    def why(self, error: GlueError) -> GlueError:
        """An exit status says more than a closed connection, and follows it closely."""
        if isinstance(error, LostError) and self.child and self.child.exited.wait(0.5):
            obituary = self.child.obituary()
            error.message, error.detail = obituary.message, obituary.detail
        return error

    def dismiss(self) -> None:
        """Ask it to leave, without waiting."""
        if self.child:
            self.child.retire(patience=2 if self.connection.can_leave else 0, grace=1)
        self.connection.close()

    def close(self) -> None:
        self.dismiss()
        if self.child:
            self.child.await_exit()

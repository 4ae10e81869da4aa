"""One agent or environment in a process of its own, outside any run."""

from ..core.errors import GlueError, LostError
from ..protocol.messages import Hello
from ..transport.wire import DisconnectedError, Idle, Listener
from .child import Command
from .connection import Connection, hello_patience
from .names import Source
from .supervisor import Supervisor


class Guest:
    def __init__(self, supervisor: Supervisor, source: Source, idle: Idle = lambda: None) -> None:
        self._supervisor, self._source, self._idle = supervisor, source, idle
        listener = Listener(supervisor.folder, self.check, tcp=not source.is_python)
        self.connection = Connection(listener)
        environment = listener.contact.as_environment()
        if source.role:
            environment["GLUE_ROLE"] = source.role
        command = Command(source.command(), environment, is_python=source.is_python)
        self.child = supervisor.start(command, None, lambda child: None)

    def greet(self, timeout: float | None = None) -> Hello:
        seconds = hello_patience(self._source, timeout)
        try:
            return self.connection.greet(self._source.role, seconds, self._supervisor.folder.name)
        except DisconnectedError as error:
            raise self.why(error) from None

    def check(self) -> None:
        self._idle()
        if self.child.exited.is_set():
            raise self.child.obituary()

    def why(self, error: GlueError) -> GlueError:
        """An exit status says more than a closed connection, and follows it closely."""
        if isinstance(error, LostError) and self.child.exited.wait(0.5):
            return self.child.obituary()
        return error

    def close(self) -> None:
        self.child.retire(patience=2 if self.connection.can_leave else 0, grace=1)
        self.connection.close()
        self.child.await_exit()

"""Starting the processes of components, and leaving none of them behind."""

import os
import sys
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Protocol

from ..core.errors import GlueError, LostError, StoppedError, StorageError
from ..system import processes
from ..system.files import write_environment_script
from ..system.processes import Command, Guardian, Program, Starter, python_command
from .child import Child
from .refs import ComponentRef
from .script import script_environment

ENTRY = "glue.components.entry"


class Process(Protocol):
    """A component's process, as its handle sees it."""

    def stop(self, patience: float, grace: float) -> None:
        """Allow it `patience` seconds to exit, terminate it, and kill it `grace` seconds later."""

    def wait(self, seconds: float) -> GlueError | None:
        """The error for a call to end with, if the process exits within so many seconds."""


class Spawner(Protocol):
    @property
    def folder(self) -> Path:
        """A private folder for sockets, which is removed afterwards."""

    def spawn(
        self, ref: ComponentRef, environment: Mapping[str, str], log: Path | None
    ) -> Process | None:
        """Start a component with these variables set. None if somebody else is to start it."""


class Supervisor:
    """The spawner whose processes are children of this one. It costs nothing until it is used.

    Args:
        starter: gives the way to start the Python component of a name, such as by a fork.
        for_script: lets Python children import and find whatever this process can.
    """

    def __init__(
        self, starter: Callable[[str], Starter] | None = None, for_script: bool = False
    ) -> None:
        self._starter, self._for_script = starter, for_script
        self._children: list[Child] = []
        self._attached: Counter[str] = Counter()
        self._guardian: Guardian | None = None
        self._is_closed = False
        self._lock = threading.RLock()

    @property
    def folder(self) -> Path:
        return self._guarded().folder

    @property
    def log_failure(self) -> StorageError | None:
        return next(filter(None, (child.log_failure for child in self._children)), None)

    def spawn(
        self,
        ref: ComponentRef,
        environment: Mapping[str, str],
        log: Path | None,
        on_exit: Callable[[Child], None] = lambda child: None,
    ) -> Child | None:
        if ref.form == "attached":
            self._ask_to_attach(ref.role or "environment", environment)
            return None
        argv = python_command(ENTRY, ref.name) if ref.is_python else ref.argv
        return self.start(Command(argv, environment), ref, log, on_exit)

    def start(
        self,
        command: Command,
        ref: ComponentRef | None = None,
        log: Path | None = None,
        on_exit: Callable[[Child], None] = lambda child: None,
    ) -> Child:
        """Start the process for the component `ref`, or with none, a helper of glue's own."""
        environment, is_python = dict(command.environment), ref is None or ref.is_python
        if is_python:
            environment |= {k: v for k, v in processes.REPEATABLE.items() if k not in os.environ}
        if is_python and self._for_script:
            environment |= script_environment(ref)
        start = self._starter(ref.name) if self._starter and ref and is_python else Program
        with self._lock:
            environment[(guardian := self._guarded()).mark] = "1"
            try:
                child = Child(start, command._replace(environment=environment), is_python, log)
            except OSError as error:
                raise LostError(f"cannot start {command.argv[0]}: {error.strerror}") from None
            kept = (c for c in self._children if c.log_failure or not c.exited.is_set())
            self._children = [*kept, child]
        guardian.watch(child.group.pid)
        child.on_exit(partial(guardian.forget, child.group.pid), partial(on_exit, child))
        return child

    def send_due_signals(self) -> None:
        for child in self._children:
            child.send_due_signals()

    def kill(self) -> None:
        for child in self._children:
            child.group.kill()

    def close(self, patience: float = 0, grace: float = 0.5) -> None:
        """Stop every process, and wait for them. Raises StorageError if a log is incomplete."""
        with self._lock:
            self._is_closed, guardian, self._guardian = True, self._guardian, None
        if guardian is None:
            return
        try:
            for child in self._children:
                child.stop(patience, grace)
            while alive := [child for child in self._children if not child.exited.is_set()]:
                alive[0].exited.wait(0.01)
                self.send_due_signals()
        finally:
            guardian.close()
        for child in self._children:
            child.wait_for_output(5)
        if self.log_failure:
            raise self.log_failure

    def _guarded(self) -> Guardian:
        with self._lock:
            if self._is_closed:
                raise StoppedError("the run was stopped")
            self._guardian = self._guardian or Guardian()
            return self._guardian

    def _ask_to_attach(self, role: str, environment: Mapping[str, str]) -> None:
        self._attached[role] += 1
        name = role if self._attached[role] == 1 else f"{role}-{self._attached[role]}"
        # The secret goes in a private file, and so stays out of logs and shell histories.
        setup = write_environment_script(self.folder / name, environment)
        python = processes.join_command([sys.executable])
        print(
            f"Waiting for the {role}. Start it in another terminal, under a debugger if you like:\n"
            f"  {setup} && {python} -m glue connect YOUR_FILE.py\n"
            f"  {setup} && YOUR_PROGRAM",
            file=sys.stderr,
            flush=True,
        )

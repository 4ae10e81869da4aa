"""Owns a set of processes and their private folder, and leaves none of them behind."""

import fcntl
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..core.errors import LostError, StoppedError
from . import guardian
from .child import Child, Command

_MARK = "GLUE_RUN_"
_LONGEST_TMPDIR = 60  # a socket's whole path must fit in 107 bytes


class Supervisor:
    def __init__(self) -> None:
        token = secrets.token_hex(6)
        base = tempfile.gettempdir()
        self.folder = Path(base if len(os.fsencode(base)) <= _LONGEST_TMPDIR else "/tmp")
        self.folder /= f"glue-{token}"
        self.children: list[Child] = []
        self._mark = _MARK + token
        self._closed = False
        self._lock = threading.Lock()
        script = guardian.__file__
        self._guardian = subprocess.Popen(
            [sys.executable, "-I", "-S", script, str(os.getpid()), self.folder, self._mark],
            # Unmarked, so that it survives to tidy up when an enclosing run is killed.
            env={key: value for key, value in os.environ.items() if not key.startswith(_MARK)},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        self.folder.mkdir(mode=0o700)
        self._in_use = (self.folder / guardian.LOCK).open("w")
        fcntl.flock(self._in_use, fcntl.LOCK_SH)

    def start(self, command: Command, log: Path | None, on_exit: Callable[[Child], None]) -> Child:
        def forget(child: Child) -> None:
            self._tell_guardian(f"-{child.pid}")
            on_exit(child)

        marked = command._replace(environment={**command.environment, self._mark: "1"})
        with self._lock:
            if self._closed:
                raise StoppedError("the run was stopped")
            try:
                child = Child(marked, log, forget)
            except OSError as error:
                raise LostError(f"cannot start {command.argv[0]}: {error.strerror}") from None
            self.children = [*(c for c in self.children if not c.exited.is_set()), child]
        self._tell_guardian(f"+{child.pid}")
        child.watch()
        return child

    def press(self) -> None:
        for child in self.children:
            child.press()

    def kill(self) -> None:
        for child in self.children:
            child.signal(signal.SIGKILL)

    def close(self, patience: float = 0, grace: float = 0.5) -> None:
        with self._lock:
            self._closed = True
        try:
            for child in self.children:
                child.retire(patience, grace)
            while alive := [child for child in self.children if not child.exited.is_set()]:
                alive[0].exited.wait(0.01)
                self.press()
        finally:
            self._tell_guardian("end")
            assert self._guardian.stdin is not None
            self._guardian.stdin.close()
            self._guardian.wait()
            self._in_use.close()
        for child in self.children:
            child.drain()

    def _tell_guardian(self, line: str) -> None:
        assert self._guardian.stdin is not None
        with suppress(OSError, ValueError):
            self._guardian.stdin.write(f"{line}\n".encode())

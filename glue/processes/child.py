"""One supervised process: its group, its output and its end."""

import codecs
import math
import os
import signal
import subprocess
import sys
import threading
import time
import tty
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from ..core.errors import LostError, StorageError

# The number of threads changes the last bits of a sum, and the hash seed the order of a set.
REPEATABLE = {"OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
_TAIL_BYTES = 4000
_TAIL_LINES = 20


class Process(Protocol):
    pid: int

    def await_exit(self) -> None: ...
    def reap(self) -> int: ...


Spawn = Callable[["Command", int, int], Process]
"""Starts a command in a session of its own, with the given standard output and error."""


class _Program:
    def __init__(self, command: "Command", stdout: int, stderr: int) -> None:
        inherited = [] if command.channel is None else [command.channel]
        channel = {"GLUE_CHANNEL": str(command.channel)} if inherited else {}
        defaults = REPEATABLE if command.is_python else {}
        process = subprocess.Popen(
            command.argv,
            env={**defaults, **os.environ, **command.environment, **channel},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            pass_fds=inherited,
            start_new_session=True,
        )
        self.pid, self._process = process.pid, process

    def await_exit(self) -> None:
        # Left unreaped for now, so that no stranger can take the group's id.
        with suppress(ChildProcessError):
            os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)

    def reap(self) -> int:
        return self._process.wait()


start_program: Spawn = _Program


class Command(NamedTuple):
    argv: Sequence[str]
    environment: Mapping[str, str]
    channel: int | None = None  # a file descriptor for it to inherit, named in GLUE_CHANNEL
    is_python: bool = True
    spawn: Spawn = start_program


class Child:
    """`exited` is set, and `on_exit` called, once the process has gone and its output is in."""

    def __init__(
        self, command: Command, log: Path | None, on_exit: Callable[["Child"], None]
    ) -> None:
        self.status: int | None = None
        self.exited = threading.Event()
        self.log_failure: StorageError | None = None
        self._log, self._on_exit = log, on_exit
        self._stderr_tail = b""
        self._due: dict[int, float] = {}
        self._sent: set[int] = set()
        self._reaping = threading.Lock()
        # On a terminal, a C program's printf is flushed by the line, and so survives a crash.
        out, child_out = os.pipe() if command.is_python else os.openpty()
        err, child_err = os.pipe()
        try:
            if not command.is_python:
                tty.setraw(child_out)
            self._process = command.spawn(command, child_out, child_err)
        except OSError:
            os.close(out)
            os.close(err)
            raise
        finally:
            os.close(child_out)
            os.close(child_err)
        self.pid = self._process.pid
        self._pumps = [_start(self._pump, out, "stdout"), _start(self._pump, err, "stderr")]

    def watch(self) -> None:
        _start(self._wait)

    def signal(self, number: int) -> None:
        with self._reaping, suppress(ProcessLookupError):
            if self.status is None:
                os.killpg(self.pid, number)

    def retire(self, patience: float, grace: float) -> None:
        """Allow `patience` seconds to exit, then SIGTERM, then `grace` more, then SIGKILL."""
        now = time.monotonic()
        for number, delay in ((signal.SIGTERM, patience), (signal.SIGKILL, patience + grace)):
            self._due[number] = min(self._due.get(number, math.inf), now + delay)
        self.press()

    def press(self) -> None:
        """Send each signal that has fallen due, once."""
        for number, due in list(self._due.items()):
            if due <= time.monotonic() and number not in self._sent:
                self._sent.add(number)
                self.signal(number)

    @property
    def retired(self) -> bool:
        return bool(self._due)

    def await_exit(self) -> None:
        while not self.exited.wait(0.01):
            self.press()

    def drain(self) -> None:
        """Wait for the last of its output to be shown."""
        for pump in self._pumps:
            pump.join(5)

    def obituary(self, when: str = "") -> LostError:
        assert self.status is not None
        how = f"exited with status {self.status}"
        if self.status < 0:
            names = {int(known): known.name for known in signal.Signals}
            how = f"was killed by {names.get(-self.status, 'a signal')} (status {self.status})"
        lines = self._stderr_tail.decode(errors="replace").splitlines()[-_TAIL_LINES:]
        detail = "\n  ".join(["Its last lines on stderr:", *lines]) if lines else ""
        return LostError(f"{how} {when}".rstrip(), detail=detail)

    def _wait(self) -> None:
        self._process.await_exit()
        self.signal(signal.SIGKILL)
        with self._reaping:
            self.status = self._process.reap()
        for pump in self._pumps:
            pump.join(0.2)
        self._on_exit(self)
        self.exited.set()

    def _pump(self, descriptor: int, stream: Literal["stdout", "stderr"]) -> None:
        decode = codecs.getincrementaldecoder("utf-8")(errors="replace").decode
        # A terminal ends with an error where a pipe ends with no bytes.
        with suppress(OSError), open(descriptor, "rb", buffering=0) as source:
            while chunk := source.read(1 << 16):
                if stream == "stderr":
                    self._stderr_tail = (self._stderr_tail + chunk)[-_TAIL_BYTES:]
                self._keep(chunk)
                with suppress(OSError, ValueError):  # nobody is reading, as after `| head`
                    getattr(sys, stream).write(decode(chunk))
                    getattr(sys, stream).flush()

    def _keep(self, chunk: bytes) -> None:
        try:
            if self._log:
                with self._log.open("ab") as log:
                    log.write(chunk)
        except OSError as error:
            self.log_failure = StorageError(f"cannot write {self._log}: {error.strerror}")


def _start(target: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread

"""Starting, signalling and waiting for processes."""

import os
import secrets
import shlex
import signal
import subprocess
import sys
import threading
import tty
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from . import files, guardian

split_command, join_command = shlex.split, shlex.join
yield_core = os.sched_yield

# The number of threads changes the last bits of a sum, and the hash seed the order of a set.
REPEATABLE = {"OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}

_MARK = "GLUE_RUN_"


class Command(NamedTuple):
    """`environment` is added to that of this process."""

    argv: Sequence[str]
    environment: Mapping[str, str]
    stdin: int = subprocess.DEVNULL


class ProcessGroup:
    """A child process and all that it starts. A signal after `wait` has returned does nothing."""

    def __init__(self, pid: int) -> None:
        self.pid, self._is_reaped, self._is_terminated = pid, False, False
        self._lock = threading.RLock()

    def terminate(self) -> None:
        """Ask it, once, to clean up and exit."""
        if not self._is_terminated:
            self._is_terminated = True
            self._signal(signal.SIGTERM)

    def kill(self) -> None:
        self._signal(signal.SIGKILL)

    def wait(self) -> int:
        """Wait for the child to exit, kill what is left of its group, and return its status."""
        raise NotImplementedError

    def _signal(self, number: int) -> None:
        with self._lock, suppress(ProcessLookupError):
            if not self._is_reaped:
                os.killpg(self.pid, number)


Starter = Callable[[Command, int, int], ProcessGroup]
"""Starts a command with the given standard output and error, or raises OSError."""


class Program(ProcessGroup):
    def __init__(self, command: Command, stdout: int, stderr: int) -> None:
        self._process = subprocess.Popen(
            command.argv,
            env={**os.environ, **command.environment},
            stdin=command.stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        super().__init__(self._process.pid)

    def wait(self) -> int:
        # Left unreaped for now, so that no stranger can take the group's id.
        with suppress(ChildProcessError):
            os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
        with self._lock:
            self.kill()
            self._is_reaped = True
            return self._process.wait()


class Guardian:
    """A private `folder`, and a process that removes it and ends our children even if we die.

    It also ends any process that has inherited `mark` in its environment.
    """

    def __init__(self) -> None:
        token = secrets.token_hex(6)
        self.folder, self.mark = files.temporary_root() / f"glue-{token}", _MARK + token
        arguments = (guardian.__file__, str(os.getpid()), str(self.folder), self.mark)
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", *arguments],
            # Unmarked, so that it survives to tidy up when an enclosing run is killed.
            env={key: value for key, value in os.environ.items() if not key.startswith(_MARK)},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        self.folder.mkdir(mode=0o700)
        Path(self.folder, guardian.LOCK).touch()
        self._in_use = files.lock(self.folder / guardian.LOCK)

    def watch(self, pid: int) -> None:
        self._send(f"+{pid}")

    def forget(self, pid: int) -> None:
        self._send(f"-{pid}")

    def close(self) -> None:
        with self._in_use, self._process:
            self._send("end")

    def _send(self, line: str) -> None:
        assert self._process.stdin is not None
        with suppress(OSError, ValueError):
            self._process.stdin.write(f"{line}\n".encode())


def python_command(module: str, *arguments: str) -> list[str]:
    # -P: a file in the current folder must not stand in for one of glue's own imports.
    return [sys.executable, "-P", "-m", module, *arguments]


def line_buffered_pipe() -> tuple[int, int]:
    """A pipe to which a C program's printf is flushed by the line, and so survives a crash."""
    reading, writing = os.openpty()
    tty.setraw(writing)
    return reading, writing


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    names = {int(known): known.name for known in signal.Signals}
    return f"was killed by {names.get(-status, 'a signal')} (status {status})"


def core_count() -> int:
    return len(os.sched_getaffinity(0))


def restart_with(environment: Mapping[str, str]) -> None:
    """Run this process's command again in its place."""
    os.execve(sys.executable, sys.orig_argv, environment)


def on_stop_signal(handler: Callable[..., Any]) -> None:
    """Handle Ctrl-C, a request to terminate, and the closing of the terminal."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Under nohup, a closed terminal must not stop the run.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)


def interrupt_main_thread() -> None:
    """As Ctrl-C would, even if it is waiting in a system call."""
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


class _Terminated(KeyboardInterrupt):
    pass


@contextmanager
def unwinding_on_terminate() -> Iterator[None]:
    """A request to terminate runs the body's `finally` blocks, and then ends the process."""

    def unwind(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        raise _Terminated

    try:
        signal.signal(signal.SIGTERM, unwind)
        yield
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
    except _Terminated:
        sys.stdout.flush()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)

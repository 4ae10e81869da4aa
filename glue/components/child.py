"""One child process: its output, its log and its exit."""

import codecs
import math
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from ..core.errors import HIDDEN_FRAMES, LostError, StorageError
from ..system.files import open_to_append
from ..system.processes import Command, Start, describe_exit, line_buffered_pipe

_TAIL_BYTES, _TAIL_LINES = 8000, 20


class Child:
    """What it prints is shown, and added to `log`. A failure to write that is `log_failure`."""

    def __init__(self, start: Start, command: Command, is_python: bool, log: Path | None) -> None:
        self.status: int | None = None
        self.exited = threading.Event()
        self.is_stopping = False
        self.log_failure: StorageError | None = None
        self._log, self._stderr_tail = log, b""
        self._write_log(b"")
        if self.log_failure:
            raise self.log_failure
        out, child_out = os.pipe() if is_python else line_buffered_pipe()
        err, child_err = os.pipe()
        try:
            self.group = start(command, child_out, child_err)
        except OSError as error:
            os.close(out)
            os.close(err)
            raise LostError(f"cannot start {command.argv[0]}: {error.strerror}") from None
        finally:
            os.close(child_out)
            os.close(child_err)
        self._due = {self.group.terminate: math.inf, self.group.kill: math.inf}
        self._pumps = [_thread(self._pump, out, "stdout"), _thread(self._pump, err, "stderr")]

    def on_exit(self, *callbacks: Callable[[], None]) -> None:
        """Begin to wait for it. `callbacks` come once its output is in, before `exited` is set."""

        def wait() -> None:
            self.status = self.group.wait()
            self.wait_for_output(0.2)
            for callback in callbacks:
                callback()
            self.exited.set()

        _thread(wait)

    def stop(self, patience: float, grace: float) -> None:
        """Allow it `patience` seconds to exit, terminate it, and kill it `grace` seconds later."""
        self.is_stopping, now = True, time.monotonic()
        for send, delay in ((self.group.terminate, patience), (self.group.kill, patience + grace)):
            if due := self._due.get(send):
                self._due[send] = min(due, now + delay)
        self.send_due_signals()

    def send_due_signals(self) -> None:
        for send, due in list(self._due.items()):
            if due <= time.monotonic() and self._due.pop(send, 0) > 0:
                send()

    def wait(self, seconds: float) -> LostError | None:
        """Its `exit_error`, if it exits within so many seconds."""
        deadline = time.monotonic() + seconds
        while not self.exited.wait(min(0.01, seconds)):
            self.send_due_signals()
            if time.monotonic() >= deadline:
                return None
        return self.exit_error()

    def wait_for_output(self, seconds: float) -> None:
        for pump in self._pumps:
            pump.join(seconds)

    def exit_error(self) -> LostError:
        """How it exited, with the last that it wrote on standard error."""
        assert self.status is not None
        lines = self._stderr_tail.decode(errors="replace").splitlines()
        # A segfault's traceback has the user's frames first, and glue's would push them out.
        lines = [n for n in lines if not n.removeprefix('  File "').startswith(HIDDEN_FRAMES)]
        detail = "\n  ".join(["Its last lines on stderr:", *lines[-_TAIL_LINES:]]) if lines else ""
        return LostError(describe_exit(self.status), detail=detail)

    def _pump(self, descriptor: int, stream: Literal["stdout", "stderr"]) -> None:
        decode = codecs.getincrementaldecoder("utf-8")(errors="replace").decode
        # A terminal ends with an error where a pipe ends with no bytes.
        with suppress(OSError), open(descriptor, "rb", buffering=0) as source:
            while chunk := source.read(1 << 16):
                if stream == "stderr":
                    self._stderr_tail = (self._stderr_tail + chunk)[-_TAIL_BYTES:]
                self._write_log(chunk)
                with suppress(OSError, ValueError):  # nobody is reading, as after `| head`
                    getattr(sys, stream).write(decode(chunk))
                    getattr(sys, stream).flush()

    def _write_log(self, chunk: bytes) -> None:
        try:
            if self._log:
                with open(open_to_append(self._log), "ab") as log:
                    log.write(chunk)
        except OSError as error:
            self.log_failure = StorageError(f"cannot write {self._log}: {error.strerror}")


def _thread(target: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread

"""One child process: its output, its log and its exit."""

import codecs
import math
import os
import re
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from ..core.errors import HIDDEN_FRAMES, LostError, StorageError
from ..system.files import open_to_append
from ..system.processes import Command, Starter, describe_exit, line_buffered_pipe

_TAIL_BYTES, _TAIL_LINES = 8000, 20
_OWN_FRAME = re.compile(rf'  File "({"|".join(map(re.escape, HIDDEN_FRAMES))}).*line \d+ in ')


class Child:
    """What it prints is shown, and added to `log`. A failure to write that is `log_failure`."""

    def __init__(self, start: Starter, command: Command, is_python: bool, log: Path | None) -> None:
        self.status: int | None = None
        self.exited = threading.Event()
        self.log_failure: StorageError | None = None
        self._log, self._stderr_tail = log, b""
        self._write_log(b"")
        if self.log_failure:
            raise self.log_failure
        out, child_out = os.pipe() if is_python else line_buffered_pipe()
        self._pumps = [_thread(self._pump, out, "stdout")]
        with open(child_out, "wb"):  # if it cannot start, closing these ends the pumps
            err, child_err = os.pipe()
            self._pumps.append(_thread(self._pump, err, "stderr"))
            with open(child_err, "wb"):
                self.group = start(command, child_out, child_err)
        self._terminate_at = self._kill_at = math.inf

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
        now = time.monotonic()
        self._terminate_at = min(self._terminate_at, now + patience)
        self._kill_at = min(self._kill_at, now + patience + grace)
        self.send_due_signals()

    @property
    def is_stopping(self) -> bool:
        return self._kill_at < math.inf

    def send_due_signals(self) -> None:
        if (now := time.monotonic()) >= self._terminate_at:
            (self.group.kill if now >= self._kill_at else self.group.terminate)()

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
        lines = [line for line in lines if not _OWN_FRAME.match(line)]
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

"""Ctrl-C in a script that is its run's experiment: it ends the call, and the session lives on."""

import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any

from ..core.errors import Role
from ..core.status import ENVIRONMENT, RunStatus
from ..system.processes import interrupt_main_thread

_LONG_CALLS = ("rl_episode", "rl_episodes", "rl_evaluate")
_PATIENCE = 1.0  # with an environment that does not answer, outside a notebook

_open: list["HeldInterrupt"] = []  # all sessions share one handler
_in_a_call: list["HeldInterrupt"] = []


class HeldInterrupt:
    """The first during a call asks the host to return soon, and is raised once it has.

    Breaking into the call itself could leave the agent half-way through an update, and the link
    half-way through a message. A second Ctrl-C does just that.
    """

    def __init__(self, status: RunStatus) -> None:
        self._status, self._call = status, ""
        self._is_held, self._main_thread = False, threading.main_thread().ident
        # IPython puts its own handler back for each cell.
        self._is_interactive = hasattr(sys, "ps1")
        _open.append(self)
        self._install()

    def close(self) -> None:
        _open.remove(self)
        if not _open and signal.getsignal(signal.SIGINT) is _on_interrupt:
            with suppress(ValueError):
                signal.signal(signal.SIGINT, signal.default_int_handler)

    def during(self, call: str, make_call: Callable[[str, Any], Any], arguments: Any) -> Any:
        if threading.get_ident() != self._main_thread:
            return make_call(call, arguments)
        if self._is_interactive:
            self._install()
        self._call = call
        _in_a_call.append(self)
        try:
            return make_call(call, arguments)
        finally:
            _in_a_call.pop()
            if self._is_held:
                self._is_held, self._status.pause = False, 0
                raise KeyboardInterrupt from None

    def _install(self) -> None:
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            with suppress(ValueError):  # only the main thread has signals
                signal.signal(signal.SIGINT, _on_interrupt)

    def hold(self) -> None:
        if self._is_held:
            self._is_held, self._status.pause = False, 0
            raise KeyboardInterrupt
        self._is_held = True
        self._status.pause, self._status.wake = self._call in _LONG_CALLS, 1
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        """A script gives up on an environment that hangs. A notebook leaves that to its user."""
        while self._is_held:
            call = self._status.current_call()
            time.sleep(_PATIENCE)
            if not self._is_held or self._status.current_call() != call:
                continue
            if self._status.turn == ENVIRONMENT and not self._is_interactive:
                interrupt_main_thread()
            else:
                role: Role = "environment" if self._status.turn == ENVIRONMENT else "agent"
                what = f"the {role} to finish {self._status.latest_call(role)}"
                print(f"glue is waiting for {what}; another Ctrl-C stops at once.", file=sys.stderr)
            return


def _on_interrupt(number: int, frame: FrameType | None) -> None:
    if not _in_a_call:
        raise KeyboardInterrupt
    _in_a_call[-1].hold()

"""How long the host of an interrupted or failed run is given, and what the user is told meanwhile.

It gets as long as it takes to save the agent, and otherwise only a moment.
"""

import signal
import sys
import time

from ..core.board import AGENT, ENVIRONMENT, STOP_NOW, Board
from ..processes.child import Child

_TO_END_THE_EPISODE = 1.0
_TO_END_THE_CALL = 2.0
_TO_CLOSE_AFTER_A_FAILURE = 0.7
_TO_HEED_SIGTERM = 4.0


class Shutdown:
    def __init__(self, board: Board, failed: bool) -> None:
        self._board, self._failed = board, failed
        self._patience = _TO_CLOSE_AFTER_A_FAILURE if failed else _TO_END_THE_CALL
        self._began = self._episode_from = self._last_busy = time.monotonic()
        self._first_call = board.moment() if board.turn == AGENT else None
        self._may_save = True
        self._terminated = False
        self._announced: set[str] = set()

    def give_up_saving(self) -> None:
        """For an agent that has overrun `--timeout`."""
        self._may_save = False

    def has_waited_enough(self) -> bool:
        allowed = self._patience + (_TO_HEED_SIGTERM if self._owes_a_save() else 0)
        return not self._is_busy() and time.monotonic() - self._last_busy > allowed

    def advance(self, host: Child | None) -> None:
        """Called many times a second. `host` is None where the run is in this process."""
        now = time.monotonic()
        if host and host.exited.is_set():
            self._may_save = False
        if self._owes_a_save() and self._board.moment() == self._first_call:
            self._episode_from = now  # the episode still gets its time, after a long update
        if now - self._episode_from > _TO_END_THE_EPISODE:
            self._board.stop = STOP_NOW
        if self._is_busy():
            self._last_busy = now
            if now - self._began > self._patience:
                self._announce()
        elif host and (self._owes_a_save() or not self._failed):
            # It may be stuck in an environment of its own process, which SIGTERM breaks out of.
            if now - self._last_busy > self._patience + _TO_HEED_SIGTERM:
                host.signal(signal.SIGKILL)
            elif now - self._last_busy > self._patience and not self._terminated:
                self._terminated = True
                host.signal(signal.SIGTERM)

    def _owes_a_save(self) -> bool:
        return self._may_save and bool(self._board.unsaved)

    def _is_busy(self) -> bool:
        board = self._board
        if self._owes_a_save():
            return bool(board.finishing) or board.turn != ENVIRONMENT
        return bool(board.finishing) and not self._failed  # cleanups, after an interruption

    def _announce(self) -> None:
        board = self._board
        what = "the agent to be saved" if self._owes_a_save() else "the components to clean up"
        if board.turn == AGENT and not board.finishing:
            what = f"the agent to finish {board.latest_call('agent')}, so that it can be saved"
        if what not in self._announced:
            self._announced.add(what)
            escape = "Ctrl-C twice" if self._failed else "another Ctrl-C"
            why = "The run has failed, and glue" if self._failed else "glue"
            print(f"{why} is waiting for {what}; {escape} stops at once.", file=sys.stderr)

"""Where a run stands, kept in memory that the launcher can share.

The loop writes here before each call, so the launcher can show progress, time a call, and say
where a process was when it crashed, at no cost in messages.
"""

import ctypes
import inspect
import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self, TypeVar

from .errors import GlueError, Role
from .order import RULES

CALLS = ("start-up", *RULES)
NOBODY, AGENT, ENVIRONMENT = range(3)
GO, STOP_BETWEEN_EPISODES, STOP_NOW = range(3)

_Error = TypeVar("_Error", bound=GlueError)


class RunStatus(ctypes.Structure):
    stop: int  # this and the next two are what the launcher writes
    pause: int  # asks for the experiment's call to end soon, though the run goes on
    wake: int  # asks the loop to look up from a long episode, at the clock and at `stop`
    turn: int  # who is in a call
    agent_call: int  # the latest call to each side, as an index into CALLS
    env_call: int
    serial: int  # with `step`, tells one call from the next
    episode: int  # the episode under way, from 1; 0 before the first
    step: int
    finishing: int  # saving or cleaning up, which a stop should wait for
    unsaved: int  # the agent has training that is still to be saved
    episodes_done: int
    steps_done: int
    episodes_expected: int
    steps_expected: int
    recent_return: float

    @classmethod
    def shared(cls, folder: Path) -> Self:
        """The one that is kept in a file in this folder, which is made if need be."""
        if not (path := folder / "status").exists():
            path.write_bytes(bytes(ctypes.sizeof(cls)))
        with path.open("r+b") as file:
            return cls.from_buffer(mmap.mmap(file.fileno(), 0))

    @contextmanager
    def uninterrupted(self) -> Iterator[None]:
        """Work that a request to stop waits for."""
        self.finishing += 1
        try:
            yield
        finally:
            self.finishing -= 1

    def note_start_up(self, role: Role) -> None:
        setattr(self, "agent_call" if role == "agent" else "env_call", CALLS.index("start-up"))

    def latest_call(self, role: Role) -> str:
        return CALLS[self.agent_call if role == "agent" else self.env_call]

    def current_call(self) -> tuple[int, ...]:
        """Stays the same for just as long as one call lasts."""
        return self.turn, self.serial, self.step

    def steps_so_far(self) -> int:
        return self.steps_done + (self.step if self.episode > self.episodes_done else 0)

    def share_done(self) -> float | None:
        """How much of its budget the run has used, if the experiment has given one."""
        budgets = (
            (self.episodes_done, self.episodes_expected),
            (self.steps_so_far(), self.steps_expected),
        )
        return max((min(1, done / whole) for done, whole in budgets if whole), default=None)

    def add_position(self, error: _Error) -> _Error:
        if self.episode:
            error.episode, error.step = self.episode, self.step
        return error


RunStatus._fields_ = [
    (name, ctypes.c_double if kind is float else ctypes.c_int64)
    for name, kind in inspect.get_annotations(RunStatus).items()
]

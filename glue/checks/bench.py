"""What every check works with: fresh processes of the component, and a verdict."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from ..core.errors import CallTimeoutError, GlueError
from ..processes.child import Spawn
from ..processes.guest import Guest
from ..processes.names import Source
from ..processes.supervisor import Supervisor
from ..protocol.codec import pack


class CheckFailedError(Exception):
    pass


class NotExercisedError(Exception):
    pass


class Verdict(NamedTuple):
    name: str
    status: Literal["passed", "FAILED", "not exercised"]
    note: str = ""
    remedy: str = ""


@dataclass
class Bench:
    supervisor: Supervisor
    source: Source
    spawn: Spawn
    texts: Mapping[str, str]
    timeout: float

    @contextmanager
    def guest(self, shortcut: bool = False) -> Iterator[Guest]:
        """A new process, configured. Any call to it that outlasts the timeout fails."""
        waits: dict[int, float] = {}

        def watch() -> None:
            began = waits.setdefault(guest.connection.caller.last_id, time.monotonic())
            if time.monotonic() - began > self.timeout:
                raise CallTimeoutError(f"no reply within {self.timeout:g} s")

        with closing(Guest(self.supervisor, self.source, spawn=self.spawn)) as guest:
            try:
                guest.greet(self.timeout, shortcut)
                guest.configure({}, self.texts)
                guest.idle = watch
                yield guest
            except GlueError as error:
                raise guest.why(error) from None


class Check(NamedTuple):
    """`run` is a method of a suite. It may return a note."""

    name: str
    run: Callable[[Any], str | None]
    remedy: str
    capability: str | None

    def judge(self, suite: Any) -> Verdict:
        if self.capability and self.capability not in suite.capabilities:
            return Verdict(self.name, "not exercised", f"it does not announce {self.capability!r}")
        try:
            return Verdict(self.name, "passed", self.run(suite) or "")
        except NotExercisedError as reason:
            return Verdict(self.name, "not exercised", str(reason))
        except (CheckFailedError, GlueError) as error:
            return Verdict(self.name, "FAILED", str(error), self.remedy)


def check(name: str, remedy: str, needs: str | None = None) -> Callable[[Any], Check]:
    return lambda run: Check(name, run, remedy, needs)


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise CheckFailedError(complaint)


def require_same(one: list[Any], other: list[Any], what: str) -> None:
    for place, (first, second) in enumerate(zip(one, other, strict=False)):
        require(pack(first) == pack(second), f"{what}: they part at step {place}")
    require(len(one) == len(other), f"{what}: their lengths differ")

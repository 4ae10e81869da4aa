"""What every check works with: fresh processes of the component, and a verdict."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, Literal, NamedTuple

from ..core.errors import CallTimeoutError, GlueError, OrderError, UnsupportedError
from ..processes.child import Spawn
from ..processes.guest import Guest
from ..processes.names import Source
from ..processes.supervisor import Supervisor
from ..protocol.codec import pack
from ..protocol.messages import Hello


class CheckFailedError(Exception):
    pass


class NotExercisedError(Exception):
    pass


class Verdict(NamedTuple):
    name: str
    status: Literal["passed", "FAILED", "not exercised"]
    note: str = ""
    remedy: str = ""


class Bench:
    hello: Hello

    def __init__(
        self,
        supervisor: Supervisor,
        source: Source,
        spawn: Spawn,
        texts: Mapping[str, str],
        timeout: float,
    ) -> None:
        self._supervisor, self._source, self.spawn = supervisor, source, spawn
        self._texts, self._timeout = texts, timeout

    @contextmanager
    def guest(self, lane: bool = False) -> Iterator[Guest]:
        """A new process, configured. Any call to it that outlasts the timeout fails."""
        waits: dict[int, float] = {}

        def watch() -> None:
            began = waits.setdefault(guest.connection.caller.last_id, time.monotonic())
            if time.monotonic() - began > self._timeout:
                raise CallTimeoutError(f"no reply within {self._timeout:g} s")

        with closing(Guest(self._supervisor, self._source, spawn=self.spawn)) as guest:
            try:
                self.hello = guest.greet(self._timeout, lane)
                guest.configure({}, self._texts)
                guest.idle = watch
                yield guest
            except GlueError as error:
                raise guest.why(error) from None

    def need(self, capability: str) -> None:
        if capability not in self.hello.capabilities:
            raise NotExercisedError(f"it does not announce {capability!r}")


class Check(NamedTuple):
    name: str
    run: Callable[[Bench], str | None]
    remedy: str

    def judge(self, bench: Bench) -> Verdict:
        try:
            return Verdict(self.name, "passed", self.run(bench) or "")
        except NotExercisedError as reason:
            return Verdict(self.name, "not exercised", str(reason))
        except (CheckFailedError, GlueError) as error:
            return Verdict(self.name, "FAILED", str(error), self.remedy)


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise CheckFailedError(complaint)


def require_same(one: list[Any], other: list[Any], what: str) -> None:
    for place, (first, second) in enumerate(zip(one, other, strict=False)):
        require(pack(first) == pack(second), f"{what}: they part at step {place}")
    require(len(one) == len(other), f"{what}: their lengths differ")


def require_refusals(guest: Guest, early_call: str, arguments: dict[str, Any]) -> None:
    for call, expected in (("no_such_call", UnsupportedError), (early_call, OrderError)):
        try:
            guest.connection.caller.call(call, arguments)
        except expected:
            continue
        raise CheckFailedError(f"it answered {call}, where an {expected.kind!r} error is due")


def clean_exit(bench: Bench) -> None:
    bench.need("bye")
    with bench.guest() as guest:
        if guest.child is None:
            raise NotExercisedError("its process is not glue's to see")
    status = guest.child.status
    require(status == 0, f"after bye, it {guest.child.obituary().message}")


def speed(steps: Callable[[int], object]) -> str:
    count, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < 0.5:
        steps(batch := max(10, count // 4))
        count += batch
    return f"{count / elapsed:,.0f} steps a second"

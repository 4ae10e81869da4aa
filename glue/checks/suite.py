"""What a check is and works with, and the checks that agents and environments both take."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from ..components.child import Child
from ..components.handle import LinkedHandle, Options, open_component
from ..components.refs import ComponentRef
from ..components.spawner import Spawner
from ..core.checked import CheckedComponent
from ..core.errors import FinishedError, GlueError, OrderError, UnsupportedError
from ..protocol.codec import pack
from ..transport.lane import Lane
from ..transport.stream import Stream

_Checked = TypeVar("_Checked", bound=CheckedComponent)

_SHORTCUT_REMEDY = "Follow protocol.md on shortcuts, or do not announce this one."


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
class CheckContext:
    ref: ComponentRef
    spawner: Spawner
    timeout: float
    options: Options
    as_vector: bool = False  # how a trainer is to get its one copy of a task

    @contextmanager
    def open(self, shortcuts: bool = False) -> Iterator[LinkedHandle[Any]]:
        """A new process, configured."""
        options = self.options._replace(shortcuts=shortcuts)
        handle = open_component(self.ref, {}, self.spawner, self.timeout, options)
        try:
            handle.configure()
            yield handle
        finally:
            handle.close(cleanup=False)  # a fault in that is for one check to find, and not all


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
        except (NotExercisedError, FinishedError) as reason:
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


class Suite(Generic[_Checked]):
    def __init__(self, context: CheckContext, capabilities: Collection[str]) -> None:
        self.context, self.capabilities = context, capabilities

    @classmethod
    def checks(cls) -> list[Check]:
        """`plays` comes first, and those that need a capability last."""
        members = (member for base in reversed(cls.__mro__) for member in vars(base).values())
        found = (member for member in members if isinstance(member, Check))
        return sorted(found, key=lambda each: each.capability is not None)

    def init(self, component: _Checked) -> _Checked:
        """Initialise it, with the same seed each time."""
        raise NotImplementedError

    def play(self, component: _Checked) -> list[Any]:
        """What it returns over some episodes, for the same inputs each time."""
        raise NotImplementedError

    def play_on(self, component: _Checked) -> list[Any]:
        """The play in which a loaded copy must agree with its original."""
        return self.play(component)

    def early_step(self, component: _Checked) -> tuple[str, dict[str, Any]]:
        """A call, with its arguments, that is sound but for coming before a start."""
        raise NotImplementedError

    def stepper(self, component: _Checked) -> Callable[[], object]:
        """A function that takes one step, with no work of its own."""
        raise NotImplementedError

    @contextmanager
    def fresh(self, shortcut: bool = False, repeatable: bool = False) -> Iterator[_Checked]:
        with self.context.open(shortcut) as self.handle:
            component = self.init(self.handle.checked)
            if repeatable and not component.spec.repeatable:
                raise NotExercisedError("its spec says that a seed does not repeat it")
            yield component

    @check("plays", "Begin here, since the other checks need this one.")
    def plays(self) -> str:
        with self.fresh() as component:
            self.play(component)
            return component.spec.name_spaces()

    @check("same seed", "Draw every random number from init's seed, or say that it cannot repeat.")
    def same_seed(self) -> None:
        with self.fresh(repeatable=True) as component:
            first = self.play(component)
        with self.fresh() as component:
            require_same(first, self.play(component), "two processes with one seed")

    @check("init again", "Let init start afresh each time, with or without a cleanup first.")
    def init_again(self) -> None:
        with self.fresh() as component:
            first, spec = self.play(component), component.spec
            for later in ("a later one", "one after a cleanup"):
                require(self.init(component).spec.same_spaces(spec), "its spaces changed")
                again = self.play(component)
                if spec.repeatable:
                    require_same(first, again, f"the first init and {later}, with one seed")
                component.cleanup()

    @check("refusals", "Answer an unknown call with 'unsupported', and an early step with 'order'.")
    def refusals(self) -> None:
        with self.fresh() as component:
            early, arguments = self.early_step(component)
            for call, expected in (("no_such_call", UnsupportedError), (early, OrderError)):
                with suppress(expected):
                    self.handle.caller.call(call, arguments)
                    raise CheckFailedError(f"it answered {call}, where {expected.kind!r} is due")
            self.play(component)

    @check("speed", "")
    def speed(self) -> str:
        with self.fresh(shortcut=True) as component:
            step, count, start = self.stepper(component), 0, time.perf_counter()
            while (elapsed := time.perf_counter() - start) < 0.5:
                step()
                count += 1
        return f"{count / elapsed:,.0f} steps a second"

    @check("clean exit", "Reply to bye, and then exit with status 0.", needs="bye")
    def clean_exit(self) -> None:
        with self.context.open() as handle:
            if not isinstance(child := handle.process, Child):
                raise NotExercisedError("its process is not glue's to see")
        require(child.status == 0, f"after bye, it {child.exit_error().message}")

    @check("lane", _SHORTCUT_REMEDY, needs="lane")
    def lane(self) -> None:
        self._shortcut("lane", Lane)

    @check("stream", _SHORTCUT_REMEDY, needs="stream")
    def stream(self) -> None:
        self._shortcut("stream", Stream)

    @check("message", "Answer an unknown message with nil, or 'unsupported'.", needs="message")
    def message(self) -> None:
        with self.fresh() as component, suppress(UnsupportedError):
            component.message("a message that it does not know")

    @check("metrics", "Return a map from names to numbers.", needs="metrics")
    def metrics(self) -> str:
        with self.fresh() as component:
            self.play(component)
            return ", ".join(component.metrics())

    @check("save", "Save all that later episodes depend on, random streams included.", needs="save")
    def save(self) -> None:
        with self.fresh(repeatable=True) as component:
            self.play(component)
            state, expected = component.save(), self.play_on(component)
        with self.fresh() as component:
            component.load(state)
            require_same(expected, self.play_on(component), "the original and a loaded copy")

    def _shortcut(self, name: str, kind: type) -> None:
        with self.fresh() as component:
            expected = self.play(component)
        with self.fresh(shortcut=True) as component:
            taken, found = self.handle.link.shortcut, self.play(component)
        if not taken and self.context.ref.form == "served":
            raise NotExercisedError("its server is on another host")
        if name == "stream" and isinstance(taken, Lane):
            raise NotExercisedError("glue takes the lane where it can")
        require(isinstance(taken, kind), f"it refused the {name}")
        if component.spec.repeatable:
            require_same(expected, found, f"ZeroMQ and the {name}")

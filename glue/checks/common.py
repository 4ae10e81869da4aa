"""The checks that agents and environments both take."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Generic, TypeVar

from ..core.errors import OrderError, UnsupportedError
from ..core.slots import Slot
from ..processes.guest import Guest
from ..transport.lane import Lane
from ..transport.stream import Stream
from .bench import Bench, Check, CheckFailedError, NotExercisedError, check, require, require_same

_Slot = TypeVar("_Slot", bound=Slot)

_SHORTCUT_REMEDY = "Follow protocol.md on shortcuts, or do not announce this one."


class Suite(Generic[_Slot]):
    def __init__(self, bench: Bench, capabilities: Collection[str]) -> None:
        self.bench, self.capabilities = bench, capabilities

    @classmethod
    def checks(cls) -> list[Check]:
        """`plays` comes first, and those that need a capability last."""
        members = (member for base in reversed(cls.__mro__) for member in vars(base).values())
        found = (member for member in members if isinstance(member, Check))
        return sorted(found, key=lambda each: each.capability is not None)

    def slot_of(self, guest: Guest) -> _Slot:
        raise NotImplementedError

    def init(self, slot: _Slot) -> _Slot:
        """Initialise it, with the same seed each time."""
        raise NotImplementedError

    def play(self, slot: _Slot) -> list[Any]:
        """What it returns over some episodes, for the same inputs each time."""
        raise NotImplementedError

    def early_step(self, slot: _Slot) -> tuple[str, dict[str, Any]]:
        """A call, with its arguments, that is sound but for coming before a start."""
        raise NotImplementedError

    def stepper(self, slot: _Slot) -> Callable[[], object]:
        """A function that takes one step, with no work of its own."""
        raise NotImplementedError

    @contextmanager
    def fresh(self, shortcut: bool = False, repeatable: bool = False) -> Iterator[_Slot]:
        with self.bench.guest(shortcut) as self.guest:
            slot = self.init(self.slot_of(self.guest))
            if repeatable and not slot.spec.repeatable:
                raise NotExercisedError("its spec says that a seed does not repeat it")
            yield slot

    @check("plays", "Mend this first: the other checks need it.")
    def plays(self) -> str:
        with self.fresh() as slot:
            self.play(slot)
            return slot.spec.name_spaces()

    @check("same seed", "Draw every random number from init's seed, or say that it cannot repeat.")
    def same_seed(self) -> None:
        with self.fresh(repeatable=True) as slot:
            first = self.play(slot)
        with self.fresh() as slot:
            require_same(first, self.play(slot), "two processes with one seed")

    @check("init again", "Let init start afresh each time, with or without a cleanup first.")
    def init_again(self) -> None:
        with self.fresh() as slot:
            first, spec = self.play(slot), slot.spec
            for later in ("a later one", "one after a cleanup"):
                require(self.init(slot).spec.same_spaces(spec), "its spaces changed")
                again = self.play(slot)
                if spec.repeatable:
                    require_same(first, again, f"the first init and {later}, with one seed")
                slot.cleanup()

    @check("refusals", "Answer an unknown call with 'unsupported', and an early step with 'order'.")
    def refusals(self) -> None:
        with self.fresh() as slot:
            early, arguments = self.early_step(slot)
            for call, expected in (("no_such_call", UnsupportedError), (early, OrderError)):
                with suppress(expected):
                    self.guest.connection.caller.call(call, arguments)
                    raise CheckFailedError(f"it answered {call}, where {expected.kind!r} is due")
            self.play(slot)

    @check("speed", "")
    def speed(self) -> str:
        with self.fresh(shortcut=True) as slot:
            step, count, start = self.stepper(slot), 0, time.perf_counter()
            while (elapsed := time.perf_counter() - start) < 0.5:
                step()
                count += 1
        return f"{count / elapsed:,.0f} steps a second"

    @check("clean exit", "Reply to bye, and then exit with status 0.", needs="bye")
    def clean_exit(self) -> None:
        with self.bench.guest() as guest:
            if guest.child is None:
                raise NotExercisedError("its process is not glue's to see")
        require(guest.child.status == 0, f"after bye, it {guest.child.obituary().message}")

    @check("lane", _SHORTCUT_REMEDY, needs="lane")
    def lane(self) -> None:
        self._shortcut("lane", Lane)

    @check("stream", _SHORTCUT_REMEDY, needs="stream")
    def stream(self) -> None:
        self._shortcut("stream", Stream)

    @check("message", "Answer an unknown message with nil, or 'unsupported'.", needs="message")
    def message(self) -> None:
        with self.fresh() as slot, suppress(UnsupportedError):
            slot.message("a message that it does not know")

    @check("metrics", "Return a map from names to numbers.", needs="metrics")
    def metrics(self) -> str:
        with self.fresh() as slot:
            self.play(slot)
            return ", ".join(slot.metrics())

    @check("save", "Save all that later episodes depend on, random streams included.", needs="save")
    def save(self) -> None:
        with self.fresh(repeatable=True) as slot:
            self.play(slot)
            state, expected = slot.save(), self.play(slot)
        with self.fresh() as slot:
            slot.load(state)
            require_same(expected, self.play(slot), "the original and a loaded copy")

    def _shortcut(self, name: str, kind: type) -> None:
        with self.fresh() as slot:
            expected = self.play(slot)
        with self.fresh(shortcut=True) as slot:
            taken, found = self.guest.connection.link.shortcut, self.play(slot)
        if not taken and self.bench.source.form == "served":
            raise NotExercisedError("its server is on another host")
        if name == "stream" and isinstance(taken, Lane):
            raise NotExercisedError("glue takes the lane where it can")
        require(isinstance(taken, kind), f"it refused the {name}")
        if slot.spec.repeatable:
            require_same(expected, found, f"ZeroMQ and the {name}")

"""Filling a slot with a component, wherever that runs."""

import os
import platform
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from ..core import parameters
from ..core.board import Board
from ..core.errors import GlueError, Role
from ..core.randomness import OwnProcess, Randomness, SharedProcess
from ..core.slots import Slot
from ..processes.connection import Connection, hello_patience
from ..processes.dependencies import DependencyWatch
from ..processes.digests import digest, digests
from ..processes.loading import Loaded, blaming, introduce, load_seeded
from ..processes.names import Source, locate
from ..processes.sources import named_files
from ..protocol.messages import Hello
from ..protocol.proxies import AgentProxy, EnvironmentProxy
from ..results.manifest import Choice, Component
from ..transport import keys
from ..transport.remote import dial_server
from ..transport.waiting import Idle
from ..transport.wire import Listener
from .control import Control
from .plan import Plan
from .trace import Traced

_Slot = TypeVar("_Slot", bound=Slot)


@dataclass
class Venue:
    """What the seats of one run share. `classes` stand in for names, in-process only.

    `watch` is on this process, where the run has a folder to record its dependencies in.
    """

    plan: Plan
    control: Control
    board: Board
    private: Path
    idle: Idle
    watch: DependencyWatch | None
    classes: Mapping[str, type] = field(default_factory=dict)

    @property
    def for_shortcuts(self) -> Path | None:
        return None if self.plan.transport == "zmq" else self.private

    def summon(self, label: str, role: Role, source: Source | None, seed: int) -> Listener:
        """Have the launcher start a component, and listen for it."""
        foreign = source is not None and not source.is_python
        listener = Listener(self.private, self.idle, tcp=foreign)
        contact = listener.contact.as_environment() | {"GLUE_SEED": str(seed)}
        self.control.start(
            label=label, role=role, name=source.name if source else "", contact=contact
        )
        return listener

    def depend_on_named_files(self, source: Source | None, record: Component) -> None:
        named = named_files(source.argv if source else (), record.params)
        self.control.depend(files={os.path.abspath(f): digest(f) for f in named}, versions={})

    def report_own_dependencies(self) -> None:
        if self.watch:
            news = self.watch.take_unreported()
            glues_own = (self.private, keys.folder(), self.plan.load_agent or self.private)
            for path in list(news.files):
                if any(Path(path).is_relative_to(os.path.abspath(own)) for own in glues_own):
                    del news.files[path]
            self.control.depend(files=news.files, versions=news.versions)


def settle(
    hello: Hello, choice: Choice, source: Source | None, defaults: Mapping[str, Any]
) -> tuple[dict[str, Any], Component]:
    """The parameters to give a component, and its entry in run.json."""
    with blaming(hello.role):
        given = parameters.resolve(hello.parameters, {**defaults, **choice.params}, choice.texts)
    resolved = parameters.with_defaults(hello.parameters, given)
    files = hello.files | digests(named_files(source.argv if source else (), resolved), Path.cwd())
    served = {"component": hello.name, **resolved} if source and source.form == "served" else {}
    return given, Component(choice.name, resolved, files, hello.capabilities, choice, served)


class Seat(Generic[_Slot]):
    """Making a seat starts its process, so that several start side by side before `open`.

    `seed` is for whatever a Python component draws as it is imported and constructed.
    """

    slot: _Slot
    hello: Hello
    given: dict[str, Any]
    record: Component

    def __init__(
        self,
        venue: Venue,
        kind: type[_Slot],
        choice: Choice,
        label: str,
        seed: int,
        hosted: bool = False,
    ) -> None:
        self.choice, self.label, self.seed = choice, label, seed
        self._venue, self._kind = venue, kind
        self._connection: Connection | None = None
        self._class = venue.classes.get(choice.name)
        self.source = (
            Source(choice.name, "module", kind.role)
            if self._class
            else locate(choice.name, kind.role)
        )
        self.here = self.source.is_python and (hosted or venue.plan.transport == "inprocess")
        self.shares_process = self.here and not hosted
        self._randomness_here = OwnProcess() if hosted else SharedProcess()
        if not self.here and self.source.form != "served":
            self._connection = Connection(venue.summon(label, kind.role, self.source, seed))

    def open(self, defaults: Mapping[str, Any] | None = None, saved_as: str | None = None) -> _Slot:
        """Shake hands and set parameters. `defaults` apply if its name is `saved_as`."""
        role = self._kind.role
        if self.here:
            loaded = self._load()
            self.hello = loaded.hello
        else:
            self.hello = self._greet()
        defaults = defaults if defaults and self.hello.name == saved_as else {}
        self.given, self.record = settle(self.hello, self.choice, self.source, defaults)
        self._venue.depend_on_named_files(self.source, self.record)
        if self._connection is None:
            randomness: Randomness = self._randomness_here
            component = loaded.construct_seeded(self.given, self._randomness_here, self.seed)
        else:
            self._connection.configure(self.given, self.seed)
            randomness = self._connection.randomness()
            component = (AgentProxy if role == "agent" else EnvironmentProxy)(
                self._connection.caller
            )
        if self._venue.plan.trace:
            component = Traced(component)
        self.slot = self._kind(component, self.hello.capabilities, self._venue.board, randomness)
        return self.slot

    def report_dependencies(self) -> None:
        """Add what its process has read to the run's fingerprint, if it is still there to say."""
        with suppress(GlueError):
            news = self._connection.dependencies() if self._connection else None
            # Another machine's files cannot be looked at again, nor a server's libraries.
            if news and news.machine == platform.node():
                versions = {} if self.source.form == "served" else news.versions
                self._venue.control.depend(files=news.files, versions=versions)

    @property
    def reachable(self) -> bool:
        """Open, initialised, and not stuck in a call that was given up."""
        stuck = self._connection is not None and self._connection.caller.unanswered
        return hasattr(self, "slot") and self.slot.state != "new" and not stuck

    def close(self) -> None:
        try:
            if self.reachable:
                self.slot.cleanup()
        finally:
            if connection := self._connection:
                self._connection = None
                # Released first, so that the launcher expects the exit.
                with suppress(GlueError):
                    self._venue.control.release(label=self.label, agreed=connection.can_leave)
                connection.close()

    def _load(self) -> Loaded:
        if self._class is None:
            return load_seeded(self.source, self._randomness_here, self.seed)
        with blaming(self._kind.role):
            return introduce(self._class, self._kind.role)

    def _greet(self) -> Hello:
        venue, role = self._venue, self._kind.role
        if self._connection is None:
            with blaming(role):
                self._connection = Connection(dial_server(self.source.target, venue.idle))
        seconds = hello_patience(self.source, venue.plan.timeout)
        return self._connection.greet(role, seconds, venue.for_shortcuts)

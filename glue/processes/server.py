"""`glue serve`: a front end that relays one caller at a time to a component that it supervises.

The front end is never inside a step itself, so it can always tell a second caller that it is busy.
"""

import sys
from collections.abc import Mapping
from typing import Any

import msgspec

from ..core import parameters
from ..core.errors import (
    BusyError,
    GlueError,
    IncompatibleError,
    LostError,
    OrderError,
    ParameterError,
    UnsupportedError,
)
from ..core.order import RULES
from ..core.spec import TaskSpec
from ..core.values import plain
from ..protocol.codec import MALFORMED, decoder, joined, malformed
from ..protocol.dispatcher import Dispatcher, handlers_of, refusal
from ..protocol.messages import Hello, check_version
from ..transport.counter import Counter, Visitor
from ..transport.wire import TICK
from .guest import Guest
from .names import Source
from .supervisor import Supervisor

_decode = decoder(tuple[int, str, msgspec.Raw])


class Server:
    """With `keep`, an agent is initialised once, and so goes on learning from run to run."""

    _params: dict[str, Any] | None
    _kept: TaskSpec | None

    def __init__(
        self,
        source: Source,
        texts: Mapping[str, str],
        keep: bool,
        counter: Counter,
        supervisor: Supervisor,
    ) -> None:
        self._source, self._keep = source, keep
        self._counter, self._supervisor = counter, supervisor
        self._owner: Visitor | None = None
        self._own = Dispatcher(
            handlers_of(self, "hello", "configure", "bye", "agent_init", "env_init")
        )
        self._start()
        self._defaults = parameters.resolve(
            [msgspec.structs.replace(p, required=False) for p in self._hello.parameters], {}, texts
        )
        if self._hello.role == "experiment":
            raise ParameterError("only agents and environments can be served")
        if keep and self._hello.role != "agent":
            raise ParameterError("--keep is for agents")
        if keep:
            self._own.handlers["agent_cleanup"] = lambda: None

    def serve_forever(self) -> None:
        while True:
            received = self._counter.receive(TICK)
            is_owner = received is not None and received[0] == self._owner
            if self._owner and not is_owner and not self._counter.is_present(self._owner):
                _say("the caller vanished")
                self._end_session()
            if received:
                self._answer(*received)
            elif not self._owner and (child := self._guest.child) and child.exited.is_set():
                _say(f"the component {child.obituary().message}; starting it again")
                self._restart()

    def close(self) -> None:
        self._guest.close()

    def hello(self, version: Any = None) -> Hello:
        check_version(version)
        declared = [
            msgspec.structs.replace(p, default=self._defaults[p.name], required=False)
            if p.name in self._defaults
            else p
            for p in self._hello.parameters
        ]
        capabilities = sorted(
            {*self._hello.capabilities, "configure", "bye"} - {"lane", "defaults"}
        )
        return msgspec.structs.replace(self._hello, parameters=declared, capabilities=capabilities)

    def configure(self, params: dict[str, Any]) -> None:
        given = parameters.resolve(self._hello.parameters, self._defaults | plain(params), {})
        if self._params is None:
            self._guest.connection.configure(given)
            self._params = given
        elif any(self._in_force().get(name) != given[name] for name in params):
            raise ParameterError(f"the kept agent was made with {self._params}, and stays so")

    def bye(self) -> None:
        self._leaving = True

    def env_init(self, seed: Any) -> Any:
        result = plain(self._guest.connection.caller.call("env_init", {"seed": seed}))
        self._guest.connection.link.reserve(TaskSpec.from_data(result.get("spec")).step_bytes())
        return result

    def agent_init(self, spec: Any, seed: Any) -> Any:
        task, caller = TaskSpec.from_data(spec), self._guest.connection.caller
        if self._kept is None:
            self._initialised = plain(caller.call("agent_init", {"spec": spec, "seed": seed}))
            self._guest.connection.link.reserve(task.step_bytes())
            self._kept = task if self._keep else None
        elif not self._kept.same_spaces(task):
            raise IncompatibleError(f"the kept agent learned with {self._kept.name_spaces()}")
        elif "freeze" in self._hello.capabilities:
            caller.call("agent_freeze", {"frozen": False})
        return self._initialised

    def _in_force(self) -> dict[str, Any]:
        return parameters.with_defaults(self._hello.parameters, self._params or {})

    def _answer(self, visitor: Visitor, request: bytes) -> None:
        number = 0
        try:
            try:
                number, call, _ = _decode(request)
            except MALFORMED as error:
                raise malformed(error, request) from None
            self._admit(visitor, call)
            reply = self._relay(call, request)
        except GlueError as error:
            reply = refusal(number, error)
        if visitor != self._owner:
            self._counter.reply(visitor, reply)
            return
        broken = self._stuck or self._guest.connection.caller.unanswered
        if broken:
            reply = refusal(number, self._guest.why(LostError("it closed its connection")))
        self._counter.reply(visitor, reply)
        if broken or self._leaving:
            self._end_session(restart=broken)

    def _admit(self, visitor: Visitor, call: str) -> None:
        if self._owner is None and call == "hello":
            self._owner = visitor
            _say("a session began")
        if self._owner is None:
            raise OrderError("this server has no session with you; hello comes first")
        if visitor != self._owner:
            raise BusyError("the server is busy with another session")

    def _relay(self, call: str, request: bytes) -> bytes:
        if call in self._own.handlers:
            return joined(self._own.answer(request))
        if call not in RULES and not call.startswith("batch_"):
            raise UnsupportedError(f"a server does not pass on {call[:80]!r}")
        self._stuck = True
        self._guest.connection.link.send(request)
        reply = bytes(self._guest.connection.link.receive())
        self._stuck = False
        return reply

    def _meanwhile(self) -> None:
        """Mind the counter while the component is in a long call."""
        if self._owner is None:
            return
        if not self._keep and not self._counter.is_present(self._owner):
            raise LostError("the caller vanished")
        while received := self._counter.receive(0):
            if received[0] != self._owner:
                self._answer(*received)

    def _end_session(self, restart: bool = False) -> None:
        self._owner, self._leaving = None, False
        _say("the session ended")
        if restart or self._kept is None:
            self._restart()

    def _restart(self) -> None:
        """A new process for each session, so that nothing leaks from one run to the next."""
        self._guest.close()
        self._start()

    def _start(self) -> None:
        self._guest = Guest(self._supervisor, self._source, self._meanwhile)
        self._hello = self._guest.greet()
        self._params = self._kept = None
        self._stuck = self._leaving = False


def _say(news: str) -> None:
    print(f"glue serve: {news}", file=sys.stderr, flush=True)

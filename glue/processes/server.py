"""`glue serve`: a front end that admits one caller at a time to a component that it supervises.

The front end is never inside a step itself, so it can always tell a second caller that it is busy.
"""

import sys
from collections.abc import Mapping
from time import monotonic

from ..core.errors import BusyError, GlueError, OrderError, StoppedError
from ..protocol.codec import Buffer
from ..protocol.dispatcher import heading, refusal
from ..transport.counter import Counter
from ..transport.visit import Visit
from ..transport.waiting import TICK, DisconnectedError
from .guest import Guest
from .names import Source
from .relay import Relay
from .served import KeptAgent, Served
from .supervisor import Supervisor

_TO_FINISH_A_CALL = 1.0  # for which the next caller is kept waiting, and not turned away


class Server:
    def __init__(
        self,
        source: Source,
        texts: Mapping[str, str],
        keep: bool,
        counter: Counter,
        supervisor: Supervisor,
    ) -> None:
        self._source, self._texts, self._keep = source, texts, keep
        self._counter, self._supervisor = counter, supervisor
        self._visit: Visit | None = None
        self._fault: GlueError | None = None
        self._caller_left_at: float | None = None
        self._start()

    def serve_forever(self) -> None:
        while True:
            if not (arrival := self._counter.receive(TICK)):
                self._revive()
                continue
            number, call = heading(arrival.message)
            if call != "hello":
                early = OrderError("this server has no session with you; hello comes first")
                self._counter.reply(arrival.visitor, refusal(number, early))
                continue
            if self._fault or self._served.is_stale():
                self._restart()
            if self._fault:
                self._counter.reply(arrival.visitor, refusal(number, self._fault))
            else:
                self._serve(Visit(self._counter, arrival, _busy))

    def close(self) -> None:
        self._guest.close()

    def _serve(self, visit: Visit) -> None:
        _say("a session began")
        self._visit, self._caller_left_at = visit, None
        try:
            Relay(visit, self._served).run()
        except GlueError as error:
            _say("the caller vanished" if isinstance(error, DisconnectedError) else str(error))
        self._visit = None
        _say("the session ended")
        if self._guest.connection.caller.unanswered or not self._served.reusable:
            self._restart()

    def _meanwhile(self) -> None:
        """Mind the counter during a long call, which only a kept agent finishes for nobody."""
        if not self._visit:
            return
        self._visit.turn_others_away()
        if self._visit.goes_on():
            return
        if not self._keep:
            raise StoppedError("the caller vanished")
        self._caller_left_at = self._caller_left_at or monotonic()
        if monotonic() - self._caller_left_at > _TO_FINISH_A_CALL:
            while arrival := self._counter.receive(0):
                stuck = BusyError("the server is busy: its kept agent is still in an earlier call")
                self._counter.reply(arrival.visitor, refusal(heading(arrival.message)[0], stuck))

    def _revive(self) -> None:
        if not self._fault and (child := self._guest.child) and child.exited.is_set():
            _say(f"the component {child.obituary().message}; starting it again")
            self._restart()

    def _restart(self) -> None:
        """A new process for each session, so that nothing leaks from one run to the next."""
        self._guest.close()
        try:
            self._start()
        except GlueError as error:  # as after a bad edit, which the next caller is to hear of
            _say(f"the component cannot be started: {error}")
            self._fault = error

    def _start(self) -> None:
        self._guest = Guest(self._supervisor, self._source, self._meanwhile)
        self._served = (KeptAgent if self._keep else Served)(self._guest, self._texts)
        self._fault = None


def _busy(request: Buffer) -> bytes:
    return refusal(heading(request)[0], BusyError("the server is busy with another session"))


def _say(news: str) -> None:
    print(f"glue serve: {news}", file=sys.stderr, flush=True)

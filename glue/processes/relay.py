"""One session of `glue serve`: requests passed to the component, and its replies back."""

import select
from contextlib import closing
from time import monotonic

from ..core.errors import GlueError
from ..core.order import RULES
from ..protocol.codec import Buffer, Encoded, unpack
from ..protocol.dispatcher import Dispatcher, handlers_of, heading, refusal
from ..transport.links import AnsweringEnd
from ..transport.visit import Visit
from ..transport.waiting import TICK
from .served import Served

_COMPONENTS_CALLS = {
    *RULES,
    *("batch_init", "batch_start", "batch_step"),
    *("generators_seed", "generators_save", "generators_load", "dependencies"),
}


class Relay(Dispatcher):
    def __init__(self, visit: Visit, served: Served) -> None:
        own = handlers_of(served, "hello", "configure", "agent_") | {"bye": self._bye}
        super().__init__(own, self._explain)
        self._visit, self._served, self._connection = visit, served, served.guest.connection
        self._passed_on = _COMPONENTS_CALLS - own.keys()
        self._over = False
        self._loss: GlueError | None = None

    def run(self) -> None:
        """Raises what ended the session, if that was a fault."""
        with closing(AnsweringEnd(self._visit, self)) as end:
            while not self._over:
                due = monotonic() + TICK  # a caller on a lane never passes the counter
                while not self._over and monotonic() < due:
                    end.answer()
                self._visit.turn_others_away()
        if self._connection.handed_over:
            self._stand_by()
        if self._loss:
            self._visit.send(refusal(0, self._loss))  # nobody will read its lane any more
            if not self._connection.handed_over or self._served.has_crashed:
                raise self._loss

    def answer(self, request: Buffer) -> Encoded:
        number, call = heading(request)
        try:
            if call in self._passed_on:
                return self._connection.caller.relay(request)
            if call == "lane" and self._served.can_be_handed_over:
                reply = self._connection.caller.relay(request)
                self._over = self._connection.handed_over = unpack(reply)[1] is None
                return reply
        except GlueError as error:
            return refusal(number, self._explain(error))
        return super().answer(request)

    def _bye(self) -> None:
        self._over = True

    def _explain(self, error: GlueError, call: str | None = None) -> GlueError:
        error = self._served.guest.why(error)
        if self._connection.caller.unanswered:
            self._loss, self._over = error, True
        return error

    def _stand_by(self) -> None:
        """The two share a lane, and only what is too large for it passes here."""
        visit, wire = self._visit, self._connection.wire
        try:
            while True:
                wire.check()
                if visit.has_message():
                    wire.send(visit.receive())
                elif wire.has_message():
                    visit.send(wire.receive())
                else:
                    select.select([visit.fileno(), wire.fileno()], [], [], TICK)
        except GlueError as error:  # which may be only its exit after bye
            self._loss = self._served.guest.why(error)

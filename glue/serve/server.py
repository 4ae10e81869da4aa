"""`glue serve`: a front end that admits one caller at a time to a component that it supervises.

The front end is never inside a step itself, so it can always tell a second caller that it is busy.
"""

import sys
from functools import partial
from time import monotonic

from ..components.handle import Options, open_component
from ..components.refs import ComponentRef
from ..components.spawner import Supervisor
from ..core.errors import BusyError, GlueError, OrderError, StoppedError
from ..protocol.codec import Buffer
from ..protocol.dispatcher import id_and_call, refusal
from ..transport.waiting import TICK, DisconnectedError
from .listener import ClientSession, ServerSocket
from .relay import KeptAgent, Relay, ServedComponent

_TO_FINISH_A_CALL = 1.0  # for which the next caller is kept waiting, and not turned away


class Server:
    """`options.cli_params` are defaults, which a caller's own parameters override."""

    def __init__(
        self,
        ref: ComponentRef,
        socket: ServerSocket,
        supervisor: Supervisor,
        timeout: float | None,
        options: Options,
        keep: bool,
    ) -> None:
        self._socket, self._keep, self._defaults = socket, keep, options.cli_params
        options = options._replace(cli_params={}, idle=self._during_call)
        self._open = partial(open_component, ref, {}, supervisor, timeout, options)
        # A call can only be timed or traced if it passes through here.
        self._may_hand_over = not (timeout or options.trace)
        self._session: ClientSession | None = None
        self._supervisor = supervisor
        self._fault: GlueError | None = None
        self._caller_left_at: float | None = None
        self._start()

    def serve_forever(self) -> None:
        while True:
            if not (request := self._socket.receive(TICK)):
                self._restart_if_exited()
                continue
            number, call = id_and_call(request.message)
            if call != "hello":
                early = OrderError("this server has no session with you; hello comes first")
                self._socket.reply(request.client, refusal(number, early))
                continue
            if self._fault or self._served.is_stale():
                self._restart()
            if self._fault:
                self._socket.reply(request.client, refusal(number, self._fault))
            else:
                self._serve(ClientSession(self._socket, request, _busy))

    def close(self) -> None:
        self._handle.close()

    def _serve(self, session: ClientSession) -> None:
        _say("a session began")
        self._session, self._caller_left_at = session, None
        try:
            Relay(session, self._served, self._may_hand_over).run()
        except GlueError as error:
            _say("the caller vanished" if isinstance(error, DisconnectedError) else str(error))
        self._session = None
        if failure := self._supervisor.log_failure:
            _say(failure.message)
        _say("the session ended")
        if self._handle.caller.unanswered or not self._served.reusable:
            self._restart()

    def _during_call(self) -> None:
        """Answer other callers during a long call. Only a kept agent finishes one for nobody."""
        if not self._session:
            return
        self._session.refuse_others()
        if self._session.is_connected():
            return
        if not self._keep:
            raise StoppedError("the caller vanished")
        self._caller_left_at = self._caller_left_at or monotonic()
        if monotonic() - self._caller_left_at > _TO_FINISH_A_CALL:
            while request := self._socket.receive(0):
                stuck = BusyError("the server is busy: its kept agent is still in an earlier call")
                self._socket.reply(request.client, refusal(id_and_call(request.message)[0], stuck))

    def _restart_if_exited(self) -> None:
        if not self._fault and (process := self._handle.process) and (error := process.wait(0)):
            _say(f"the component {error.message}; starting it again")
            self._restart()

    def _restart(self) -> None:
        """A new process for each session, so that nothing leaks from one run to the next."""
        if self._served.reusable:
            _say("the kept agent has lost what it had learned")
            self._served.reusable = False
        self._handle.close()
        try:
            self._start()
        except GlueError as error:  # as after a bad edit, which the next caller is to be told of
            _say(f"the component cannot be started: {error}")
            self._fault = error

    def _start(self) -> None:
        self._handle = self._open()
        self._served = (KeptAgent if self._keep else ServedComponent)(self._handle, self._defaults)
        self._fault = None


def _busy(request: Buffer) -> bytes:
    return refusal(id_and_call(request)[0], BusyError("the server is busy with another session"))


def _say(message: str) -> None:
    print(f"glue serve: {message}", file=sys.stderr, flush=True)

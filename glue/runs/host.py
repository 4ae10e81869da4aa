"""The host: it seats the components, answers the experiment, and closes the run in good order."""

import mmap
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from ..core.board import AGENT, NOBODY, STOP_NOW, Board
from ..core.errors import (
    GlueError,
    OrderError,
    StoppedError,
    StorageError,
    UnsupportedError,
    UsageError,
)
from ..core.randomness import OwnProcess
from ..core.seeds import derive
from ..processes.conducting import conduct
from ..processes.connection import hello_patience, patience
from ..processes.dependencies import DependencyWatch
from ..processes.lifetime import lifetime
from ..processes.loading import blaming, load_seeded
from ..processes.names import locate
from ..protocol.caller import Caller
from ..protocol.codec import unpack
from ..protocol.dispatcher import DirectLink, Dispatcher, handlers_of
from ..protocol.messages import VERSION, Fault, Hello, read_hello
from ..results.manifest import Choice
from ..transport.links import AnsweringEnd
from ..transport.waiting import DisconnectedError
from .control import Control, PipeLink, control_over
from .plan import Plan
from .seats import Venue, settle
from .service import SessionService
from .stage import Stage
from .trace import traced


def shared_board(private: Path) -> Board:
    with (private / "board").open("r+b") as file:
        return Board.from_buffer(mmap.mmap(file.fileno(), 0))


class Host:
    def __init__(
        self, plan: Plan, control: Control, private: Path, classes: Mapping[str, type]
    ) -> None:
        self.dispatcher = Dispatcher(
            handlers_of(self, "hello", "dependencies", "bye"), self._refused
        )
        self.failure: GlueError | None = None
        self._plan, self._control, self._board = plan, control, shared_board(private)
        watch = DependencyWatch(since_start=plan.transport == "inprocess") if plan.folder else None
        self._venue = Venue(plan, control, self._board, private, self._check_stop, watch, classes)
        self._stage = Stage(self._venue)
        self._source = locate(plan.experiment.name, "experiment") if plan.experiment else None
        self._seed = derive(plan.seed, "experiment")
        self._end: AnsweringEnd | None = None
        self._greeted = self._over = self._closed = False

    def run(self) -> None:
        """A whole run, with a Python experiment in this process if the transport says so."""
        source = self._source
        with self._running():
            if source and source.is_python and self._plan.transport == "inprocess":
                self.open(experiment_here=True)
                load = partial(load_seeded, source, OwnProcess(), self._seed)
                conduct(Caller(DirectLink(self.dispatcher)), load, None)
            else:
                self.open(experiment_here=False)
                self._serve()

    def open(self, experiment_here: bool) -> None:
        self._stage.summon()
        if not experiment_here:
            self._wire = self._venue.summon("experiment", "experiment", self._source, self._seed)
            self._end = AnsweringEnd(self._wire, self.dispatcher)
        self._stage.open()

    def _serve(self) -> None:
        """Answer an experiment in another process until it has finished."""
        end, board = self._end, self._board
        assert end is not None
        try:
            seconds = hello_patience(self._source, self._plan.timeout) if self._source else None
            with blaming("experiment"), patience(self._wire, seconds):
                end.answer()
            while not self._over:
                end.answer()
                board.turn = NOBODY
        except DisconnectedError as error:
            attached = self._source and self._source.form == "attached"
            if not (attached and self._greeted and self._stage.loop.env.state == "new"):
                raise error.at("experiment") from None
            self._over = True

    def hello(
        self,
        version: Any = None,
        name: Any = "",
        capabilities: Any = (),
        parameters: Any = (),
        files: Any = None,
    ) -> dict[str, Any]:
        if self._greeted:
            raise OrderError("hello was already said")
        said = {"version": version, "name": name, "parameters": parameters, "files": files or {}}
        with blaming("experiment"):
            hello = read_hello({**said, "role": "experiment", "capabilities": capabilities})
        # run.json says so too, but it is data that anyone may have written.
        if self._plan.resume and "resume" not in hello.capabilities:
            raise UnsupportedError("it cannot be resumed", role="experiment")
        params, record = settle(
            hello, self._plan.experiment or Choice(hello.name), self._source, {}
        )
        self._control.introduce(role="experiment", component=record)
        self._venue.depend_on_named_files(self._source, record)
        self._greeted = True
        may_swap = not (self._plan.resume or (self._source and self._source.form == "attached"))
        handlers = handlers_of(SessionService(self._stage, self._venue, may_swap), "rl_")
        for call, handler in handlers.items():
            self.dispatcher.handlers[call] = traced(call, handler) if self._plan.trace else handler
        params = hello.complete(params)
        return {"version": VERSION, "seed": self._seed, "params": params, **self._shortcuts(hello)}

    def dependencies(
        self, machine: str, files: dict[str, str | None], versions: dict[str, str]
    ) -> None:
        self._control.depend(files=files, versions=versions)

    def _shortcuts(self, hello: Hello) -> dict[str, str | None]:
        end, private = self._end, self._venue.for_shortcuts
        if not (end and private):
            return {"lane": None, "stream": None}
        stream = end.offer_stream(private) if "stream" in hello.capabilities else None
        return {"lane": private.name, "stream": stream}

    def bye(self, error: Fault | None = None) -> None:
        self._over = True
        if error and not self.failure:
            failure = error.as_error()
            failure.role = failure.role or "experiment"
            self._fail(failure)

    @contextmanager
    def _running(self) -> Iterator[None]:
        """However the body ends, the run is closed and the launcher told."""
        try:
            yield
        except GlueError as error:
            self.failure = self.failure or error
        except BaseException:
            self.failure = self.failure or StoppedError("the run was stopped")
            raise
        finally:
            self.close()

    def close(self) -> None:
        if self._closed:
            return
        self._closed = self._over = True
        self._board.turn = NOBODY
        with self._stage.finishing():
            done = self._conclude(self.failure) == "done"
            with self._reporting():
                self._keep_results(done)
            with self._reporting():
                self._stage.close()
            if self._end:
                self._end.close(linger=0.2)
        if self._venue.watch:
            self._venue.watch.close()

    def _keep_results(self, done: bool) -> None:
        if not self._greeted:
            return
        if not done:
            env_failed = bool(self.failure and self.failure.role == "environment")
            self._stage.keep_unfinished(env_failed)
            return
        self._stage.cleanup()
        self._stage.archive.drop_checkpoint()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except GlueError as error:
            self._conclude(error)

    def _conclude(self, error: GlueError | None) -> str | None:
        with suppress(GlueError):  # the launcher has gone
            return self._control.conclude(error=Fault.of(error) if error else None)["outcome"]
        return None

    def _refused(self, error: GlueError, call: str | None) -> GlueError:
        """The session survives a refusal of the experiment's own call, but no other error."""
        self._board.turn = NOBODY
        fatal = isinstance(error, StoppedError | StorageError)
        if error.role is None and not fatal and not isinstance(error, UsageError):
            self._board.locate(error.at("experiment", call))
        component_broke = error.role != "experiment" and not isinstance(error, UsageError)
        if fatal or component_broke or not self._greeted:
            self._fail(self.failure or error)
        return error

    def _fail(self, error: GlueError) -> None:
        self.failure, self._over = error, True
        self.dispatcher.close(error)
        # Before the experiment hears of it: its exit would otherwise be taken for the cause.
        self._conclude(error)

    def _check_stop(self) -> None:
        board = self._board
        # An agent that is left in the middle of a call can never be asked to save.
        is_owed_time = board.finishing or (board.unsaved and board.turn == AGENT)
        if board.stop == STOP_NOW and not is_owed_time:
            raise StoppedError("the run was stopped")


def main(private: str) -> None:
    with lifetime():
        pipe = Connection(int(os.environ.pop("GLUE_CHANNEL")))
        os.set_inheritable(pipe.fileno(), False)
        plan = unpack(pipe.recv_bytes(), Plan)
        Host(plan, control_over(PipeLink(pipe)), Path(private), {}).run()


if __name__ == "__main__":
    main(sys.argv[1])

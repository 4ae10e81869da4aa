"""The host: it opens the components, answers the experiment, and closes the run in good order."""

import os
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from ..components.entry import child_process, dial_parent, run_experiment
from ..components.handle import Options, spawn_connected, time_to_connect
from ..components.loading import load_seeded
from ..components.records import Choice, ComponentRecord
from ..components.refs import SCRIPT, ComponentRef, resolve
from ..components.trace import traced
from ..core import errors
from ..core.errors import GlueError, StoppedError, attributed_to, reported_to
from ..core.randomness import OwnProcess
from ..core.seeds import derive
from ..core.status import NOBODY, RunStatus
from ..protocol.caller import Caller
from ..protocol.dispatcher import DirectLink, Dispatcher, handlers_of
from ..protocol.messages import VERSION, Fault, read_hello
from ..results import snapshots
from ..transport.links import AnsweringEnd
from ..transport.waiting import DisconnectedError
from .components import AgentHandle, RunComponents
from .control import Control, LauncherSpawner, control_over
from .plan import Plan
from .restoring import Restorer
from .session_handlers import SessionHandlers
from .state import RunState

HOST = "glue.runs.host"


class Host:
    """`failure` is the error that ended the session here, with its cause for a debugger."""

    def __init__(
        self, plan: Plan, control: Control, private: Path, objects: Mapping[str, Any]
    ) -> None:
        self._plan, self._control, self._objects = plan, control, objects
        self._spawner, self._status = LauncherSpawner(control, private), RunStatus.shared(private)
        handlers = handlers_of(self, "hello", "dependencies", "bye")
        self.dispatcher = Dispatcher(handlers, self._call_failed)
        self.failure: GlueError | None = None
        self._choice = plan.experiment or Choice(SCRIPT)
        self._ref = ComponentRef(SCRIPT, "script", "experiment")
        if plan.experiment:
            self._ref = resolve(plan.experiment.name, "experiment")
        self._seed = derive(plan.seed, "experiment")
        self._closing = ExitStack()
        self._state: RunState | None = None
        self._end: AnsweringEnd | None = None
        self._connecting: AbstractContextManager[None] = nullcontext()
        self._has_said_hello = self._is_over = self._is_closed = False

    def run(self) -> None:
        """A whole run, with a Python experiment in this process if the transport says so."""
        try:
            if self._ref.is_python and self._plan.transport == "inprocess":
                self.open(experiment_is_here=True)
                load = partial(load_seeded, self._ref, OwnProcess(), self._seed)
                run_experiment(Caller(DirectLink(self.dispatcher)), load, None)
            else:
                self._answer_experiment(self.open(experiment_is_here=False))
        except BaseException as error:
            own = error if isinstance(error, GlueError) else StoppedError("the run was stopped")
            self.failure = self.failure or own
            if own is not error:
                raise
        finally:
            self.close()

    def open(self, experiment_is_here: bool) -> RunState:
        """Start the processes side by side, and wait for the agent and the environment."""
        plan, restorer = self._plan, Restorer(self._plan)
        if plan.hosted_role() is None and plan.transport != "inprocess":
            OwnProcess().seed_globals(restorer.construction_seed)  # for wrappers around a program
        shared = self._spawner, self._status, self._objects
        components = RunComponents(plan, *shared, restorer.construction_seed, self._closing)
        if not experiment_is_here:
            options = Options(seed=self._seed, log=plan.log("experiment"), idle=components.idle)
            listener, _ = spawn_connected(self._ref, self._spawner, options)
            self._end = AnsweringEnd(listener, self.dispatcher)
            self._connecting = listener.time_limit(time_to_connect(self._ref, plan.timeout))
        self._state = RunState(components, restorer)
        self._closing.callback(self._state.log.close)
        return self._state

    def hello(
        self,
        version: Any = None,
        name: Any = "",
        capabilities: Any = (),
        parameters: Any = (),
        files: Any = None,
    ) -> dict[str, Any]:
        assert self._state is not None  # nothing is answered before `open`
        if self._has_said_hello:
            raise errors.OrderError("hello was already said")
        said = {"version": version, "name": name, "parameters": parameters, "files": files or {}}
        with attributed_to("experiment"):
            hello = read_hello({**said, "role": "experiment", "capabilities": capabilities})
        plan = self._plan
        # run.json says so too, but it is data that anyone may have written.
        if plan.resume and "resume" not in hello.capabilities:
            raise errors.UnsupportedError("it cannot be resumed", role="experiment")
        params = self._choice.check(hello)
        record = ComponentRecord.of(self._ref, hello, self._choice, params)
        self._control.introduce(role="experiment", component=record)
        self._state.components.depend_on_named_files(self._ref, record)
        self._has_said_hello = True
        session = SessionHandlers(self._state, not (plan.resume or self._ref.form == "attached"))
        for call, handler in handlers_of(session, "rl_").items():
            self.dispatcher.handlers[call] = traced(call, handler) if plan.trace else handler
        if self._ref.form == "script":
            self.dispatcher.handlers["snapshot"] = self._snapshot
        welcome = {"version": VERSION, "seed": self._seed, "params": hello.complete(params)}
        lane = stream = None
        if self._end and plan.transport != "zmq":
            lane = self._spawner.folder.name
            if "stream" in hello.capabilities:
                stream = self._end.offer_stream(self._spawner.folder)
        return welcome | {"lane": lane, "stream": stream}

    def dependencies(
        self, machine: str, files: dict[str, str | None], versions: dict[str, str]
    ) -> None:
        self._control.depend(files=files, versions=versions)

    def bye(self, error: Fault | None = None) -> None:
        self._is_over = True
        if error and not self.failure:
            error.role = error.role or "experiment"
            self.failure = error.as_error()
            # Before the reply: the experiment's exit would otherwise be taken for the cause.
            self._conclude(self.failure)

    def close(self) -> None:
        """Tell the launcher how the session ended, save what can be saved, and clean up."""
        if self._is_closed:
            return
        self._is_closed, self._status.turn = True, NOBODY
        with self._status.uninterrupted():
            is_done = self._conclude(self.failure)
            with reported_to(self._conclude):
                if self._state and self._has_said_hello:
                    env_failed = bool(self.failure and self.failure.role == "environment")
                    self._state.finish(is_done, env_failed)
            self._status.unsaved = 0
            with reported_to(self._conclude):
                self._closing.close()
            if self._end:
                self._end.close(linger=0.2)

    @property
    def agent(self) -> AgentHandle:
        assert self._state is not None
        return self._state.components.agent

    def _snapshot(self) -> dict[str, Any]:
        """Save the agent where a script on this host can read it, however large it is."""
        assert self._state is not None
        path = self._spawner.folder / snapshots.AGENT
        snapshots.write(path, self._state.checkpointer.snapshot())
        return {"path": str(path), "name": self.agent.ref.name}

    def _answer_experiment(self, state: RunState) -> None:
        end, status = self._end, self._status
        assert end is not None
        try:
            with attributed_to("experiment"), self._connecting:
                end.answer()
            while not self._is_over:
                end.answer()
                status.turn = NOBODY
        except GlueError as error:
            # Nobody sees an attached experiment's exit status, so its cleanup has to stand for it.
            has_cleaned_up = self._has_said_hello and not state.components.env.is_usable
            is_attached = isinstance(error, DisconnectedError) and self._ref.form == "attached"
            if not (is_attached and has_cleaned_up):
                error.role = error.role or "experiment"
                raise

    def _call_failed(self, error: GlueError, call: str | None) -> GlueError:
        self._status.turn = NOBODY
        answer, ends = error, True
        with suppress(GlueError):  # the launcher has gone
            result = self._control.call_failed(error=Fault.of(error), call=call)
            answer, ends = msgspec.convert(result["error"], Fault).as_error(), result["ends"]
        if ends and not self.failure:
            answer.__cause__ = error.__cause__
            self.failure, self._is_over = answer, True
            self.dispatcher.close(answer)
        return answer

    def _conclude(self, error: GlueError | None) -> bool:
        """Returns whether the run counts as done."""
        with suppress(GlueError):  # the launcher has gone
            return bool(self._control.conclude(error=Fault.of(error) if error else None)["is_done"])
        return False


def main(private: str) -> None:
    with child_process():
        connection = dial_parent(os.environ)
        del os.environ["GLUE_ADDRESS"]  # or a program that a component starts would dial it too
        connection.disconnected = lambda: StoppedError("the launcher has gone")
        control = control_over(connection)
        Host(msgspec.convert(control.plan(), Plan), control, Path(private), {}).run()
        with suppress(GlueError):
            control.bye()


if __name__ == "__main__":
    main(sys.argv[1])

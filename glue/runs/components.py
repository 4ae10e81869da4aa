"""The components that a run has open, and the files that they have read."""

import os
import platform
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from ..components.dependencies import DependencyWatch
from ..components.fingerprint import digest, named_files
from ..components.handle import ComponentHandle, Options, open_component
from ..components.objects import resolve_object
from ..components.records import Choice, ComponentRecord
from ..components.refs import EXTERNAL, ComponentRef, resolve
from ..components.wrappers import read_wrapper
from ..core.checked import CheckedAgent
from ..core.errors import GlueError, LostError, ParameterError, Role, StoppedError, UsageError
from ..core.randomness import OwnProcess, SharedProcess
from ..core.seeds import derive
from ..core.status import RunStatus
from ..results.manifest import Phase
from ..transport import keys
from .control import LauncherSpawner
from .outcome import may_give_up_call
from .plan import Plan
from .training_task import EnvironmentHandle, TrainingCopies, TrainingTask

AnyHandle = ComponentHandle[Any]
AgentHandle = ComponentHandle[CheckedAgent]


class RunComponents:
    """Has the current `agent` and `env`. Making one starts them, and `closing` will close them.

    `objects` has the components and wrappers that a script gave as objects, by name.
    """

    def __init__(
        self,
        plan: Plan,
        spawner: LauncherSpawner,
        status: RunStatus,
        objects: Mapping[str, Any],
        env_seed: int,
        closing: ExitStack,
    ) -> None:
        self.plan, self.control, self.status = plan, spawner.control, status
        self._spawner, self._objects = spawner, objects
        self.hosted = plan.hosted_role()  # now, since a component may change the current folder
        self._handles: list[AnyHandle] = []
        self._watch = DependencyWatch(plan.transport == "inprocess") if plan.folder else None
        closing.callback(self._close)
        self.agent: AgentHandle = self._open("agent", plan.agent, derive(plan.seed, "agent"))
        self.env: EnvironmentHandle = self._open("environment", plan.environment, env_seed)
        self.training = self._training_on(self.env)

    def replace_env(self, env: EnvironmentHandle) -> None:
        for handle in [self.env, *self.training.handles]:
            self.close_one(handle)
        self.env, self.training = env, self._training_on(env)

    @contextmanager
    def opening(self, role: Role, choice: Choice, seed: int, label: str) -> Iterator[AnyHandle]:
        """One more component, which is closed again if it or the body refuses."""
        self.status.note_start_up(role)
        handle = self._open(role, choice, seed, label)
        try:
            self.configure(handle)
            yield handle
        except UsageError:
            self.close_one(handle)
            raise

    def configure(self, handle: AnyHandle) -> None:
        self.depend_on_named_files(handle.ref, handle.record)  # before it can change them
        handle.configure()

    def close_one(self, handle: AnyHandle) -> None:
        self._handles.remove(handle)
        self._report_dependencies(handle)
        handle.close(wait=False)

    def idle(self) -> None:
        if may_give_up_call(self.status):
            raise StoppedError("the run was stopped")

    def depend_on_named_files(self, ref: ComponentRef, record: ComponentRecord) -> None:
        named = named_files(ref.argv, record.params)
        self.control.depend(files={os.path.abspath(f): digest(f) for f in named}, versions={})

    def publish(self, phases: list[Phase]) -> None:
        """Bring run.json up to date: the files read so far, and the results of each phase."""
        if self._watch is None:
            return
        own = (self._spawner.folder, keys.folder(), self.plan.load_agent or self._spawner.folder)
        # Either error means that the launcher has gone.
        with self.status.uninterrupted(), suppress(StoppedError, LostError):
            found = self._watch.take_unreported()
            for path in list(found.files):
                if any(Path(path).is_relative_to(os.path.abspath(folder)) for folder in own):
                    del found.files[path]
            self.control.depend(files=found.files, versions=found.versions)
            for handle in self._handles:
                self._report_dependencies(handle)
            self.control.set_phases(phases=phases)

    def _close(self) -> None:
        with ExitStack() as stack:
            if self._watch:
                stack.callback(self._watch.close)
            for handle in self._handles:
                stack.callback(handle.close, wait=False)

    def _training_on(self, env: EnvironmentHandle) -> TrainingTask:
        if not self.plan.has_copies:
            return TrainingTask(env)
        is_instance = env.ref.given is not None and not callable(env.ref.given)
        if env.ref.form in EXTERNAL or is_instance:
            raise ParameterError("copies need a task that glue can start more than once")
        # Their calls overlap, so the loop itself says whose turn it is.
        options = self._options("environment", env.choice, env.options.seed, "copies")
        options = options._replace(status=RunStatus())
        is_here = self.plan.transport == "inprocess" and env.ref.is_python

        def open_copy(here: SharedProcess | None) -> EnvironmentHandle:
            ref = (
                env.ref
                if here or env.ref.form != "object"
                else resolve_object(env.ref.given, "environment", False)
            )
            return self._start(ref, env.choice, options, here)

        return TrainingCopies(env, self.plan.copies or 1, is_here, open_copy)

    def _open(self, role: Role, choice: Choice, seed: int, label: str = "") -> AnyHandle:
        given = self._objects.get(choice.name)
        ref = resolve(choice.name, role) if given is None else resolve_object(given, role, True)
        here = OwnProcess() if role == self.hosted and not label else None
        if self.plan.transport == "inprocess":
            here = SharedProcess()
        options = self._options(role, choice, seed, label or role)
        ref = ref._replace(role=role)  # one class may play both
        return self._start(ref, choice, options, here)

    def _start(
        self, ref: ComponentRef, choice: Choice, options: Options, here: OwnProcess | None
    ) -> AnyHandle:
        timeout = self.plan.timeout
        self._handles.append(
            open_component(ref, choice.params, self._spawner, timeout, options, here)
        )
        return self._handles[-1]

    def _options(self, role: Role, choice: Choice, seed: int, label: str) -> Options:
        plan = self.plan
        wrappers = [
            read_wrapper(text)._replace(given=self._objects.get(text))
            for text in (plan.wrappers if role == "environment" else ())
        ]
        return Options(
            cli_params=choice.cli_params,
            seed=seed,
            shortcuts=plan.transport != "zmq",
            trace=plan.trace,
            log=plan.log(label),
            idle=self.idle,
            status=self.status,
            wrappers=wrappers,
            attributes=role == "environment" and plan.copies is not None,
        )

    def _report_dependencies(self, handle: AnyHandle) -> None:
        with suppress(GlueError):  # it is no longer there to say
            found = handle.dependencies()
            # Another machine's files cannot be looked at again, nor a server's libraries.
            if found and found.machine == platform.node():
                versions = {} if handle.ref.form == "served" else found.versions
                self.control.depend(files=found.files, versions=versions)

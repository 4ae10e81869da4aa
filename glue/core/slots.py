"""An agent or environment behind its checks: call order going in, values coming out.

A slot holds an object or a proxy, and cannot tell which. Either may reuse what it returns.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from . import values
from .board import AGENT, CALLS, ENVIRONMENT, NOBODY, Board
from .conform import Conform, conformer, holds_arrays
from .errors import (
    COMPONENT_FAULTS,
    BadValueError,
    GlueError,
    IncompatibleError,
    OrderError,
    Role,
    UnsupportedError,
    UsageError,
    explain,
)
from .interfaces import PREFIXES, Info, Start, Step, takes
from .order import MEANINGS, RULES, State
from .spec import TaskSpec
from .values import brief, finite_reward, flag, plain, plain_map

_ENV_STEP, _AGENT_STEP = CALLS.index("env_step"), CALLS.index("agent_step")


class Slot:
    role: ClassVar[Role]
    spec: TaskSpec
    conform_observation: Conform
    conform_action: Conform

    def __init__(self, component: Any, capabilities: Collection[str], board: Board) -> None:
        self.component = component
        self.capabilities = capabilities
        self.state: State = "new"
        self.in_call = False  # stays set if a call fails or is interrupted
        self._board = board

    def cleanup(self) -> None:
        if "cleanup" in self.capabilities:
            with self._calling("cleanup") as method:
                self.state = "new"  # a cleanup that fails is not tried again
                method()
        self.state = "new"

    def message(self, message: Any) -> Any:
        message = plain(message)
        with self._calling("message") as method:
            return plain(method(message))

    def metrics(self) -> dict[str, float]:
        with self._calling("metrics") as method:
            return values.metrics(method())

    def save(self) -> Any:
        with self._calling("save") as method:
            return plain(method())

    def load(self, state: Any) -> None:
        state = plain(state)
        with self._calling("load") as method:
            method(state)

    def require(self, capability: str) -> None:
        if capability not in self.capabilities:
            raise UnsupportedError(f"it lacks the {capability!r} capability", role=self.role)

    def admit(self, verb: str) -> str:
        """The name of the call, if it may be made now."""
        call = f"{PREFIXES[self.role]}_{verb}"
        rule = RULES[call]
        if rule.capability:
            self.require(rule.capability)
        if self.state not in rule.states:
            raise OrderError(f"{call} cannot be called {MEANINGS[self.state]}")
        return call

    @contextmanager
    def _calling(self, verb: str) -> Iterator[Callable[..., Any]]:
        call, board = self.admit(verb), self._board
        board.serial += 1
        if self.role == "agent":
            board.agent_call, board.turn = CALLS.index(call), AGENT
        else:
            board.env_call, board.turn = CALLS.index(call), ENVIRONMENT
        was_in_call, self.in_call = self.in_call, True
        try:
            yield getattr(self.component, call)
        except COMPONENT_FAULTS as error:
            self.in_call = was_in_call or not isinstance(error, UsageError)
            raise self._blame(error, call)  # noqa: B904 - explain() sets the cause
        self.in_call, board.turn = was_in_call, NOBODY
        self.state = RULES[call].then or self.state

    def _blame(self, error: BaseException, call: str) -> GlueError:
        self._board.turn = NOBODY
        failure = explain(error)
        if isinstance(failure, UsageError):
            return failure.at(self.role)
        return self._board.locate(failure.at(self.role, call))


class EnvironmentSlot(Slot):
    role = "environment"

    def init(self, seed: int, copy: bool = True) -> TaskSpec:
        """`copy` may be False where each observation is encoded before the next call."""
        with self._calling("init") as method:
            spec = method(seed)
            if not isinstance(spec, TaskSpec):
                raise BadValueError(f"it must return a glue.TaskSpec, not {brief(spec)}")
            self.spec = TaskSpec.from_data(spec.as_data())
        self.conform_observation = conformer(self.spec.observations, "observation", copy)
        if not copy and not holds_arrays(self.spec.observations):
            self.conform_observation = lambda observation: observation  # the receiver checks it
        self.conform_action = conformer(self.spec.actions, "action")
        return self.spec

    def start(self, seed: int | None = None, options: Info | None = None) -> Start:
        given = {"seed": seed, "options": plain_map(options, "options")}
        keywords = {key: value for key, value in given.items() if value is not None}
        for key in keywords:
            self.require(key)
        with self._calling("start") as method:
            start = method(**keywords)
            if not isinstance(start, Start):
                return Start(self.conform_observation(start))
            return Start(self.conform_observation(start.observation), plain_map(start.info, "info"))

    def step(self, action: Any) -> Step:
        # `_calling` unrolled: this runs once a step.
        if self.state != "playing":
            self.admit("step")
        board = self._board
        board.env_call = _ENV_STEP
        board.turn = ENVIRONMENT
        try:
            step = self.component.env_step(action)
            if not isinstance(step, Step):
                raise BadValueError(
                    f"it must return glue.Step(reward, observation, terminal), not {brief(step)}"
                )
            step = Step(
                finite_reward(step.reward),
                self.conform_observation(step.observation),
                step.terminal is not False and flag(step.terminal, "terminal"),
                step.truncated is not False and flag(step.truncated, "truncated"),
                None if step.info is None else plain_map(step.info, "info"),
            )
        except COMPONENT_FAULTS as error:
            raise self._blame(error, "env_step")  # noqa: B904
        if step.terminal or step.truncated:
            self.state = "ready"
        return step

    def render(self, mode: str) -> Any:
        with self._calling("render") as method:
            return plain(method(mode))


class AgentSlot(Slot):
    role = "agent"
    frozen = False

    def init(self, spec: TaskSpec, seed: int) -> None:
        # The agent gets spaces of its own, seeded, so that sampling from them repeats.
        own = TaskSpec.from_data(spec.as_data())
        own.actions.seed(seed)
        own.observations.seed(seed + 1)
        with self._calling("init") as method:
            try:
                method(own, seed)
            except IncompatibleError as error:
                offer = f"; the task has {spec.name_spaces()}"
                if "undeclared" in offer:
                    offer += (
                        "; give them as -e observation_space='Discrete(16)' -e action_space=..."
                    )
                raise IncompatibleError(error.message.removesuffix(offer) + offer) from None
            self.params_in_force = plain_map(self.component.params_in_force, "params") or {}
        self.spec, self.frozen = spec, False
        self.conform_observation = conformer(spec.observations, "observation")
        self.conform_action = conformer(spec.actions, "action")
        self._informed = {
            verb
            for verb in ("start", "step", "end")
            if "info" in self.capabilities
            and takes(getattr(self.component, f"agent_{verb}"), "info")
        }

    def start(self, observation: Any, info: Info | None) -> Any:
        with self._calling("start") as method:
            return self.conform_action(method(observation, **self._keywords("start", info)))

    def step(self, reward: float, observation: Any, info: Info | None) -> Any:
        # `_calling` unrolled: this runs once a step.
        if self.state != "playing":
            self.admit("step")
        board = self._board
        board.agent_call = _AGENT_STEP
        board.turn = AGENT
        self.in_call = True
        try:
            if "step" in self._informed:
                action = self.component.agent_step(reward, observation, info=info or {})
            else:
                action = self.component.agent_step(reward, observation)
            self.in_call = False
            return self.conform_action(action)
        except COMPONENT_FAULTS as error:
            raise self._blame(error, "agent_step")  # noqa: B904

    def end(self, reward: float, observation: Any, terminal: bool, info: Info | None) -> None:
        with self._calling("end") as method:
            method(reward, observation, terminal, **self._keywords("end", info))

    def freeze(self, frozen: bool) -> None:
        with self._calling("freeze") as method:
            method(frozen)
        self.frozen = frozen

    def _keywords(self, verb: str, info: Info | None) -> dict[str, Info]:
        return {"info": info or {}} if verb in self._informed else {}

"""The components of a run and the loop between them: set-up, swaps and evaluation."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ..core.errors import OrderError, Role, UnsupportedError, UsageError
from ..core.loop import Loop
from ..core.seeds import derive
from ..core.slots import AgentSlot, EnvironmentSlot
from ..core.spec import TaskSpec
from ..results.manifest import Cause, Choice, Component, Phase
from ..results.recorder import FolderRecorder
from .archive import Archive
from .seats import Seat, Venue


class Stage:
    loop: Loop
    recorder: FolderRecorder
    archive: Archive
    agent: Seat[AgentSlot]
    env: Seat[EnvironmentSlot]

    def __init__(self, venue: Venue) -> None:
        self._venue, self._plan = venue, venue.plan
        self._seats: list[Seat[Any]] = []
        self._twin: Seat[EnvironmentSlot] | None = None
        self._phases = 0
        self._env_seed = 0
        self.before_init = (0, 0)

    def summon(self) -> None:
        hosted = None if self._plan.transport == "inprocess" else self._plan.host_role()
        self.agent = self._seat(AgentSlot, self._plan.agent, "agent", hosted == "agent")
        self.env = self._seat(
            EnvironmentSlot, self._plan.environment, "environment", hosted == "environment"
        )

    def open(self) -> None:
        plan, board = self._plan, self._venue.board
        self.archive = Archive(plan)
        self.archive.open_agent(self.agent)
        self.env.open()
        folder = Path(plan.folder) if plan.folder else None
        self.recorder = FolderRecorder(folder, board, self.archive.books)
        if not plan.resume:  # a resumed run keeps its rows until it is sure to carry on
            self.recorder.begin()
        self.loop = Loop(self.agent.slot, self.env.slot, self.recorder, board)
        for seat in (self.agent, self.env):
            self._venue.control.introduce(role=seat.hello.role, component=seat.record)

    def init(self, agent_seed: int | None, env_seed: int | None) -> TaskSpec:
        self.cleanup()
        self._env_seed = self._seed("environment") if env_seed is None else env_seed
        spec = self.env.slot.init(self._env_seed)
        # Sending to the agent copies too. But metrics are asked for first, and may change an array.
        agent_is_elsewhere = self.env.here and self._plan.transport != "inprocess"
        if agent_is_elsewhere and "metrics" not in self.env.slot.capabilities:
            self.env.slot.stop_copying()
        self.agent.slot.init(spec, self._seed("agent") if agent_seed is None else agent_seed)
        self.agent.record.params |= self.agent.slot.params_in_force
        if self.agent.choice is self._plan.agent:
            self._venue.control.introduce(role="agent", component=self.agent.record)
        if not self.archive.resuming:
            self.before_init = (self.recorder.episodes, self.recorder.steps)
            self.recorder.returns.clear()
        self.archive.restore_agent(self.agent.slot)
        self.archive.restore_environment("environment", self.env.slot)
        if self._plan.resume and not self._phases:
            self.recorder.begin()
        self._begin_phase(self.before_init[0], "init", {})
        return spec

    def cleanup(self) -> None:
        self.loop.abandon()
        self.save_agent()
        self._drop_twin()
        for seat in (self.env, self.agent):
            if seat.reachable:
                seat.slot.cleanup()

    def swap_env(self, choice: Choice, rehearse: bool) -> None:
        self.require_pause()
        seed = self._seed("environment")
        with self._audition(EnvironmentSlot, choice) as seat:
            self.agent.slot.spec.require_spaces_of(seat.slot.init(seed), "the agent")
        if rehearse:
            self._dismiss(seat)
            return
        self._drop_twin()
        self._dismiss(self.env)
        self.env, self.loop.env, self._env_seed = seat, seat.slot, seed
        self._begin_phase(self.recorder.episodes, "swap", {"environment": seat.record})

    def swap_agent(self, choice: Choice, rehearse: bool) -> None:
        self.require_pause()
        with self._audition(AgentSlot, choice) as seat:
            seat.slot.init(self.env.slot.spec, self._seed("agent"))
        seat.record.params |= seat.slot.params_in_force
        if rehearse:
            self._dismiss(seat)
            return
        self._dismiss(self.agent)
        self.agent, self.loop.agent = seat, seat.slot
        self.archive.forget_agent()
        self._begin_phase(self.recorder.episodes, "swap", {"agent": seat.record})

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Freeze the agent, and put a second instance of the task in the loop."""
        self.require_pause()
        agent, was_frozen = self.agent.slot, self.agent.slot.frozen
        agent.require("freeze")
        twin = self._twin or self._open_twin()
        agent.freeze(True)
        self.loop.env = twin.slot
        try:
            yield
        finally:
            self.loop.env = self.env.slot
            if self.agent.reachable:
                agent.freeze(was_frozen)

    def checkpoint_if_due(self, now: bool) -> None:
        if self.env.slot.state != "ready" or not self._phases:
            return
        if now or self.archive.is_due():
            seats = {"environment": self.env, "twin": self._twin}
            slots = {name: seat.slot for name, seat in seats.items() if seat}
            with self.finishing():
                self.archive.checkpoint(self.agent, slots, self.recorder)
        elif not self.archive.rehearsed and self.loop.steps:
            with self.finishing():
                self.archive.rehearse(self.agent)

    def save_agent(self) -> None:
        if self._phases:
            with self.finishing():
                self.archive.save_agent(self.agent)

    @contextmanager
    def finishing(self) -> Iterator[None]:
        """Work that a request to stop waits for."""
        self._venue.board.finishing += 1
        try:
            yield
        finally:
            self._venue.board.finishing -= 1

    def close(self) -> None:
        with ExitStack() as stack:
            if hasattr(self, "recorder"):
                stack.callback(self.recorder.close)
            for seat in self._seats:
                stack.callback(seat.close)

    def _seat(self, kind: type[Any], choice: Choice, label: str, hosted: bool = False) -> Seat[Any]:
        self._seats.append(Seat(self._venue, kind, choice, label, hosted))
        return self._seats[-1]

    def _dismiss(self, seat: Seat[Any]) -> None:
        self._seats.remove(seat)
        seat.close()

    @contextmanager
    def _audition(self, kind: type[Any], choice: Choice, label: str = "") -> Iterator[Seat[Any]]:
        """A new seat, dismissed again if it cannot be made ready."""
        seat = self._seat(kind, choice, label or f"{kind.role}-{self._phases + 1}")
        try:
            seat.open()
            yield seat
        except UsageError:
            self._dismiss(seat)
            raise

    def _open_twin(self) -> Seat[EnvironmentSlot]:
        if self.env.source.form == "served":
            raise UnsupportedError(
                "evaluation needs a second instance, and a server has one", role="environment"
            )
        with self._audition(EnvironmentSlot, self.env.choice, "evaluation") as twin:
            twin.slot.init(self._env_seed)
            self.archive.restore_environment("twin", twin.slot)
        self._twin = twin
        return twin

    def _drop_twin(self) -> None:
        if twin := self._twin:
            self._twin = None
            self._dismiss(twin)

    def require_pause(self) -> None:
        if self.env.slot.state == "new" or self.agent.slot.state == "new":
            raise OrderError("rl_init must come first")
        if self.env.slot.state == "playing":
            raise OrderError("this call can only be made between episodes")

    def _seed(self, role: Any) -> int:
        return derive(self._plan.seed, role, self._phases)

    def _begin_phase(self, after: int, cause: Cause, swapped: dict[Role, Component]) -> None:
        phase = Phase(after + 1, cause, self._env_seed, self.env.slot.spec.success, swapped)
        self.recorder.phase = self._phases = self._phases + 1
        self._venue.control.begin_phase(phase=phase)

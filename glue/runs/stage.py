"""The components of a run and the loop between them: set-up, swaps, evaluation and checkpoints."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from ..core.board import STOP_NOW
from ..core.errors import OrderError, Role, StoppedError, UsageError
from ..core.loop import Loop
from ..core.seeds import derive
from ..core.slots import AgentSlot, EnvironmentSlot
from ..core.solving import criterion_for
from ..core.spec import TaskSpec
from ..results.manifest import Cause, Choice, Component, spans
from ..results.recorder import Books, FolderRecorder
from ..results.snapshots import Checkpoint, SavedTask
from . import restoring
from .archive import Archive
from .evaluation import Evaluator, Instance
from .seats import Seat, Venue

# A checkpoint within an episode cannot carry that episode on, so it is only for long ones.
_LONG_EPISODE, _LONG_FIRST_EPISODE = 2.0, 1.0
_STEPS_WITH_NO_END = 2_000_000


class Stage:
    loop: Loop
    recorder: FolderRecorder
    archive: Archive
    evaluator: Evaluator
    agent: Seat[AgentSlot]
    env: Seat[EnvironmentSlot]

    def __init__(self, venue: Venue) -> None:
        self._venue, self._plan, self._board = venue, venue.plan, venue.board
        self._seats: list[Seat[Any]] = []
        self._begun = self._warned = False
        self._episode_began = 0.0

    def summon(self) -> None:
        plan = self._plan
        self.archive = archive = Archive(plan)
        self._earlier_task = task = archive.agent.task if archive.agent else None
        env_seed = derive(plan.seed, "environment")
        if task and (archive.checkpoint or plan.keep_layout):
            env_seed = task.construction_seed
        hosted = None if plan.transport == "inprocess" else plan.host_role()
        agent_seed = derive(plan.seed, "agent")
        self.agent = self._seat(AgentSlot, plan.agent, "agent", agent_seed, hosted == "agent")
        self.env = self._seat(
            EnvironmentSlot, plan.environment, "environment", env_seed, hosted == "environment"
        )

    def open(self) -> None:
        plan, checkpoint = self._plan, self.archive.checkpoint
        self.archive.open_agent(self.agent)
        self.env.open()
        folder = Path(plan.folder) if plan.folder else None
        self.recorder = FolderRecorder(
            folder, self._board, checkpoint.books if checkpoint else Books()
        )
        if not plan.resume:  # a resumed run keeps its rows until it is sure to carry on
            self.recorder.begin()
        self.loop = Loop(self.agent.slot, self.env.slot, self.recorder, self._board, self._on_wake)
        self._new_evaluator()
        for seat in (self.agent, self.env):
            self._venue.control.introduce(role=seat.hello.role, component=seat.record)

    def init(self, agent_seed: int | None, env_seed: int | None) -> TaskSpec:
        self.cleanup(final=False)
        checkpoint, self.archive.checkpoint = self.archive.checkpoint, None
        index = len(spans(self.recorder.phases)) - bool(checkpoint)
        spec = self._init_environment(env_seed, index, checkpoint)
        self._init_agent(spec, agent_seed, index, checkpoint)
        self._connect(self.env.slot)
        # Sending to the agent copies too. But metrics are asked for first, and may change an array.
        agent_is_elsewhere = self.env.here and self._plan.transport != "inprocess"
        if agent_is_elsewhere and "metrics" not in self.env.slot.capabilities:
            self.env.slot.stop_copying()
        if self._plan.resume and not self._begun:
            if checkpoint is None:
                print("The run has no checkpoint, so glue starts it again.", file=sys.stderr)
            self.recorder.begin()
        if checkpoint is None:
            self._begin_phase("init", {})
            return spec
        if upgrades := self._venue.control.upgrades(phases=self.recorder.phases):
            self.recorder.begin_upgrade(upgrades)
        self._begin()
        return spec

    def cleanup(self, final: bool = True) -> None:
        self.loop.abandon(cut=True)
        self._save_agent(final)
        self._board.unsaved = 0
        self.publish()
        self.evaluator.close()
        for seat in (self.env, self.agent):
            if seat.reachable:
                seat.slot.cleanup()

    def keep_unfinished(self, env_failed: bool) -> None:
        """Save what can be saved of a run that was interrupted, or that failed."""
        self._save_agent(final=False)
        if self._is_in_long_episode():
            self._checkpoint(with_environment=self.env.reachable and not env_failed)
        self.publish()

    def swap_env(self, choice: Choice, rehearse: bool) -> None:
        self.require_pause()
        seed, agent = self._next_seed("environment"), self.agent.slot
        with self._audition(EnvironmentSlot, choice, seed) as seat:
            agent.spec.require_fit(seat.slot.init(seed), "the agent", agent.capabilities)
        if rehearse:
            self._dismiss(seat)
            return
        self.evaluator.close()
        self._dismiss(self.env)
        self.env, self.loop.env = seat, seat.slot
        self._new_evaluator().note_init()
        self._connect(seat.slot)
        self._begin_phase("swap", {"environment": seat.record})

    def swap_agent(self, choice: Choice, rehearse: bool) -> None:
        self.require_pause()
        seed = self._next_seed("agent")
        with self._audition(AgentSlot, choice, seed) as seat:
            seat.slot.init(self.env.slot.spec.with_sorted_keys(), seed)
        seat.record.params |= seat.slot.params_in_force
        if rehearse:
            self._dismiss(seat)
            return
        self._dismiss(self.agent)
        self.agent, self.loop.agent = seat, seat.slot
        self.archive.agent, self.archive.rehearsed = None, False
        self._connect(self.env.slot)
        self._begin_phase("swap", {"agent": seat.record})

    @contextmanager
    def evaluating(self) -> Iterator[Instance]:
        """Freeze the agent, and put the instance of the task that evaluates it in the loop."""
        self.require_pause()
        agent, was_frozen = self.agent.slot, self.agent.slot.frozen
        agent.require("freeze")
        seed = derive(self._plan.seed, "evaluation", self.recorder.rollouts)
        with self.evaluator.instance(seed) as instance:
            self.recorder.phase.evaluated_on = "training instance"
            if instance.is_second:
                self.recorder.phase.evaluated_on = "second instance"
                self._connect(instance.slot)
            agent.freeze(True)
            self.loop.env = instance.slot
            try:
                yield instance
            finally:
                instance.slot.abandon()  # or a broken-off episode would pass for one of training
                self.loop.env = self.env.slot
                if self.agent.reachable:
                    agent.freeze(was_frozen)

    def checkpoint_if_due(self, now: bool) -> None:
        """Called before each training episode."""
        self._episode_began = time.monotonic()
        if self.env.slot.state != "ready" or not self._begun:
            return
        if now or self.archive.is_due():
            self._checkpoint()
        elif not self.archive.rehearsed and self.loop.steps:
            with self.finishing():
                self.archive.rehearse(self.agent)

    def publish(self) -> None:
        """Bring run.json up to date: the files read so far, and the results of each phase."""
        if self._begun and self._plan.folder:
            with self.finishing(), suppress(StoppedError):  # the launcher has gone
                self._venue.report_own_dependencies()
                for seat in self._seats:
                    seat.report_dependencies()
                self._venue.control.set_phases(phases=self.recorder.phases)

    @contextmanager
    def finishing(self) -> Iterator[None]:
        """Work that a request to stop waits for."""
        self._board.finishing += 1
        try:
            yield
        finally:
            self._board.finishing -= 1

    def close(self) -> None:
        self._board.unsaved = 0
        with ExitStack() as stack:
            if hasattr(self, "recorder"):
                stack.callback(self.recorder.close)
            for seat in self._seats:
                stack.callback(seat.close)

    def require_pause(self) -> None:
        if self.env.slot.state == "new" or self.agent.slot.state == "new":
            raise OrderError("rl_init must come first")
        if self.env.slot.state == "playing":
            raise OrderError("this call can only be made between episodes")

    def _init_environment(
        self, given_seed: int | None, index: int, checkpoint: Checkpoint | None
    ) -> TaskSpec:
        plan, slot, earlier = self._plan, self.env.slot, self._earlier_task
        seed = own_seed = derive(plan.seed, "environment", index)
        if earlier and (checkpoint or (plan.keep_layout and given_seed is None)):
            seed = earlier.env_seed
        elif given_seed is not None:
            seed, earlier = given_seed, None  # the experiment has asked for just those episodes
        spec = slot.init(seed)
        self.evaluator.note_init()
        if saved := self.archive.agent:
            learned = TaskSpec.from_data(saved.spec)
            learned.require_fit(spec, "the saved agent", self.agent.slot.capabilities)
        if checkpoint:
            restoring.resume_task(slot, checkpoint, own_seed, self._tick)
        elif earlier and seed == earlier.env_seed:
            restoring.skip_seen_episodes(slot, earlier, own_seed, self._tick)
        return spec

    def _init_agent(
        self, spec: TaskSpec, given_seed: int | None, index: int, checkpoint: Checkpoint | None
    ) -> None:
        """A loaded agent is loaded after each init, and a resumed one only after the first."""
        slot, saved = self.agent.slot, self.archive.agent
        seed = derive(self._plan.seed, "agent", index) if given_seed is None else given_seed
        slot.init(restoring.spec_for_agent(spec, saved), seed)
        self.agent.record.params |= slot.params_in_force
        if self.agent.choice is self._plan.agent:
            self._venue.control.introduce(role="agent", component=self.agent.record)
        if checkpoint:
            restoring.resume_agent(slot, checkpoint, seed)
            self.archive.agent = self._earlier_task = None
        elif saved:
            has_own_seed = saved.seed is not None and seed == derive(saved.seed, "agent")
            restoring.load_agent(slot, saved, seed, as_new_sample=not has_own_seed)

    def _connect(self, env: EnvironmentSlot) -> None:
        """Each side gets the keys of a map in the order of its own spec."""
        env.observe_as(self.agent.slot.spec.observations)
        self.agent.slot.conform_action = env.conform_action

    def _on_wake(self) -> None:
        self._check_stop()
        self._board.wake = 0
        if self.archive.is_due() and self._is_in_long_episode():
            self._checkpoint()
        if not self.loop.limit and self.loop.steps >= _STEPS_WITH_NO_END and not self._warned:
            self._warned = True
            print(
                f"glue has played {_STEPS_WITH_NO_END:,} steps of an episode with no step limit. "
                "If it never ends, it needs a budget in steps, such as -x steps=100000.",
                file=sys.stderr,
            )

    def _tick(self) -> None:
        self._check_stop()
        self._board.serial += 1  # so that a time-out tells one step from the next

    def _check_stop(self) -> None:
        if self._board.stop == STOP_NOW:
            raise StoppedError("the run was stopped")

    def _unfinished(self) -> tuple[int, float]:
        training = self.env.slot.state == "playing" and not self.agent.slot.frozen
        return (self.loop.steps, self.loop.total) if training else (0, 0.0)

    def _is_in_long_episode(self) -> bool:
        long = max(self.archive.interval, _LONG_EPISODE)
        lasted = time.monotonic() - self._episode_began
        is_long = lasted > (long if self.recorder.longest else _LONG_FIRST_EPISODE)
        return self._begun and is_long and self._unfinished()[0] > 0

    def _task(self) -> SavedTask:
        slot, steps = self.env.slot, self._unfinished()[0]
        played = slot.episodes_played + bool(steps), slot.steps_played + steps
        return SavedTask(self.env.seed, slot.seed, *played)

    def _checkpoint(self, with_environment: bool = True) -> None:
        with self.finishing():
            self.publish()
            env, books = self.env.slot, self.recorder.books(self._unfinished())
            self.archive.write_checkpoint(
                self.agent, env if with_environment else None, self._task(), books
            )

    def _save_agent(self, final: bool) -> None:
        if self._begun:
            with self.finishing():
                steps = self.recorder.steps + self._unfinished()[0]
                self.archive.save_agent(self.agent, self._task(), steps, final)

    def _seat(
        self, kind: type[Any], choice: Choice, label: str, seed: int, hosted: bool = False
    ) -> Seat[Any]:
        self._seats.append(Seat(self._venue, kind, choice, label, seed, hosted))
        return self._seats[-1]

    def _dismiss(self, seat: Seat[Any]) -> None:
        self._seats.remove(seat)
        seat.report_dependencies()
        seat.close()

    @contextmanager
    def _audition(
        self, kind: type[Any], choice: Choice, seed: int, label: str = ""
    ) -> Iterator[Seat[Any]]:
        """A new seat, dismissed again if it cannot be made ready."""
        label = label or f"{kind.role}-{len(self.recorder.phases) + 1}"
        seat = self._seat(kind, choice, label, seed)
        try:
            seat.open()
            yield seat
        except UsageError:
            self._dismiss(seat)
            raise

    def _new_evaluator(self) -> Evaluator:
        def open_second() -> Seat[EnvironmentSlot]:
            with self._audition(EnvironmentSlot, env.choice, env.seed, "evaluation") as seat:
                return seat

        env = self.env
        self.evaluator = Evaluator(env, open_second, self._dismiss, self._tick)
        return self.evaluator

    def _next_seed(self, role: Any) -> int:
        return derive(self._plan.seed, role, len(spans(self.recorder.phases)))

    def _begin_phase(self, cause: Cause, swapped: dict[Role, Component]) -> None:
        spec = self.env.slot.spec
        self.recorder.begin_phase(cause, self.env.slot.seed, swapped)
        self.recorder.judge_by(criterion_for(spec.success, spec.mean_return))
        self._begin()

    def _begin(self) -> None:
        self._begun, self._board.unsaved = True, self.archive.can_save(self.agent)
        self.publish()

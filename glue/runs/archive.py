"""The saved state of a run: what it starts from, its checkpoints, and its agent at the end."""

import time
from pathlib import Path

from ..core.errors import ParameterError
from ..core.slots import AgentSlot, EnvironmentSlot
from ..results import saves, snapshots
from ..results.files import writing
from ..results.recorder import Books
from ..results.snapshots import Checkpoint, SavedAgent, SavedTask
from .plan import Plan
from .seats import Seat

MORE_TRAINED = "agent-before-resume.msgpack"


class Archive:
    """Holds the `agent` and `checkpoint` to start from, until they are used."""

    def __init__(self, plan: Plan) -> None:
        self._folder = Path(plan.folder) if plan.folder else None
        self._seed, self.interval = plan.seed, plan.checkpoint_every
        self._due = time.monotonic() + self.interval
        self.rehearsed = False
        self.checkpoint: Checkpoint | None = None
        self.agent: SavedAgent | None = None
        self._steps_before_run = 0
        self._steps_on_disk = -1  # of the agent in the run folder
        if plan.resume and self._folder:
            self.checkpoint = saves.read_checkpoint(self._folder)
            if (self._folder / snapshots.AGENT).exists():
                self._steps_on_disk = snapshots.read(
                    self._folder / snapshots.AGENT, snapshots.AgentSteps
                ).steps
        if saved := self.checkpoint:
            self.agent = saved.agent
            self._steps_before_run = max(0, saved.agent.steps - _steps_of(saved.books))
            if saved.format == 1:
                self._due = 0  # at once, since its migration reads the rows as they are now
        elif plan.load_agent:
            self.agent = saves.read_agent(Path(plan.load_agent))
            self._steps_before_run = self.agent.steps

    def open_agent(self, seat: Seat[AgentSlot]) -> None:
        if (saved := self.agent) is None:
            seat.open()
            return
        seat.open(saved.params, saved.name).require("save")
        if saved.name != seat.hello.name:
            raise ParameterError(f"the saved agent is a {saved.name}, not a {seat.hello.name}")
        if not self.checkpoint:
            seat.record.loaded = f"seed {saved.seed} after {saved.steps} steps, with {saved.params}"

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def can_save(self, agent: Seat[AgentSlot]) -> bool:
        # An agent stopped inside one of its own calls may be half-way through an update.
        usable = agent.reachable and not agent.slot.in_call
        return bool(self._folder and usable and "save" in agent.slot.capabilities)

    def rehearse(self, agent: Seat[AgentSlot]) -> None:
        """Once, so that a fault in saving shows now, and not when all the training is done."""
        if self.can_save(agent):
            agent.slot.save()
        self.rehearsed = True

    def write_checkpoint(
        self, agent: Seat[AgentSlot], env: EnvironmentSlot | None, task: SavedTask, books: Books
    ) -> None:
        """`env` is None if it has failed, and cannot be asked for its state."""
        if self._folder and self.can_save(agent):
            generators = {"agent": agent.slot.randomness.save()}
            generators |= {"environment": env.randomness.save()} if env else {}
            states = {"environment": env.save()} if env and "save" in env.capabilities else {}
            snapshot = self._snapshot(agent, task, _steps_of(books))
            checkpoint = Checkpoint(snapshot, states, books, generators)
            snapshots.write(self._folder / snapshots.CHECKPOINT, checkpoint)
            if snapshot.steps > self._steps_on_disk:
                (self._folder / snapshots.AGENT).unlink(missing_ok=True)
        self._due = time.monotonic() + self.interval

    def save_agent(self, agent: Seat[AgentSlot], task: SavedTask, steps: int, final: bool) -> None:
        """A resumed run may be behind the agent that it saved before, which must then stay."""
        if not (self._folder and self.can_save(agent)):
            return
        path = self._folder / snapshots.AGENT
        if self._steps_before_run + steps < self._steps_on_disk:
            if not final:
                return
            with writing(path):  # the agent of a finished run is the one that its rows describe
                path.rename(self._folder / MORE_TRAINED)
        snapshots.write(path, snapshot := self._snapshot(agent, task, steps))
        self._steps_on_disk = snapshot.steps

    def drop_checkpoint(self) -> None:
        if self._folder:
            (self._folder / snapshots.CHECKPOINT).unlink(missing_ok=True)

    def _snapshot(self, agent: Seat[AgentSlot], task: SavedTask, steps: int) -> SavedAgent:
        spec, state = agent.slot.spec.as_data(), agent.slot.save()
        steps += self._steps_before_run
        return SavedAgent(agent.hello.name, agent.given, spec, state, self._seed, steps, task)


def _steps_of(books: Books) -> int:
    return books.steps + books.unfinished[0]

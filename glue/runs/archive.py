"""The saved state of a run: what it starts from, its checkpoints, and its agent at the end."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.errors import ParameterError
from ..core.slots import AgentSlot, EnvironmentSlot
from ..core.spec import TaskSpec
from ..results import saves
from ..results.recorder import Books, FolderRecorder
from ..results.saves import Checkpoint, SavedAgent
from .plan import Plan
from .seats import Seat


class Archive:
    def __init__(self, plan: Plan) -> None:
        self._folder = Path(plan.folder) if plan.folder else None
        self._interval = plan.checkpoint_every
        self._due = time.monotonic() + self._interval
        self.rehearsed = False
        self.resuming = False  # until the first init
        self.books = Books()
        self._agent: SavedAgent | None = None
        self._environments: dict[str, Any] = {}
        if plan.resume and self._folder and (self._folder / saves.CHECKPOINT).exists():
            saved = saves.read(self._folder / saves.CHECKPOINT, Checkpoint)
            self._agent, self._environments = saved.agent, saved.environments
            self.books, self.resuming = saved.books, True
        elif plan.load_agent:
            self._agent = saves.read_agent(Path(plan.load_agent))

    def open_agent(self, seat: Seat[AgentSlot]) -> None:
        if (saved := self._agent) is None:
            seat.open()
            return
        seat.open(saved.params, saved.name).require("save")
        if saved.name != seat.hello.name:
            raise ParameterError(f"the saved agent is a {saved.name}, not a {seat.hello.name}")

    def restore_agent(self, slot: AgentSlot) -> None:
        """A loaded agent is loaded after each init, and a resumed one only after the first."""
        if saved := self._agent:
            TaskSpec.from_data(saved.spec).require_spaces_of(slot.spec, "the saved agent")
            slot.load(saved.state)
        if self.resuming:
            self._agent, self.resuming = None, False

    def restore_environment(self, name: str, slot: EnvironmentSlot) -> None:
        if name in self._environments:
            slot.load(self._environments.pop(name))

    def forget_agent(self) -> None:
        self._agent, self.rehearsed = None, False

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def rehearse(self, agent: Seat[AgentSlot]) -> None:
        """Once, so that a fault in saving shows now, and not when all the training is done."""
        if self._folder and _can_save(agent):
            agent.slot.save()
        self.rehearsed = True

    def checkpoint(
        self,
        agent: Seat[AgentSlot],
        environments: Mapping[str, EnvironmentSlot],
        recorder: FolderRecorder,
    ) -> None:
        if self._folder and _can_save(agent):
            states = {
                n: slot.save() for n, slot in environments.items() if "save" in slot.capabilities
            }
            saved = Checkpoint(_snapshot(agent), self._environments | states, recorder.books())
            saves.write(self._folder / saves.CHECKPOINT, saved)
            (self._folder / saves.AGENT).unlink(missing_ok=True)  # now out of date
        self._due = time.monotonic() + self._interval

    def save_agent(self, agent: Seat[AgentSlot]) -> None:
        if self._folder and _can_save(agent):
            saves.write(self._folder / saves.AGENT, _snapshot(agent))

    def drop_checkpoint(self) -> None:
        if self._folder:
            (self._folder / saves.CHECKPOINT).unlink(missing_ok=True)


def _can_save(agent: Seat[AgentSlot]) -> bool:
    # An agent stopped inside one of its own calls may be half-way through an update.
    return agent.reachable and not agent.slot.in_call and "save" in agent.slot.capabilities


def _snapshot(agent: Seat[AgentSlot]) -> SavedAgent:
    return SavedAgent(agent.hello.name, agent.given, agent.slot.spec.as_data(), agent.slot.save())

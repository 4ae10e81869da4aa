"""When a run saves its agent or writes a checkpoint, and what goes in them."""

import math
import time
from pathlib import Path
from typing import Any

from ..core.errors import GlueError
from ..core.loop import Loop
from ..results import snapshots
from ..results.files import writing
from ..results.recorder import EpisodeLog
from ..results.snapshots import Checkpoint, SavedAgent, SavedTask
from .components import AgentHandle, RunComponents
from .restoring import Restorer

MORE_TRAINED = "agent-before-resume.msgpack"

# A checkpoint within an episode cannot carry that episode on, so it is only for long ones.
_LONG_EPISODE, _LONG_FIRST_EPISODE = 2.0, 1.0
_TIMES_THE_COST = 100  # the pause between looks at the wrappers, so that those cost 1% at most


class Checkpointer:
    """It writes nothing before `begin`, since a run that never began has nothing to keep."""

    def __init__(
        self, components: RunComponents, restorer: Restorer, log: EpisodeLog, loop: Loop
    ) -> None:
        self._run, self._log, self._loop = components, log, loop
        self._plan, self._status = components.plan, components.status
        self._folder = components.plan.path
        self.has_begun = False
        self._tried: AgentHandle | None = None  # the latest agent whose saving has been tried
        self._episode_began, self._wrappers_due = 0.0, math.inf
        self._wrapper_states: dict[str, Any] = {}
        self._can_ask_environment = True
        self._due = time.monotonic() + self._plan.checkpoint_every
        if restorer.checkpoint and restorer.checkpoint.format == 1:
            self._due = 0  # at once, since its migration reads the rows as they are now
        self._steps_before_run = restorer.steps_before_run
        self._steps_on_disk = -1  # of the agent in the run folder
        if self._plan.resume and self._folder and (path := self._folder / snapshots.AGENT).exists():
            self._steps_on_disk = snapshots.read(path, snapshots.AgentHeader).steps

    def begin(self) -> None:
        """A phase begins."""
        self.has_begun = True
        self._status.unsaved = self._destination() is not None
        self._note_wrappers()
        self.publish()

    def before_episode(self, is_stopping: bool) -> None:
        self._episode_began = now = time.monotonic()
        if self._run.env.checked.state != "ready" or not self.has_begun:
            return
        if now >= self._wrappers_due:
            self._note_wrappers()
        if is_stopping or now >= self._due:
            self._write_checkpoint()
        elif self._tried is not self._run.agent and self._loop.steps:
            self._tried = self._run.agent
            # Once, so that a fault in saving shows now, and not after all the training.
            if self._destination():
                with self._status.uninterrupted():
                    self._loop.agent.save()

    def during_episode(self) -> None:
        if (now := time.monotonic()) >= self._wrappers_due:
            self._note_wrappers()
        if now >= self._due and self._is_in_long_episode():
            self._write_checkpoint()

    def keep_unfinished(self, env_failed: bool) -> None:
        self._can_ask_environment = self._run.env.is_usable and not env_failed
        if self._can_ask_environment and self._destination():
            try:
                self._run.training.save_wrappers()
            except GlueError:  # it was left in a call, or has gone since
                self._can_ask_environment = False
        self.save_agent(final=False)
        if self._is_in_long_episode():
            self._write_checkpoint()
        self.publish()

    def save_agent(self, final: bool) -> None:
        """A resumed run may be behind the agent that it saved before, which must then stay."""
        if not (folder := self._destination()):
            return
        path = folder / snapshots.AGENT
        with self._status.uninterrupted():
            if self._steps_trained() < self._steps_on_disk:
                if not final:
                    return
                with writing(path):  # the agent of a finished run is the one that its rows describe
                    path.rename(folder / MORE_TRAINED)
            snapshots.write(path, saved := self.snapshot())
            self._steps_on_disk = saved.steps

    def drop_checkpoint(self) -> None:
        if self._folder:
            (self._folder / snapshots.CHECKPOINT).unlink(missing_ok=True)

    def publish(self) -> None:
        if self.has_begun:
            self._run.publish(self._log.phases)

    def _destination(self) -> Path | None:
        """The folder to save the agent in, if it can be saved now."""
        agent = self._loop.agent
        # An agent stopped inside one of its own calls may be half-way through an update.
        is_sound = self.has_begun and self._run.agent.is_usable and not agent.in_call
        return self._folder if is_sound and "save" in agent.capabilities else None

    def _write_checkpoint(self) -> None:
        with self._status.uninterrupted():
            self.publish()
            counts = self._log.sync(self._episodes_to_cut())
            if folder := self._destination():
                env, states = self._run.env.checked, {}
                generators = {"agent": self._loop.agent.randomness.save()}
                if self._can_ask_environment:
                    if not self._loop.agent.frozen:
                        self._run.training.update_own_instance()
                    generators["environment"] = env.randomness.save()
                    states = {"environment": env.save()} if "save" in env.capabilities else {}
                checkpoint = Checkpoint(saved := self.snapshot(), states, counts, generators)
                snapshots.write(folder / snapshots.CHECKPOINT, checkpoint)
                if saved.steps > self._steps_on_disk:
                    (folder / snapshots.AGENT).unlink(missing_ok=True)
        self._due = time.monotonic() + self._plan.checkpoint_every

    def _note_wrappers(self) -> None:
        """Keep a recent state of theirs, for an agent that is saved after its task crashes."""
        self._wrappers_due = math.inf  # an agent that has nowhere to be saved needs none
        if self._destination():
            began = time.monotonic()
            self._wrapper_states = self._run.training.save_wrappers()
            self._wrappers_due = began + max(1, _TIMES_THE_COST * (time.monotonic() - began))

    def snapshot(self) -> SavedAgent:
        agent, env = self._run.agent, self._run.env.checked
        state, unfinished = agent.checked.save(), len(self._loop.unfinished())
        played = env.episodes_played + unfinished, env.steps_played + self._steps_unfinished()
        if self._can_ask_environment:
            self._wrapper_states = self._run.training.save_wrappers()
        return SavedAgent(
            name=agent.hello.name,
            params=agent.params,
            spec=agent.checked.spec.as_data(),
            state=state,
            seed=self._plan.seed,
            steps=self._steps_trained(),
            task=SavedTask(self._run.env.options.seed, env.seed, *played),
            wrappers=self._plan.wrappers,
            wrapper_states=self._wrapper_states,
        )

    def _steps_trained(self) -> int:
        return self._steps_before_run + self._log.state.steps + self._steps_unfinished()

    def _episodes_to_cut(self) -> list[tuple[int, float]]:
        """On a resume. Those of many copies must not use up a budget in episodes."""
        counts_episodes = self._status.episodes_expected and not self._status.steps_expected
        if self._plan.has_copies and counts_episodes and self._log.state.longest:
            return []
        return self._loop.unfinished()

    def _steps_unfinished(self) -> int:
        return sum(steps for steps, _ in self._loop.unfinished())

    def _is_in_long_episode(self) -> bool:
        long = max(self._plan.checkpoint_every, _LONG_EPISODE)
        lasted = time.monotonic() - self._episode_began
        is_long = lasted > (long if self._log.state.longest else _LONG_FIRST_EPISODE)
        return self.has_begun and is_long and self._steps_unfinished() > 0

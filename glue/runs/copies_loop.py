"""The episode loop for a trainer with several copies of its task.

The trainer steps all the copies at once. Episodes are recorded in the order in which they end, and
those that end in one step in the order of their copies, so a seed repeats the order.
"""

import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from ..adapters.batched_env import BatchStep
from ..core.errors import GlueError, PausedError, UnsupportedError
from ..core.interfaces import Info, is_terminal_for_task
from ..core.loop import Loop
from ..core.status import CALLS, ENVIRONMENT
from ..vector.copies import Copies, Flags

_ENV_STEP = CALLS.index("env_step")


class _Episode(NamedTuple):
    steps: int
    total: float
    terminal: bool
    cut: bool
    metrics: dict[str, float] | None


class CopiesLoop(Loop):
    """A frozen agent plays as in any loop, on `env`."""

    _copies: Copies | None = None

    def use(self, copies: Copies) -> None:
        """Train on these from now on. Episodes on any earlier ones are left unrecorded."""
        self._copies, self._has_started = copies, False
        self._steps, self._totals = np.zeros(copies.num_envs, int), np.zeros(copies.num_envs)
        self._steps_under_way = 0
        self._next_progress: float = 0
        self._is_stepped = np.ones(copies.num_envs, bool)  # and not started, by the next step
        self._ended: deque[_Episode] = deque()
        self._held_back: BatchStep | None = None
        self.agent.run_as_step(self.agent.component.use_copies, copies)

    @property
    def has_unrecorded(self) -> bool:
        return self._copies is not None and bool(self._ended)

    def unfinished(self) -> list[tuple[int, float]]:
        if self._copies is None:
            return []
        under_way = zip(self._steps.tolist(), self._totals.tolist(), strict=True)
        return [pair for pair in [*(each[:2] for each in self._ended), *under_way] if pair[0]]

    def drop_unfinished(self) -> None:
        super().drop_unfinished()
        self._copies = None

    def pause(self) -> None:
        if self.agent.frozen:
            super().pause()
        else:
            raise PausedError

    def episode(
        self, max_steps: int, seed: int | None = None, options: Info | None = None, budget: int = 0
    ) -> bool:
        """Play until another episode has ended. `budget` is for it and for all those under way."""
        if self.agent.frozen:
            return super().episode(max_steps, seed, options, budget)
        if seed is not None or options:
            raise UnsupportedError("with copies, an episode cannot have a seed or options")
        status = self._status
        status.episode = status.episodes_done + 1
        while not self._ended:
            if status.wake:
                self._on_wake()
            try:
                self._advance(max_steps, budget)
            except GlueError as error:
                raise status.add_position(error) if error.role == "environment" else error  # noqa: B904
        return self._record_next()

    def _advance(self, max_steps: int, budget: int) -> None:
        assert self._copies is not None
        if self._held_back:
            step, self._held_back = self._held_back, None
            self._answer(step)
        elif not self._has_started:
            self._start()
        elif (waiting := self.agent.component.waiting) is None:
            self._end_all(cut=True)
            if not self._ended:
                self.agent.run_as_step(self.agent.component.refuse_more)
        elif waiting == "reset":
            self._end_all(cut=False)
            self._start()
        elif 0 < budget <= self._steps_under_way:
            self._end_all(cut=True)
            self._break_off(self._observations)
        else:
            self._step(self._copies, max_steps, (budget or math.inf) - self._steps_under_way)

    def _start(self) -> None:
        assert self._copies is not None
        self.agent.run_as_step(self.agent.component.begin)
        self._note_environments_turn()
        start, self._has_started = self._copies.start_copies(), True
        self._is_stepped[:] = True
        if (waiting := self.agent.component.waiting) == "reset":
            self._answer(start)
        elif waiting == "step":  # on the copies before a swap
            self._break_off(start.observations)

    def _step(self, copies: Copies, max_steps: int, room: float) -> None:
        """`room` is how many steps the budget has left."""
        self._note_environments_turn()
        step, counted = copies.step_each(self._actions), self._is_stepped
        wanted = len(counted) if copies.restarts else int(np.count_nonzero(counted))
        if wanted > room:
            counted = counted & (counted.cumsum() <= room)
        self._add(step, counted, int(min(wanted, room)))
        if max_steps and self._steps.max() >= max_steps:
            self._cut_off_long_episodes(copies, step, counted & (self._steps >= max_steps))
        self._end_episodes(step, counted)
        if wanted >= room:
            copies.cut_off(step, self._is_stepped)
            self._end_all(cut=True)
        if not copies.restarts:
            self._is_stepped = ~(step.terminals | step.truncations)
        if wanted > room:  # the trainer is to learn from it only if more training is asked for
            self._held_back = step
        else:
            self._answer(step)

    def _add(self, step: BatchStep, counted: Flags, count: int) -> None:
        rewards = step.rewards
        if step.unwrapped:
            rewards = np.array([own.reward if own else 0.0 for own in step.unwrapped])
        self._steps += counted
        self._totals += rewards if counted is self._is_stepped else rewards * counted
        self._status.step = self._steps_under_way = self._steps_under_way + count

    def _end_episodes(self, step: BatchStep, counted: Flags) -> None:
        if np.count_nonzero(ended := step.terminals | step.truncations):
            for number in np.flatnonzero(ended & counted).tolist():
                own = step.unwrapped[number] if step.unwrapped else None
                terminal = is_terminal_for_task(step.terminals[number], own)
                self._end(number, terminal, False, step.metrics[number] if step.metrics else None)
        elif self._steps_under_way >= self._next_progress:
            self._note_rewards()

    def _cut_off_long_episodes(self, copies: Copies, step: BatchStep, flags: Flags) -> None:
        flags = flags & ~(step.terminals | step.truncations)
        if copies.wants_metrics:
            found = copies.call_each("metrics", [[] if flag else None for flag in flags])
            step.metrics = [a or b for a, b in zip(found, step.metrics or found, strict=True)]
        copies.cut_off(step, flags)

    def _break_off(self, observations: Any) -> None:
        """Tell a trainer that waits for a step that its episodes are over, with no step taken."""
        assert self._copies is not None
        none = np.zeros(self._copies.num_envs, bool)
        step = BatchStep(observations, None, np.zeros(len(none)), none, none)
        self._copies.cut_off(step, ~none)
        self._is_stepped[:] = self._copies.restarts
        self._answer(step)

    def _answer(self, answer: Any) -> None:
        self._observations = answer.observations
        self.agent.run_as_step(self._resume, answer)

    def _resume(self, answer: Any) -> None:
        assert self._copies is not None
        trainer = self.agent.component
        trainer.resume(answer)
        if trainer.waiting == "step":
            self._actions = self._copies.split(trainer.action)

    def _end(self, number: int, terminal: bool, cut: bool, metrics: Any = None) -> None:
        steps, total = int(self._steps[number]), float(self._totals[number])
        self._ended.append(_Episode(steps, total, terminal, cut, metrics))
        self._steps[number] = self._totals[number] = 0
        self._steps_under_way -= steps

    def _end_all(self, cut: bool) -> None:
        if cut and not self._ended:
            self._note_rewards()
        for number in np.flatnonzero(self._steps).tolist():
            self._end(number, False, cut)
        self._next_progress = 0

    def _note_rewards(self) -> None:
        """Until an episode has ended, the copies' rewards are recorded as those of one."""
        due = self._recorder.progress(self._steps_under_way, float(self._totals.sum()))
        self._next_progress = due or math.inf

    def _record_next(self) -> bool:
        episode, recorder = self._ended.popleft(), self._recorder
        self.steps, self.total = episode.steps, episode.total
        self.env.episodes_played += 1
        self.env.steps_played += episode.steps
        recorder.episode(*episode[:4])
        if episode.metrics:
            recorder.metrics("env", episode.metrics)
        if "metrics" in self.agent.capabilities:
            recorder.metrics("agent", self.agent.metrics())
        if episode.cut and not self._ended:
            self._note_rewards()
        return episode.terminal

    def _note_environments_turn(self) -> None:
        status = self._status
        status.serial += 1
        status.env_call, status.turn = _ENV_STEP, ENVIRONMENT

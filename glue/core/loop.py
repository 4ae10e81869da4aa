"""The episode loop: it passes observations one way and actions the other, counts and records."""

from collections.abc import Callable
from typing import Any, Protocol

from .board import STOP_NOW, Board
from .errors import StoppedError
from .interfaces import Info, Start, Step
from .slots import AgentSlot, EnvironmentSlot
from .spec import Event


class Recorder(Protocol):
    episodes: int

    def episode(self, steps: int, total: float, terminal: bool) -> None: ...
    def evaluation(self, steps: int, total: float, terminal: bool) -> None: ...
    def metrics(self, source: str, values: dict[str, float]) -> None: ...


class Loop:
    """Each half of a step is a method, since an experiment may drive either side alone.

    An episode with a frozen agent is recorded as evaluation, and any other as training.
    """

    def __init__(
        self, agent: AgentSlot, env: EnvironmentSlot, recorder: Recorder, board: Board
    ) -> None:
        self.agent, self.env = agent, env
        self.steps = 0
        self.total = 0.0
        self.action: Any = None
        self._max_steps = 0
        self._recorder, self._board = recorder, board

    def episode(self, max_steps: int, seed: int | None = None, options: Info | None = None) -> bool:
        """Play one episode, and say whether it reached a terminal state."""
        self.start_agent(self.start_env(max_steps, seed, options))
        while True:
            step = self.step_env(self.action)
            if self.step_agent(step):
                return bool(step.terminal)

    def attempt(self, event: Event, max_steps: int, seed: int | None, options: Info | None) -> bool:
        """Play an episode that is terminal if `event` fires, and only then. Say whether it did."""
        start = self.start_env(max_steps, seed, options)
        held = event.holds(start.observation)

        def judge(step: Step) -> None:
            nonlocal held
            before, held = held, event.holds(step.observation)
            step.truncated, step.terminal = step.truncated or step.terminal, held and not before

        self.start_agent(start)
        while not self.step_agent(step := self.step_env(self.action, judge)):
            pass
        return bool(step.terminal)

    def start_env(self, max_steps: int, seed: int | None, options: Info | None) -> Start:
        self.env.admit("start")
        self.abandon()
        self.steps, self.total, self._max_steps = 0, 0.0, max_steps
        self._board.episode, self._board.step = self._recorder.episodes + 1, 0
        return self.env.start(seed, options)

    def start_agent(self, start: Start) -> None:
        self.action = self.agent.start(start.observation, start.info)

    def step_env(self, action: Any, judge: Callable[[Step], None] | None = None) -> Step:
        board = self._board
        if board.stop == STOP_NOW:
            raise StoppedError("the run was stopped")
        board.step = steps = self.steps + 1
        step = self.env.step(action)
        if judge:
            judge(step)
        self.steps = steps
        self.total += step.reward
        if steps == self._max_steps and not step.terminal:
            step.truncated = True
        if step.terminal or step.truncated:
            self._record(step.terminal)
        return step

    def step_agent(self, step: Step) -> bool:
        """Show the agent a step, and say whether that ended the episode."""
        if not (step.terminal or step.truncated):
            self.action = self.agent.step(step.reward, step.observation, step.info)
            return False
        self.action = None
        self.agent.end(step.reward, step.observation, step.terminal, step.info)
        if "metrics" in self.agent.capabilities and not self.agent.frozen:
            self._recorder.metrics("agent", self.agent.metrics())
        return True

    def abandon(self) -> None:
        """Count an episode that the experiment has walked away from as cut off."""
        if self.env.state == "playing" and self.steps:
            self._record(terminal=False)
        if self.env.state == "playing":
            self.env.state = "ready"

    def _record(self, terminal: bool) -> None:
        self.env.state = "ready"
        if self.agent.frozen:
            self._recorder.evaluation(self.steps, self.total, terminal)
            return
        self._recorder.episode(self.steps, self.total, terminal)
        if "metrics" in self.env.capabilities:
            self._recorder.metrics("env", self.env.metrics())

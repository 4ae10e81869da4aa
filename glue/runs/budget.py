"""The budget in steps that an experiment has declared, as its trainer is told of it."""

from ..results.recorder import EpisodeLog
from .components import RunComponents


class Budget:
    def __init__(self, components: RunComponents, log: EpisodeLog) -> None:
        self._run, self._status, self._counts = components, components.status, log.state
        self._is_known = False

    def declare(self, episodes: int, steps: int) -> None:
        self._status.episodes_expected, self._status.steps_expected = episodes, steps
        self.tell_trainer()

    def tell_trainer(self) -> None:
        """Call it for each agent that has just been initialised."""
        status = self._status
        self._is_known = bool(status.steps_expected or status.episodes_expected)
        self._tell(self._left() if status.steps_expected else None)

    def before_call(self, step_budget: int) -> None:
        """If the experiment has declared no budget, that of its first call stands for one."""
        if step_budget and not self._is_known:
            self._is_known = True
            self._tell(step_budget)

    def after_call(self) -> None:
        if self._status.steps_expected and not self._left():
            self.end()

    def end(self) -> None:
        """No more training is to come."""
        self._tell(0)

    def _left(self) -> int:
        return max(0, self._status.steps_expected - self._counts.steps)

    def _tell(self, steps: int | None) -> None:
        agent = self._run.agent
        if "trainer" in agent.capabilities and agent.is_usable:
            agent.checked.expect(steps, self._run.plan.copies is not None)

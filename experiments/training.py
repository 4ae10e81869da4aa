"""Training to a budget, which the experiments share."""

from collections import deque
from dataclasses import dataclass
from statistics import fmean
from typing import Annotated

import glue

_DEFAULT_EPISODES = 1000
_EPISODES_PER_CALL = 1000


@dataclass(kw_only=True)
class Training(glue.Experiment):
    episodes: Annotated[
        int | None, "Episodes to train for; 1,000 unless `steps` is given.", glue.Range(1)
    ] = None
    steps: Annotated[int | None, "Steps to train for.", glue.Range(1)] = None
    max_steps: Annotated[
        int, "Cut each episode off here; 0 leaves it to the task.", glue.Range(0)
    ] = 0
    eval_every: Annotated[
        int, "Episodes between evaluations of the frozen agent; 0 for none.", glue.Range(0)
    ] = 0
    eval_episodes: Annotated[int, "Episodes in each evaluation.", glue.Range(1)] = 10
    until_solved: Annotated[bool, "Stop once the task is solved."] = False
    success: Annotated[
        float | None, "The return that counts as a success; the task's own by default."
    ] = None
    window: Annotated[int, "The latest episodes by which to judge.", glue.Range(1, 1000)] = 100
    successes: Annotated[int, "Successes in the window that solve a task.", glue.Range(1)] = 90
    mean_return: Annotated[
        float | None, "Count the task as solved at this mean return over the window, instead."
    ] = None

    def __post_init__(self) -> None:
        if self.episodes is None and self.steps is None:
            self.episodes = _DEFAULT_EPISODES
        if self.successes > self.window:
            raise glue.ParameterError(
                f"successes ({self.successes}) cannot be more than window ({self.window})"
            )

    def train(
        self,
        session: glue.Session,
        spec: glue.TaskSpec,
        episodes: int,
        steps: int,
        returns: list[float],
    ) -> None:
        """Use up the budget, of which `episodes` and `steps`, with these `returns`, are spent."""
        recent = deque(returns, maxlen=self.window)
        if self.eval_every:
            session.rl_evaluate(0)  # if it cannot work, say so now and not after training
        while True:
            counts = [_EPISODES_PER_CALL]
            if self.until_solved:
                counts.append(self._least_to_solve(spec, recent))
            if min(counts) <= 0:
                session.rl_metrics({"solved_at": episodes})
                return
            if episodes == self.episodes or steps == self.steps:
                return
            if self.episodes:
                counts.append(self.episodes - episodes)
            if self.eval_every:
                counts.append(self.eval_every - episodes % self.eval_every)
            budget = self.steps - steps if self.steps else 0
            played = session.rl_episodes(min(counts), self.max_steps, step_budget=budget)
            episodes += len(played.steps)
            steps += sum(played.steps)
            recent += played.returns
            if self.eval_every and episodes % self.eval_every == 0:
                session.rl_evaluate(self.eval_episodes, self.max_steps)

    def _least_to_solve(self, spec: glue.TaskSpec, recent: deque[float]) -> int:
        """The fewest further episodes in which the task could come to be solved."""
        if self.mean_return is not None:
            return self.window - len(recent) or int(fmean(recent) < self.mean_return)
        success = spec.success if self.success is None else self.success
        if success is None:
            raise glue.ParameterError(
                "this task does not say what counts as a success; add -x success=RETURN"
            )
        return self.successes - sum(total >= success for total in recent)

from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean
from typing import Annotated, Any

import glue

_SCREENING_ROLLOUTS = 3
_SPACING = 0.02  # of the steps so far, once that is more than `test_every`


@dataclass(kw_only=True)
class Skills(glue.Experiment):
    """Let an agent play without reward, test its skill at each event, and then set it a goal.

    A fresh agent is timed on the goal first, so that the run ends with the practised one.
    """

    steps: Annotated[int, "The most steps of play.", glue.Range(1)] = 2_000_000
    until_learned: Annotated[bool, "End the play once every skill is learned."] = True
    test_every: Annotated[int, "Steps between tests, or 2% of those so far.", glue.Range(1)] = 1000
    rollouts: Annotated[int, "Frozen rollouts in a test.", glue.Range(1)] = 20
    passes: Annotated[int, "Rollouts that must fire the event.", glue.Range(1)] = 18
    horizon: Annotated[int, "Steps in which they must.", glue.Range(1)] = 100
    noise: Annotated[float, "The share of random actions in a test.", glue.Range(0, 1)] = 0.05
    goal: Annotated[str | None, "The event to aim for; the task's last by default."] = None
    goal_count: Annotated[int, "Times to reach it; 0 skips the goal.", glue.Range(0)] = 100

    def __post_init__(self) -> None:
        if self.passes > self.rollouts:
            raise glue.ParameterError(f"passes cannot be more than rollouts ({self.rollouts})")

    def run(self, session: glue.Session) -> None:
        self._session = session
        # The same seed each time, so that both agents get the same room.
        skills = [event.name for event in session.rl_init(env_seed=session.seed).events]
        if not skills:
            raise glue.IncompatibleError("it tests skills at salient events, and the task has none")
        if (goal := self.goal or skills[-1]) not in skills:
            raise glue.ParameterError(f"the goal must be one of {', '.join(skills)}, not {goal!r}")
        session.rl_evaluate(0)  # if it cannot work, say so now
        fresh = None
        if has_goal := self.goal_count and _ask(session.rl_env_message, {"goal": goal}):
            fresh = self._time_goal(goal, "fresh")
            session.rl_init(env_seed=session.seed)
        self._report(skills, self._play(skills))
        if has_goal:
            session.rl_env_message({"goal": goal})
            print(self._verdict(goal, fresh, self._time_goal(goal, "practised")))
        session.rl_cleanup()

    def _play(self, skills: list[str]) -> dict[str, int]:
        learned: dict[str, int] = {}
        steps = 0
        while steps < self.steps and not (self.until_learned and len(learned) == len(skills)):
            due = min(self.steps, steps + max(self.test_every, int(steps * _SPACING)))
            while steps < due:
                steps += self._session.rl_episodes(1, step_budget=self.steps - steps).steps[0]
            for skill in skills:
                if skill not in learned and self._is_learned(skill):
                    learned[skill] = steps
                    self._session.rl_metrics({f"learned.{skill}": steps})
                    print(f"learned {skill} after {steps:,} steps")
        return learned

    def _is_learned(self, skill: str) -> bool:
        # Most tests are of a skill that is nowhere near, and a few rollouts show that.
        promising = self._test(skill, _SCREENING_ROLLOUTS)
        return bool(promising) and len(self._test(skill, self.rollouts)) >= self.passes

    def _test(self, skill: str, rollouts: int) -> list[int]:
        """The length of each rollout that fired the event."""
        _ask(self._session.rl_agent_message, {"rehearse": skill, "noise": self.noise})
        played = self._session.rl_evaluate(rollouts, self.horizon, until=skill)
        return [steps for steps, fired in zip(played.steps, played.terminals, strict=True) if fired]

    def _report(self, skills: list[str], learned: dict[str, int]) -> None:
        width = max(map(len, [*skills, "skill"]))
        print(f"{'skill':{width}}  learned at  success  length  optimum")
        for skill in skills:
            lengths = self._test(skill, self.rollouts)
            found = {"success": len(lengths) / self.rollouts}
            found |= {"length": fmean(lengths)} if lengths else {}
            if optimum := _ask(self._session.rl_env_message, {"optimum": skill}):
                found["optimum"] = optimum
            self._session.rl_metrics({f"{name}.{skill}": value for name, value in found.items()})
            when = f"{learned[skill]:,}" if skill in learned else "never"
            length, best = (f"{found[k]:.1f}" if k in found else "" for k in ("length", "optimum"))
            print(f"{skill:{width}}  {when:>10}  {found['success']:7.0%}  {length:>6}  {best:>7}")

    def _time_goal(self, goal: str, who: str) -> int | None:
        """The steps taken to reach the goal `goal_count` times, if that happens in time."""
        _ask(self._session.rl_agent_message, {"goal": goal})
        steps = reached = 0
        while reached < self.goal_count and steps < self.steps:
            count = self.goal_count - reached
            played = self._session.rl_episodes(count, step_budget=self.steps - steps)
            steps, reached = steps + sum(played.steps), reached + sum(played.terminals)
        if reached < self.goal_count:
            return None
        self._session.rl_metrics({f"goal_steps.{who}": steps})
        return steps

    def _verdict(self, goal: str, fresh: int | None, practised: int | None) -> str:
        times = [f"{steps:,}" if steps else f"over {self.steps:,}" for steps in (practised, fresh)]
        ratio = f": {fresh / practised:.1f}x sooner" if fresh and practised else ""
        both = f"{times[0]} steps with practice, {times[1]} without"
        return f"{goal} {self.goal_count} times: {both}{ratio}"


def _ask(send: Any, message: dict[str, Any]) -> Any:
    """The answer, or None from a component that does not take this message."""
    with suppress(glue.UnsupportedError):
        return send(message)
    return None

"""The checks on an agent, on a made-up task in the first spaces that it accepts."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from ..core.checked import CheckedAgent
from ..core.errors import EpisodeEndedError, IncompatibleError
from ..core.interfaces import Info
from ..core.spec import TaskSpec
from .suite import NotExercisedError, Suite, check, require, require_same

_EPISODE, _BUDGET = 7, 1_000_000
_TASKS = (
    TaskSpec(Discrete(6), Discrete(3)),
    TaskSpec(Box(-1, 1, (4,)), Discrete(3)),
    TaskSpec(Box(-1, 1, (4,)), Box(-1, 1, (2,))),
    TaskSpec(Box(0, 255, (84, 84, 3), np.uint8), Discrete(3)),
)


def _sample(agent: CheckedAgent) -> Any:
    return agent.conform_observation(agent.spec.observations.sample())


class AgentSuite(Suite[CheckedAgent]):
    def init(self, agent: CheckedAgent) -> CheckedAgent:
        for task in _TASKS:
            with suppress(IncompatibleError):
                agent.init(task, 1)
                if "trainer" in self.capabilities:
                    agent.expect(_BUDGET, self.context.as_vector)
                return agent
        raise NotExercisedError("it refused every task that was offered")

    def play(
        self, agent: CheckedAgent, count: int = 20, terminal: bool = True, info: Info | None = None
    ) -> list[Any]:
        rng, actions = np.random.default_rng(0), []
        agent.spec.observations.seed(0)
        for _ in range(count):
            first, *middle, last = (_sample(agent) for _ in range(_EPISODE + 1))
            with suppress(EpisodeEndedError):  # a trainer may have a step limit of its own
                actions.append(agent.start(first, info))
                actions.extend(agent.step(float(rng.normal()), each, info) for each in middle)
                agent.end(float(rng.normal()), last, terminal, info)
        return actions

    def play_on(self, agent: CheckedAgent) -> list[Any]:
        """A trainer's own loop cannot be saved, so only its policy need come back the same."""
        if "trainer" not in self.capabilities:
            return self.play(agent)
        if "freeze" not in self.capabilities:
            return self.play(agent, 1)[:0]
        agent.freeze(True)
        return self.play(agent)

    def early_step(self, agent: CheckedAgent) -> tuple[str, dict[str, Any]]:
        return "agent_step", {"reward": 0.0, "observation": _sample(agent)}

    def stepper(self, agent: CheckedAgent) -> Callable[[], object]:
        observation = _sample(agent)

        def step() -> None:
            with suppress(EpisodeEndedError):
                if agent.state == "playing":
                    agent.step(0.0, observation, None)
                else:
                    agent.start(observation, None)

        step()  # at which a trainer builds its networks
        return step

    @check("values", "Return actions in the spec's space, or refuse the task as 'incompatible'.")
    def values(self) -> None:
        with self.fresh() as agent:
            space = agent.spec.actions
            for action in self.play(agent):
                require(action in space, f"action {action} is outside {space}")

    @check("cut-off", "Accept an end that is not terminal, and a start during an episode.")
    def cut_off(self) -> None:
        with self.fresh() as agent:
            self.play(agent, terminal=False)
            agent.start(_sample(agent), None)
            self.play(agent, 1)

    @check("info", "Ignore keys of info that it does not know.", needs="info")
    def info(self) -> None:
        with self.fresh() as agent:
            self.play(agent, 2, info={"a key that it does not know": [1]})

    @check("freeze", "While frozen, learn nothing, and draw on another random stream.", "freeze")
    def freeze(self) -> None:
        plays = []
        for frozen_episodes in (0, 20):
            with self.fresh() as agent:
                self.play(agent)
                agent.freeze(True)
                self.play(agent, frozen_episodes)
                agent.freeze(False)
                plays.append(self.play(agent))
        require_same(plays[0], plays[1], "training with and without frozen episodes")

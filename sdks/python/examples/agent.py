from collections import defaultdict
from typing import Annotated

from gymnasium.spaces import Discrete

import glue


class QTable(glue.Agent):
    """Greedy tabular Q-learning, which explores because every action starts out looking good."""

    def __init__(
        self,
        alpha: Annotated[float, "The step size."] = 0.5,
        gamma: Annotated[float, "The discount."] = 0.99,
    ):
        self.alpha, self.gamma = alpha, gamma

    def agent_init(self, spec: glue.TaskSpec, seed: int) -> None:
        if not (isinstance(spec.observations, Discrete) and isinstance(spec.actions, Discrete)):
            raise glue.IncompatibleError("it needs Discrete observations and actions")
        self.first_action, actions = int(spec.actions.start), int(spec.actions.n)
        self.values: dict[int, list[float]] = defaultdict(lambda: [1.0] * actions)

    def agent_start(self, observation: int) -> int:
        self.row = self.values[observation]
        self.action = self.row.index(max(self.row))
        return self.first_action + self.action

    def agent_step(self, reward: float, observation: int) -> int:
        self.agent_end(reward, observation, terminal=False)
        return self.agent_start(observation)

    def agent_end(self, reward: float, observation: int, terminal: bool) -> None:
        future = 0 if terminal else self.gamma * max(self.values[observation])
        self.row[self.action] += self.alpha * (reward + future - self.row[self.action])

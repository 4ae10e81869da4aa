from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

import glue

from . import common
from .common import Info, Streams


@dataclass(kw_only=True)
class QLearning(glue.Agent):
    """Tabular Q-learning with epsilon-greedy exploration.

    The message {"values": OBSERVATION} asks for its action values there.
    """

    alpha: Annotated[float, "The step size.", glue.Range(0, 1)] = 0.2
    gamma: Annotated[
        float | None, "The discount; by default the task's own, or else 0.99.", glue.Range(0, 1)
    ] = None
    epsilon: Annotated[float, "The chance of a random action.", glue.Range(0, 1)] = 0.1
    initial: Annotated[float, "The value of an untried action; raise it to explore."] = 0.0

    def agent_init(self, spec: glue.TaskSpec, seed: int) -> None:
        self._count, self._first = common.discrete_actions(spec)
        self._key = common.table_key(spec.observations)
        self._gamma = common.discount(spec, self.gamma, 0.99)
        self._streams = Streams(seed)
        self._table: dict[Hashable, list[float]] = defaultdict(self._untried)

    def agent_start(self, observation: Any, info: Info = None) -> int:
        return self._choose(self._values(observation), common.allowed_actions(info, self._count))

    def agent_step(self, reward: float, observation: Any, info: Info = None) -> int:
        values, allowed = self._values(observation), common.allowed_actions(info, self._count)
        self._learn(reward, common.highest(values, allowed), info)
        return self._choose(values, allowed)

    def agent_end(self, reward: float, observation: Any, terminal: bool, info: Info = None) -> None:
        allowed = common.allowed_actions(info, self._count)
        self._learn(
            reward, 0 if terminal else common.highest(self._values(observation), allowed), info
        )

    def agent_message(self, message: Any) -> list[float]:
        if not (isinstance(message, dict) and "values" in message):
            raise glue.UnsupportedError('its message is {"values": OBSERVATION}')
        return self._table.get(self._key(message["values"])) or self._untried()

    def agent_freeze(self, frozen: bool) -> None:
        self._streams.freeze(frozen)

    def agent_save(self) -> Any:
        values = np.array(list(self._table.values()))
        return {"states": list(self._table), "values": values, "rng": self._streams.save()}

    def agent_load(self, state: Any) -> None:
        states = map(common.restore_key, state["states"])
        self._table.update(zip(states, state["values"].tolist(), strict=True))
        self._streams.load(state["rng"])

    def _untried(self) -> list[float]:
        return [self.initial] * self._count

    def _values(self, observation: Any) -> list[float]:
        if self._streams.frozen:
            return self.agent_message({"values": observation})
        return self._table[self._key(observation)]

    def _learn(self, reward: float, next_value: float, info: Info) -> None:
        if not self._streams.frozen:
            values, action = self._last
            target = reward + self._gamma * common.step_discount(info) * next_value
            values[action] += self.alpha * (target - values[action])

    def _choose(self, values: list[float], allowed: Sequence[int]) -> int:
        rng = self._streams.rng
        explore = not self._streams.frozen and rng.random() < self.epsilon
        action = rng.choice(allowed) if explore else common.best_of(values, allowed, rng)
        self._last = values, action
        return self._first + action

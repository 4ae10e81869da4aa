"""One option of the report's agent: where it can start, its policy, and its model."""

from itertools import zip_longest
from typing import Any

UNAVAILABLE = float("-inf")


class Option:
    """Its tables have entries only for the initiation set.

    Attributes:
        values: Q_o(s, .), over primitive actions and then other options. The event is worth 1.
        best: V_o(s).
        ends: the states in which the event has fired.
        chances: P(x | s), the discounted chance of ending in x, for each x of `ends` so far.
        rewards: R(s), the discounted extrinsic reward on the way.
    """

    __slots__ = ("best", "chances", "ends", "index", "rewards", "values")

    def __init__(self, index: int) -> None:
        self.index = index
        self.values: dict[int, list[float]] = {}
        self.best: dict[int, float] = {}
        self.ends: list[int] = []
        self.chances: dict[int, list[float]] = {}
        self.rewards: dict[int, float] = {}

    def admit(self, state: int, actions: int, options: int) -> None:
        self.values[state] = [0.0] * actions + [UNAVAILABLE] * options
        self.best[state], self.chances[state], self.rewards[state] = 0.0, [], 0.0

    def chance(self, state: int, end: int) -> float:
        chances = self.chances.get(state, [])
        place = self.ends.index(end) if end in self.ends else len(chances)
        return chances[place] if place < len(chances) else 0.0

    def update_model(
        self, state: int, reward: float, gamma: float, next_state: int, fired: bool, alpha: float
    ) -> None:
        """P(.|s) -> gamma [s'] if the event fired, else gamma P(.|s'); R(s) -> r + gamma R(s')."""
        if fired:
            if next_state not in self.ends:
                self.ends.append(next_state)
            ahead = [0.0] * self.ends.index(next_state) + [1.0]
        else:
            ahead = self.chances.get(next_state, [])
            reward += gamma * self.rewards.get(next_state, 0.0)
        self.rewards[state] += alpha * (reward - self.rewards[state])
        keep, take = 1 - alpha, alpha * gamma
        self.chances[state] = [
            keep * old + take * new
            for old, new in zip_longest(self.chances[state], ahead, fillvalue=0.0)
        ]

    def save(self) -> Any:
        tables = (self.values, self.best, self.chances, self.rewards)
        return [self.index, self.ends, list(self.values), *(list(t.values()) for t in tables)]

    @classmethod
    def load(cls, saved: Any) -> "Option":
        index, ends, states, *tables = saved
        option = cls(index)
        option.ends = ends
        option.values, option.best, option.chances, option.rewards = (
            dict(zip(states, table, strict=True)) for table in tables
        )
        return option

"""Prioritized sweeping with small backups (van Seijen and Sutton, 2013), on a counted model."""

import heapq
from typing import Any


class Model:
    """How often each action has been tried in each state, and where it has led."""

    def __init__(self, actions: int) -> None:
        self.actions = actions
        self.tries: list[list[int]] = []
        # For each state, the summed discounts of the ways in: (state, action, events fired).
        self.ways_in: list[dict[tuple[int, int, int], float]] = []

    def meet(self) -> None:
        self.tries.append([0] * self.actions)
        self.ways_in.append({})

    def count(self, state: int, action: int, discount: float, next_state: int, fired: int) -> int:
        if discount:
            ways, way = self.ways_in[next_state], (state, action, fired)
            ways[way] = ways.get(way, 0.0) + discount
        self.tries[state][action] += 1
        return self.tries[state][action]

    def save(self) -> Any:
        return [self.tries, [[[*way, weight] for way, weight in w.items()] for w in self.ways_in]]

    def load(self, saved: Any) -> None:
        self.tries, ways_in = saved
        self.ways_in = [{(s, a, fired): weight for s, a, fired, weight in w} for w in ways_in]


class Sweeper:
    """Action values for one objective, which ends at any event in `stops`.

    Q(s, a) is kept equal to the mean, over all its tries, of r + gamma U(s'), where U(s') is the
    value of s' as last passed back. States whose value has moved most are passed back first.
    """

    def __init__(self, model: Model, gamma: float, untried: float, stops: int = 0) -> None:
        self.values: list[list[float]] = []
        self.passed: list[float] = []
        self._model, self._gamma, self._untried, self._stops = model, gamma, untried, stops
        self._queue: list[tuple[float, int]] = []
        self._queued: dict[int, float] = {}
        for _ in model.tries:
            self.meet()

    def meet(self) -> None:
        self.values.append([self._untried] * self._model.actions)
        self.passed.append(self._untried)

    def add(
        self, state: int, action: int, reward: float, discount: float, next_state: int, fired: int
    ) -> None:
        """Take in a try that the model has just counted."""
        if not fired & self._stops:
            reward += self._gamma * discount * self.passed[next_state]
        row = self.values[state]
        row[action] += (reward - row[action]) / self._model.tries[state][action]
        self.touch(state)

    def touch(self, state: int) -> None:
        value, passed = max(self.values[state]), self.passed[state]
        # Relative, because a distant reward is small and matters all the same.
        change = abs(value - passed) / (abs(value) + abs(passed) + 1e-300)
        if change > 2 * self._queued.get(state, 5e-5):
            self._queued[state] = change
            heapq.heappush(self._queue, (-change, state))

    def sweep(self, backups: int) -> None:
        queue, values, tries = self._queue, self.values, self._model.tries
        while backups and queue:
            priority, state = heapq.heappop(queue)
            if self._queued.get(state) != -priority:
                continue
            del self._queued[state]
            backups -= 1
            value = max(values[state])
            change = self._gamma * (value - self.passed[state])
            self.passed[state] = value
            touched = {}
            for (origin, action, fired), weight in self._model.ways_in[state].items():
                if not fired & self._stops:
                    row = values[origin]
                    old = row[action]
                    row[action] = new = old + change * weight / tries[origin][action]
                    if max(old, new) >= self.passed[origin] * 0.999:
                        touched[origin] = True
            for origin in touched:
                self.touch(origin)

    def save(self) -> Any:
        return [self.values, self.passed, list(self._queued.items())]

    def load(self, saved: Any) -> None:
        self.values, self.passed, queued = saved
        self._queued = dict(queued)
        self._queue = sorted((-change, state) for state, change in queued)

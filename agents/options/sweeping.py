"""Prioritized sweeping with small backups (van Seijen and Sutton, 2013), on a counted model."""

import heapq
from typing import Any


class Model:
    """How often each action has been tried in each state, and where it has led.

    Attributes:
        tries: n(s, a).
        wary_tries: n(s, a), and some imagined tries that led nowhere, the more for an action whose
            outcome often varies. Planning on these does not lean on one lucky try.
        ways_in: for each state, the summed discounts of each (state, action, events) into it.
    """

    def __init__(self, actions: int, wariness: float) -> None:
        self.actions, self._wariness = actions, wariness
        self.tries: list[list[float]] = []
        self.wary_tries: list[list[float]] = []
        self.ways_in: list[dict[tuple[int, int, int], float]] = []
        # For each action, over all states: second tries, and those that differed from the first.
        self._records = [[2.0, 1.0] for _ in range(actions)]

    def meet(self) -> None:
        self.tries.append([0.0] * self.actions)
        self.wary_tries.append([0.0] * self.actions)
        self.ways_in.append({})

    def count(self, state: int, action: int, discount: float, next_state: int, fired: int) -> float:
        ways, way = self.ways_in[next_state], (state, action, fired)
        tries, record = self.tries[state][action], self._records[action]
        if tries == 0:
            self.wary_tries[state][action] = self._wariness * self.variability(action)
        elif tries == 1:
            record[0] += 1
            record[1] += way not in ways
        ways[way] = ways.get(way, 0.0) + discount
        self.tries[state][action] += 1
        self.wary_tries[state][action] += 1
        return tries + 1

    def variability(self, action: int) -> float:
        """How often this action's second try in a state has had another outcome than its first."""
        second_tries, differing = self._records[action]
        return differing / second_tries

    def save(self) -> Any:
        ways_in = [[[*way, weight] for way, weight in ways.items()] for ways in self.ways_in]
        return [self.tries, self.wary_tries, self._records, ways_in]

    def load(self, saved: Any) -> None:
        # In place, since sweepers hold these lists.
        self.tries[:], self.wary_tries[:], self._records, ways_in = saved
        self.ways_in[:] = [{(s, a, fired): w for s, a, fired, w in ways} for ways in ways_in]


class Sweeper:
    """Action values for one objective, which ends at any event in `stops`.

    Q(s, a) is kept equal to the mean, over `tries`, of r + gamma U(s'), where U(s') is the value
    of s' as last passed back. States whose value has moved most are passed back first.
    """

    def __init__(self, model: Model, tries: list[list[float]], gamma: float, stops: int) -> None:
        self.values: list[list[float]] = []
        self.passed: list[float] = []
        self._ways_in, self._tries, self._gamma, self._stops = model.ways_in, tries, gamma, stops
        self._queue: list[tuple[float, int]] = []
        self._queued: dict[int, float] = {}

    def meet(self, actions: int, untried: float) -> None:
        self.values.append([untried] * actions)
        self.passed.append(untried)

    def add(
        self, state: int, action: int, reward: float, discount: float, next_state: int, fired: int
    ) -> None:
        """Take in a try that the model has just counted."""
        if not fired & self._stops:
            reward += self._gamma * discount * self.passed[next_state]
        row = self.values[state]
        row[action] += (reward - row[action]) / self._tries[state][action]
        self.touch(state)

    def touch(self, state: int) -> None:
        value, passed = max(self.values[state]), self.passed[state]
        # Relative, because a distant reward is small and matters all the same.
        change = abs(value - passed) / (abs(value) + abs(passed) + 1e-300)
        if change > 2 * self._queued.get(state, 5e-5):
            self._queued[state] = change
            heapq.heappush(self._queue, (-change, state))

    def sweep(self, backups: int) -> None:
        queue, values, tries = self._queue, self.values, self._tries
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
            for (origin, action, fired), weight in self._ways_in[state].items():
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

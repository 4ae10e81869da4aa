"""Prioritized sweeping with small backups (van Seijen and Sutton, 2013), on a counted model."""

import heapq
from typing import Any


class Model:
    """How often each action has been tried in each state, and where it has led.

    Attributes:
        tries: n(s, a).
        smoothed_tries: n(s, a), and a pseudo-count of failed tries, the more for an action whose
            outcome often varies. Planning on these does not lean on one lucky try.
        predecessors: for each state, the summed discounts of each (state, action, events) into it.
    """

    def __init__(self, actions: int, wariness: float) -> None:
        self.actions, self._wariness = actions, wariness
        self.tries: list[list[float]] = []
        self.smoothed_tries: list[list[float]] = []
        self.predecessors: list[dict[tuple[int, int, int], float]] = []
        # For each action, over all states: second tries, and those that differed from the first.
        self._records = [[2.0, 1.0] for _ in range(actions)]

    def add_state(self) -> None:
        self.tries.append([0.0] * self.actions)
        self.smoothed_tries.append([0.0] * self.actions)
        self.predecessors.append({})

    def count(self, state: int, action: int, discount: float, next_state: int, fired: int) -> float:
        incoming, transition = self.predecessors[next_state], (state, action, fired)
        tries, record = self.tries[state][action], self._records[action]
        if tries == 0:
            self.smoothed_tries[state][action] = self._wariness * self.variability(action)
        elif tries == 1:
            record[0] += 1
            record[1] += transition not in incoming
        incoming[transition] = incoming.get(transition, 0.0) + discount
        self.tries[state][action] += 1
        self.smoothed_tries[state][action] += 1
        return tries + 1

    def variability(self, action: int) -> float:
        """How often this action's second try in a state has had another outcome than its first."""
        second_tries, differing = self._records[action]
        return differing / second_tries

    def save(self) -> Any:
        predecessors = [
            [[*transition, weight] for transition, weight in incoming.items()]
            for incoming in self.predecessors
        ]
        return [self.tries, self.smoothed_tries, self._records, predecessors]

    def load(self, saved: Any) -> None:
        # In place, since sweepers hold these lists.
        self.tries[:], self.smoothed_tries[:], self._records, predecessors = saved
        self.predecessors[:] = [
            {(s, a, fired): w for s, a, fired, w in incoming} for incoming in predecessors
        ]


class Sweeper:
    """Action values for one objective, which ends at any event in `stops`.

    Q(s, a) is kept equal to the mean, over `tries`, of r + gamma U(s'), where U(s') is the value
    of s' as last propagated. States whose value has moved most are propagated first.
    """

    def __init__(self, model: Model, tries: list[list[float]], gamma: float, stops: int) -> None:
        self.values: list[list[float]] = []
        self.propagated: list[float] = []
        self._predecessors, self._tries = model.predecessors, tries
        self._gamma, self._stops = gamma, stops
        self._queue: list[tuple[float, int]] = []
        self._queued: dict[int, float] = {}

    def add_state(self, actions: int, untried: float) -> None:
        self.values.append([untried] * actions)
        self.propagated.append(untried)

    def add(
        self, state: int, action: int, reward: float, discount: float, next_state: int, fired: int
    ) -> None:
        """Take in a try that the model has just counted."""
        if not fired & self._stops:
            reward += self._gamma * discount * self.propagated[next_state]
        row = self.values[state]
        row[action] += (reward - row[action]) / self._tries[state][action]
        self.enqueue(state)

    def enqueue(self, state: int) -> None:
        value, propagated = max(self.values[state]), self.propagated[state]
        # Relative, because a distant reward is small and matters all the same.
        change = abs(value - propagated) / (abs(value) + abs(propagated) + 1e-300)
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
            change = self._gamma * (value - self.propagated[state])
            self.propagated[state] = value
            changed = {}
            for (origin, action, fired), weight in self._predecessors[state].items():
                if not fired & self._stops:
                    row = values[origin]
                    old = row[action]
                    row[action] = new = old + change * weight / tries[origin][action]
                    if max(old, new) >= self.propagated[origin] * 0.999:
                        changed[origin] = True
            for origin in changed:
                self.enqueue(origin)

    def save(self) -> Any:
        return [self.values, self.propagated, list(self._queued.items())]

    def load(self, saved: Any) -> None:
        self.values, self.propagated, queued = saved
        self._queued = dict(queued)
        self._queue = sorted((-change, state) for state, change in queued)

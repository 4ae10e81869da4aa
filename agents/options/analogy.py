"""Guessing what an untried action does, from states that differ only in their salient parts."""

from collections import defaultdict
from typing import Any

Pair = tuple[int, int]
Guise = tuple[int, int]  # a state's family, and which events' values it holds


class Analogy:
    """An action is dull in a state if, all through its family, it has fired no event and has only
    led where the agent has already been. Each method returns the pairs that have become dull.
    """

    def __init__(self, actions: int) -> None:
        self._actions = actions
        self._guises: list[Guise] = []
        self._known: set[Guise] = set()
        self._members: dict[int, list[int]] = defaultdict(list)
        self._leads_to: dict[Pair, list[int]] = defaultdict(list)  # by family; -1 for an event
        self._sources: dict[int, list[Pair]] = defaultdict(list)

    def meet(self, family: int, holding: int) -> list[Pair]:
        state = len(self._guises)
        self._guises.append((family, holding))
        self._known.add((family, holding))
        self._members[family].append(state)
        pairs = [(state, action) for action in range(self._actions)]
        for source, action in self._sources[family]:
            pairs += [(member, action) for member in self._members[source]]
        return [pair for pair in pairs if self._is_dull(*pair)]

    def learn(self, state: int, action: int, next_state: int, eventful: bool) -> list[Pair]:
        family, outcome = self._guises[state][0], -1 if eventful else self._guises[next_state][0]
        if outcome in self._leads_to[family, action]:
            return []
        self._leads_to[family, action].append(outcome)
        self._sources[outcome].append((family, action))
        return [
            (member, action) for member in self._members[family] if self._is_dull(member, action)
        ]

    def save(self) -> Any:
        sources = [[outcome, *pair] for outcome, pairs in self._sources.items() for pair in pairs]
        return [self._guises, sorted(sources, key=lambda source: source[0])]

    def load(self, saved: Any) -> None:
        guises, sources = saved
        for family, holding in guises:
            self.meet(family, holding)
        for outcome, family, action in sources:
            self._leads_to[family, action].append(outcome)
            self._sources[outcome].append((family, action))

    def _is_dull(self, state: int, action: int) -> bool:
        family, holding = self._guises[state]
        outcomes = self._leads_to.get((family, action))
        return bool(outcomes) and all((each, holding) in self._known for each in outcomes or ())

"""Noticing salient events: those that a task declares, or else some that seem worth an option."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import glue

_FIRST_LANDMARK = 4


class DeclaredEvents:
    """An event fires when its part of the observation changes to its value."""

    def __init__(self, events: Sequence[glue.Event]) -> None:
        self.names = [event.name for event in events]
        self.capacity = len(events)
        self._events = events
        self._holding: list[int] = []  # for each state, a bit for each event whose value it has
        self._contexts: dict[str, int] = {}

    def add_state(self, observation: Any) -> None:
        self._holding.append(sum(e.holds(observation) << bit for bit, e in enumerate(self._events)))

    def abstract_state(self, observation: Any) -> tuple[int, int]:
        """Of the newest state: a number for all that is not salient in it, and what it holds."""
        for event in self._events:
            observation = _without(observation, event.part) if event.part else observation
        return self._contexts.setdefault(repr(observation), len(self._contexts)), self._holding[-1]

    def fired(self, state: int, reward: float, next_state: int) -> int:
        """A bit for each event that a transition fires."""
        return self._holding[next_state] & ~self._holding[state]

    def save(self) -> Any:
        return [self._holding, self._contexts]

    def load(self, saved: Any) -> None:
        self._holding, self._contexts = saved


class FoundEvents:
    """A positive reward, and arriving at a landmark: the 4th, 8th, 16th... state to be seen.

    Landmarks thin out, so they stretch toward the frontier however large the task is.
    """

    def __init__(self, capacity: int) -> None:
        self.names = ["reward"]
        self.capacity = capacity
        self._landmarks: list[int] = []  # for each state, the bit of its event, or 0

    def add_state(self, observation: Any) -> None:
        seen = len(self._landmarks) + 1
        due = seen == _FIRST_LANDMARK << (len(self.names) - 1) and len(self.names) < self.capacity
        self._landmarks.append(due << len(self.names))
        if due:
            self.names.append(f"landmark_{len(self.names)}")

    def abstract_state(self, observation: Any) -> tuple[int, int]:
        """With no salient parts, each state has a context of its own."""
        return len(self._landmarks), 0

    def fired(self, state: int, reward: float, next_state: int) -> int:
        return (reward > 0) | (self._landmarks[next_state] if next_state != state else 0)

    def save(self) -> Any:
        return [self.names, self._landmarks]

    def load(self, saved: Any) -> None:
        self.names, self._landmarks = saved


def _without(value: Any, path: Sequence[Any]) -> Any:
    if not path or value is None:
        return None
    rest = value.tolist() if isinstance(value, np.ndarray) else value
    rest = dict(rest) if isinstance(rest, dict) else list(rest)
    rest[path[0]] = _without(rest[path[0]], path[1:])
    return rest

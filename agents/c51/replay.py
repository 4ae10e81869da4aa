"""Replay memory: a ring of observations, each stored once, and three ways to draw from it.

Observations are numbered as they arrive. Transition t leads from observation t to t + 1.
"""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .inputs import Inputs

NO_ACTION = -1  # after an episode's last observation
OFFSET, SLOPE, EARNS_BONUS = range(3)


class Memory:
    """A transition's target is OFFSET + SLOPE z, plus EARNS_BONUS times the bonus of its s'."""

    def __init__(self, capacity: int, inputs: Inputs, actions: int) -> None:
        self.capacity, self.count = capacity, 0
        self.frames = np.zeros((capacity, *inputs.shape), inputs.dtype)
        self.forbidden = np.zeros((capacity, actions), bool)
        self.actions = np.zeros(capacity, np.int64)
        self.episodes = np.zeros(capacity, np.int64)
        self.targets = np.zeros((capacity, 3), np.float32)

    def add(self, frame: Any, forbidden: Any, episode: int) -> None:
        slot = self.count % self.capacity
        self.frames[slot], self.forbidden[slot] = frame, forbidden
        self.actions[slot], self.episodes[slot] = NO_ACTION, episode
        self.count += 1

    def state(self, number: int) -> Hashable:
        return bytes(self.frames[number % self.capacity].data)

    def pair(self, number: int) -> Hashable:
        return self.state(number), self.actions.item(number % self.capacity)

    def episode(self, number: int) -> Hashable:
        return self.episodes.item(number % self.capacity)

    def save(self) -> dict[str, Any]:
        return {"count": self.count} | {k: v[: self.count] for k, v in self._arrays().items()}

    def load(self, state: dict[str, Any]) -> None:
        self.count = state["count"]
        if len(state["frames"]) != min(self.count, self.capacity):
            raise ValueError("the saved agent's memory has another size")
        for name, array in self._arrays().items():
            array[: self.count] = state[name]

    def _arrays(self) -> dict[str, NDArray[Any]]:
        return {name: item for name, item in vars(self).items() if isinstance(item, np.ndarray)}


class _Group:
    """Transitions in order of arrival; the last `size` of `numbers` are still in memory."""

    __slots__ = ("key", "numbers", "place", "size")

    def __init__(self, key: Hashable, place: int) -> None:
        self.key, self.place, self.size = key, place, 0
        self.numbers: list[int] = []


class Sampler:
    """Draws a group evenly, and then one of its transitions evenly.

    Grouped by state and action, a rare pair is replayed as often as a common one, while each
    pair's outcomes still come up as often as they were seen.
    """

    def __init__(self, memory: Memory, grouping: str) -> None:
        keys: dict[str, Callable[[int], Hashable]] = {
            "pairs": memory.pair,
            "episodes": memory.episode,
            "uniform": lambda number: None,
        }
        self._memory, self._key = memory, keys[grouping]
        self._groups: list[_Group] = []
        self._by_key: dict[Hashable, _Group] = {}
        self.oldest = 0

    def __len__(self) -> int:
        return len(self._groups)

    def add(self, number: int) -> int | None:
        """Add a transition, and return the one before it in its group."""
        key = self._key(number)
        if (group := self._by_key.get(key)) is None:
            group = self._by_key[key] = _Group(key, len(self._groups))
            self._groups.append(group)
        group.numbers.append(number)
        group.size += 1
        return group.numbers[-2] if group.size > 1 else None

    def drop_oldest(self) -> None:
        number = self.oldest
        self.oldest += 1
        group = self._by_key.get(self._key(number))
        if group is None or group.numbers[-group.size] != number:
            return  # an observation that began no transition
        group.size -= 1
        if not group.size:
            del self._by_key[group.key]
            last = self._groups.pop()
            if last is not group:
                self._groups[group.place], last.place = last, group.place
        elif len(group.numbers) > 2 * group.size:
            del group.numbers[: -group.size]

    def size(self, key: Hashable) -> int:
        return group.size if (group := self._by_key.get(key)) else 0

    def draw(self, chances: list[list[float]]) -> list[int]:
        """A transition for each pair from two lists of numbers in [0, 1)."""
        groups, count = self._groups, len(self._groups)
        chosen = [groups[int(chance * count)] for chance in chances[0]]
        return [g.numbers[~int(c * g.size)] for g, c in zip(chosen, chances[1], strict=True)]

    def save(self) -> dict[str, Any]:
        numbers = [number for group in self._groups for number in group.numbers[-group.size :]]
        return {"oldest": self.oldest, "numbers": np.array(numbers, np.int64)}

    def load(self, state: dict[str, Any]) -> None:
        self.oldest = state["oldest"]
        for number in state["numbers"].tolist():
            self.add(number)

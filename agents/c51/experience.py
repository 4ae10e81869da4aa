"""The agent's transitions, turned into batches to learn from."""

import json
import math
from collections import Counter
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import returns
from .inputs import Inputs
from .replay import EARNS_BONUS, OFFSET, SLOPE, Memory, Sampler
from .settings import Settings

_DEFAULT_MEMORY = 100_000
_DEFAULT_MEMORY_BYTES = 2 << 30
_LONGEST_SEGMENT = 1000


class Sample(NamedTuple):
    """R transitions."""

    frames: NDArray[Any]  # [R, ...]: each s
    actions: NDArray[np.int64]  # [R]
    following: NDArray[Any]  # [R, ...]: each s'
    targets: NDArray[np.float32]  # [R, 3]: see Memory
    forbidden: NDArray[np.bool_] | None  # [R, A], in s'


class Experience:
    def __init__(self, settings: Settings, inputs: Inputs, actions: int, seed: int) -> None:
        frame_bytes = math.prod(inputs.shape) * inputs.dtype.itemsize
        capacity = settings.memory or max(
            3, min(_DEFAULT_MEMORY, _DEFAULT_MEMORY_BYTES // frame_bytes)
        )
        self._settings = settings
        self._memory = Memory(capacity, inputs, actions)
        self._sampler = Sampler(self._memory, settings.replay)
        self._rng = np.random.default_rng(seed)
        self._visits: Counter[Hashable] = Counter()
        self._visited: set[Hashable] = set()
        self._segment: list[tuple[float, float]] = []  # rewards and discounts with no return yet
        self._longest_segment = min(_LONGEST_SEGMENT, capacity - 2)
        self._episode = self._repeats = self._changed_outcomes = 0
        self._masked = False

    def __bool__(self) -> bool:
        return bool(self._sampler)

    @property
    def segment_is_full(self) -> bool:
        return len(self._segment) >= self._longest_segment

    def begin(self, frame: Any, forbidden: Any) -> None:
        self._episode += 1
        self._segment.clear()
        self._visited.clear()
        self._observe(frame, forbidden)

    def add(self, action: int, reward: float, discount: float, frame: Any, forbidden: Any) -> None:
        memory = self._memory
        number = memory.count - 1
        slot = number % memory.capacity
        earns = self._observe(frame, forbidden) and discount > 0
        memory.actions[slot], memory.targets[slot] = action, (reward, discount, earns)
        self._segment.append((reward, discount))
        if self._settings.replay == "episodes":
            return  # only finished ones are replayed
        earlier = self._sampler.add(number)
        if earlier is not None and self._settings.replay == "pairs":
            self._repeats += 1
            self._changed_outcomes += memory.state(earlier + 1) != memory.state(number + 1)

    def end_segment(self, last_value: float) -> tuple[float, float]:
        """Work out the returns of the latest segment of steps. Gives the least and the greatest."""
        memory, settings = self._memory, self._settings
        rewards, discounts = np.array(self._segment).T
        self._segment.clear()
        found = returns.discounted_returns(rewards, discounts, last_value)
        numbers = range(memory.count - 1 - len(found), memory.count - 1)
        if settings.mc_weight:
            slots = np.array(numbers) % memory.capacity
            mixed = returns.mixed_target(rewards, discounts, found, settings.mc_weight)
            memory.targets[slots, OFFSET], memory.targets[slots, SLOPE] = mixed
        if settings.replay == "episodes":
            for number in numbers:
                self._sampler.add(number)
            while len(self._sampler) > (settings.memory_episodes or math.inf):
                self._sampler.drop_oldest()
        return float(found.min()), float(found.max())

    @property
    def randomness(self) -> float:
        """How often a state and action, tried again, have led somewhere else than last time."""
        return self._changed_outcomes / max(1, self._repeats)

    def tries(self, actions: int) -> list[int]:
        """How often each action has been taken at the newest observation."""
        state = self._memory.state(self._memory.count - 1)
        return [self._sampler.size((state, action)) for action in range(actions)]

    def sample(self, size: int) -> Sample:
        memory, settings = self._memory, self._settings
        numbers = self._sampler.draw(self._rng.random((2, size)).tolist())
        first = np.array(numbers) % memory.capacity
        second = (first + 1) % memory.capacity
        targets = memory.targets.take(first, 0)
        if settings.bonus == "count":
            visits = np.array([self._visits[memory.state(number + 1)] for number in numbers])
            targets[:, OFFSET] += (
                settings.beta * returns.count_bonus(visits) * targets[:, EARNS_BONUS]
            )
        elif settings.bonus == "constant":
            targets[:, OFFSET] += settings.beta * targets[:, EARNS_BONUS]
        forbidden = memory.forbidden.take(second, 0) if self._masked else None
        frames, following = memory.frames.take(first, 0), memory.frames.take(second, 0)
        return Sample(frames, memory.actions.take(first), following, targets, forbidden)

    def save(self) -> dict[str, Any]:
        return {
            "memory": self._memory.save(),
            "sampler": self._sampler.save(),
            "rng": json.dumps(self._rng.bit_generator.state),
            "visits": list(self._visits.items()),
            "counts": [self._episode, self._repeats, self._changed_outcomes, self._masked],
        }

    def load(self, state: dict[str, Any]) -> None:
        self._memory.load(state["memory"])
        self._sampler.load(state["sampler"])
        self._rng.bit_generator.state = json.loads(state["rng"])
        self._visits.update(dict(state["visits"]))
        self._episode, self._repeats, self._changed_outcomes, self._masked = state["counts"]

    def _observe(self, frame: Any, forbidden: Any) -> bool:
        """Remember an observation, and say whether arriving at it earns the bonus."""
        memory = self._memory
        if memory.count - self._sampler.oldest == memory.capacity:
            self._sampler.drop_oldest()
        self._masked |= forbidden is not False
        memory.add(frame, forbidden, self._episode)
        if self._settings.bonus == "count":
            self._visits[memory.state(memory.count - 1)] += 1
        if not self._settings.first_visits:
            return True
        before = len(self._visited)
        self._visited.add(memory.state(memory.count - 1))
        return len(self._visited) > before

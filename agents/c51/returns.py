"""The parts of the learning rule that need no network, as pure functions and plain data."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]

_MARGIN = 0.1
_ROOM_TO_GROW = 0.5


def discounted_returns(rewards: Floats, discounts: Floats, last_value: float) -> Floats:
    """G_t = r_t + gamma_t G_t+1, where the G after the last step is `last_value`."""
    returns = []
    for reward, discount in zip(rewards[::-1].tolist(), discounts[::-1].tolist(), strict=True):
        last_value = reward + discount * last_value
        returns.append(last_value)
    return np.array(returns[::-1])


def mixed_target(
    rewards: Floats, discounts: Floats, returns: Floats, weight: float
) -> tuple[Floats, Floats]:
    """The offset and slope of (1 - w)(r + gamma z) + w G in z: Algorithm 2, lines 13 and 14."""
    return (1 - weight) * rewards + weight * returns, (1 - weight) * discounts


def count_bonus(visits: Floats) -> Floats:
    """r+ / beta = 1 / sqrt(n(s)), from section 2.1.8."""
    return 1 / np.sqrt(visits)


def epsilon_at(step: int, first: float, decay: float, cutoff: float) -> float:
    """epsilon_0 exp(-lambda t) - chi, from Algorithm 1, held at 0 once it gets there."""
    return max(0.0, first * math.exp(-decay * step) - cutoff)


class Support(NamedTuple):
    low: float
    high: float

    @classmethod
    def around(cls, bounds: tuple[float, float] | None) -> "Support":
        """The mean of a uniform distribution on it lies half-way up, which is optimistic."""
        low, high = bounds if bounds and all(map(math.isfinite, bounds)) else (0, 1)
        # What is left of an episode is worth 0 at its end.
        low, high = min(low, 0), max(high, 0)
        high = high if high > low else low + 1
        return cls(low - _MARGIN * (high - low), high + _MARGIN * (high - low))

    def covering(self, least: float, greatest: float) -> "Support":
        """This support, or a wider one if it would clip those returns."""
        room = _ROOM_TO_GROW * (max(self.high, greatest) - min(self.low, least))
        return Support(
            least - room if least < self.low else self.low,
            greatest + room if greatest > self.high else self.high,
        )

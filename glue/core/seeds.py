"""One seed for a run becomes independent seeds for its parts."""

from typing import Literal

from numpy.random import SeedSequence

Use = Literal["agent", "environment", "experiment", "evaluation"]
_USES = ("agent", "environment", "experiment", "evaluation")


def derive(seed: int, use: Use, count: int = 0) -> int:
    """A 32-bit seed, which every language can hold, for the `count`-th use of its kind."""
    return int(SeedSequence(seed, spawn_key=(_USES.index(use), count)).generate_state(1)[0])

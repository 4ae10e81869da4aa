"""Checks that numbers fit the network's float32, since one NaN spreads to every weight."""

import math
from typing import Any

import numpy as np

import glue

_LARGEST = float(np.finfo(np.float32).max)
_LARGEST_RETURN = 1e18  # a variance needs its square


def checked_observation(values: Any, name: str) -> Any:
    """`values`, or a BadValueError that names the first element which is not a finite float32."""
    if float(np.abs(values).max(initial=0)) <= _LARGEST:
        return values
    array = np.asarray(values, np.float64)
    place = np.argwhere(~(np.abs(array) <= _LARGEST))[0].tolist()
    raise glue.BadValueError(
        f"{name}{place or ''} is {array[tuple(place)]:g}; it must be finite, and fit in float32"
    )


def check_return(value: float, what: str) -> None:
    """Refuse a reward or return that no support could cover."""
    if abs(value) > _LARGEST_RETURN:
        raise glue.BadValueError(
            f"a {what} of {value:.3g} is too large to learn from; scale down the rewards"
        )


def check_output(probabilities: Any) -> None:
    """Refuse what a network has made of numbers that overflowed inside it."""
    if not math.isfinite(probabilities.sum()):
        raise glue.BadValueError(
            "the network's output is not finite; scale down the observations, or learning_rate"
        )

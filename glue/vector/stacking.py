"""Between a list with one value for each copy, and a value of Gymnasium's batched space."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from ..core.conform import conformer
from ..core.errors import BadValueError

Gather = Callable[[list[Any]], Any]


def splitter(space: spaces.Space[Any], count: int) -> Callable[[Any], list[Any]]:
    conform, batched = conformer(space, "action", copy=False), batch_space(space, count)

    def split(actions: Any) -> list[Any]:
        items = [conform(action) for action in iterate(batched, actions)]
        if len(items) != count:
            raise BadValueError(f"{len(items)} actions came for {count} copies")
        return items

    if not isinstance(space, spaces.Discrete):
        return split
    allowed = _integers(space)

    def split_integers(actions: Any) -> list[Any]:
        if type(actions) is np.ndarray and actions.shape == (count,) and actions.dtype.kind in "iu":
            items: list[Any] = actions.tolist()
            if allowed(items):
                return items
        return split(actions)

    return split_integers


def gatherer(space: spaces.Space[Any], count: int) -> Gather:
    """Its function takes each worker's observations, as a list or as one stacked array."""
    conform = conformer(space, "observation", copy=False)

    def gather(parts: list[Any]) -> Any:
        items = [conform(item) for part in parts for item in part]
        out: Any = create_empty_array(space, count, np.empty)
        return concatenate(space, items, out)

    if isinstance(space, spaces.Discrete):
        return _integer_gatherer(space, gather)
    if not isinstance(space, spaces.Box):
        return gather

    def gather_arrays(parts: list[Any]) -> Any:
        stacked = (
            type(p) is np.ndarray and p.shape[1:] == space.shape and p.dtype == space.dtype
            for p in parts
        )
        return np.concatenate(parts) if all(stacked) else gather(parts)

    return gather_arrays


def _integer_gatherer(space: spaces.Discrete[Any], gather: Gather) -> Gather:
    allowed, dtype = _integers(space), space.dtype

    def gather_integers(parts: list[Any]) -> Any:
        items = parts[0] if len(parts) == 1 else [item for part in parts for item in part]
        return np.array(items, dtype) if type(items) is list and allowed(items) else gather(parts)

    return gather_integers


def _integers(space: spaces.Discrete[Any]) -> Callable[[list[Any]], bool]:
    """A quick test that every item is in the space. Where it says no, the slow way says why."""
    values = range(int(space.start), int(space.start + space.n))

    def allowed(items: list[Any]) -> bool:
        try:
            return all(map(values.__contains__, set(items)))
        except TypeError:
            return False

    return allowed

"""What the built-in agents share: reading a task spec and info, and random streams."""

import math
import random
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

import glue

Info = Mapping[str, Any] | None
Key = Callable[[Any], Hashable]

_LARGEST_BOX = 1000  # above this it is a picture, and a table of those would only fill the memory


def discrete_actions(spec: glue.TaskSpec) -> tuple[int, int]:
    """How many actions there are, and the first of them."""
    if not isinstance(spec.actions, spaces.Discrete):
        raise glue.IncompatibleError("it needs Discrete actions")
    return int(spec.actions.n), int(spec.actions.start)


def is_countable(space: spaces.Space[Any]) -> bool:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return all(map(is_countable, space.values() if isinstance(space, Mapping) else space))
    return not isinstance(space, spaces.Box | glue.Undeclared)


def table_key(space: spaces.Space[Any]) -> Key:
    """A function from an observation to its key in a table."""
    is_box = isinstance(space, spaces.Box)
    if isinstance(space, glue.Undeclared) or (is_box and not _is_small_and_whole(space)):
        raise glue.IncompatibleError(
            "it keeps a table, so it needs observations that are Discrete, MultiDiscrete, "
            f"MultiBinary, Text or a Box of up to {_LARGEST_BOX:,} integers, alone or in a Tuple "
            "or Dict"
        )
    if isinstance(space, spaces.Dict):
        names, keys = list(space), [table_key(part) for part in space.values()]
        if all(key is _itself for key in keys):
            return lambda observation: tuple(observation.values())
        return lambda observation: tuple(
            k(observation[n]) for n, k in zip(names, keys, strict=True)
        )
    if isinstance(space, spaces.Tuple):
        keys = [table_key(part) for part in space]
        return lambda observation: tuple(k(o) for k, o in zip(keys, observation, strict=True))
    return _itself if isinstance(space, spaces.Discrete | spaces.Text) else np.ndarray.tobytes


def _is_small_and_whole(box: spaces.Space[Any]) -> bool:
    return np.dtype(box.dtype).kind in "biu" and math.prod(box.shape or ()) <= _LARGEST_BOX


def _itself(observation: Hashable) -> Hashable:
    return observation


def restore_key(saved: Any) -> Hashable:
    """Saving turns tuples into lists."""
    return tuple(map(restore_key, saved)) if isinstance(saved, list) else saved


def discount(spec: glue.TaskSpec, chosen: float | None, default: float) -> float:
    if chosen is not None:
        return chosen
    return spec.discount if spec.discount < 1 else default


def step_discount(info: Info) -> float:
    """The further discount that a task may put on one transition."""
    return float(info.get("discount", 1.0)) if info else 1.0


def allowed_actions(info: Info, count: int) -> Sequence[int]:
    if not info or (mask := info.get("action_mask")) is None:
        return range(count)
    if np.shape(mask) != (count,):
        raise ValueError(f"action_mask has shape {np.shape(mask)}, but there are {count} actions")
    # A terminal state may allow nothing.
    return np.flatnonzero(mask).tolist() or range(count)


def best_of(values: Sequence[float], among: Sequence[int], rng: random.Random) -> int:
    """The index of the highest value, with ties broken at random."""
    best = max(values) if len(among) == len(values) else highest(values, among)
    if values.count(best) == 1:
        return values.index(best)
    return rng.choice([index for index in among if values[index] == best])


def highest(values: Sequence[float], among: Sequence[int]) -> float:
    return max(values) if len(among) == len(values) else max(values[index] for index in among)


class Streams:
    """An agent's random stream, with another for while it is frozen, so that training repeats."""

    def __init__(self, seed: int) -> None:
        self.rng = self._training = random.Random(seed)
        self.frozen = False

    def freeze(self, frozen: bool) -> None:
        self.frozen = frozen
        self.rng = random.Random(hash(self._training.getstate()[1])) if frozen else self._training

    def save(self) -> Any:
        return self._training.getstate()

    def load(self, state: Any) -> None:
        version, words, gaussian = state
        self._training.setstate((version, tuple(words), gaussian))

"""Checks on observations and actions. The declared space decides the type that a receiver sees."""

import math
import operator
import weakref
from collections import deque
from collections.abc import Callable, Mapping
from typing import Annotated, Any, cast

import msgspec
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from .errors import BadValueError
from .spaces import Undeclared
from .values import brief, plain, sole_element

Conform = Callable[[Any], Any]

# From here up malloc asks the kernel for fresh pages each time, which costs as much as the copy.
VERY_LARGE = 32 << 20


def conformer(space: spaces.Space[Any], what: str, copy: bool = True) -> Conform:
    """A function that returns a value in the form of `space`, or raises BadValueError.

    With `copy`, the result shares no memory with the value, so its receiver may keep it.
    """

    def refuse(value: Any, reason: str) -> BadValueError:
        if value is None:
            return BadValueError(f"it gave no {what}, where one in {space} is due")
        return BadValueError(f"{what} {brief(value)} is outside {space}: {reason}")

    if isinstance(space, Undeclared):
        return lambda value: _with_tuples(plain(value))
    if isinstance(space, spaces.Discrete):
        return _discrete(space, refuse)
    if isinstance(space, spaces.Text):
        return _text(space, refuse)
    if isinstance(space, spaces.Tuple):
        return _tuple([conformer(s, f"{what}[{i}]", copy) for i, s in enumerate(space)], refuse)
    if isinstance(space, spaces.Dict):
        whole = _dict({k: conformer(s, f"{what}[{k!r}]", copy) for k, s in space.items()}, refuse)
        simple = all(isinstance(s, spaces.Discrete) and k.isidentifier() for k, s in space.items())
        return _dict_of_integers(space, whole) if simple else whole
    array = _array(space, refuse, copy)
    if isinstance(space, spaces.MultiDiscrete):
        return _within(array, space.start, space.start + (space.nvec - 1), refuse)
    if isinstance(space, spaces.MultiBinary):
        return _within(array, 0, 1, refuse)
    return array  # A Box's bounds go unchecked: real tasks overstep them harmlessly.


def holds_arrays(space: spaces.Space[Any]) -> bool:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return any(map(holds_arrays, space.values() if isinstance(space, spaces.Dict) else space))
    return not isinstance(space, spaces.Discrete | spaces.Text)


_Refuse = Callable[[Any, str], BadValueError]


def _with_tuples(value: Any) -> Any:
    """The wire has only lists, and a tuple can do more: it can be the key of a table."""
    return tuple(map(_with_tuples, value)) if type(value) is list else value


def _discrete(space: spaces.Discrete[Any], refuse: _Refuse) -> Conform:
    low, high = int(space.start), int(space.start) + int(space.n) - 1

    def conform(value: Any) -> int:
        if type(value) is not int:
            try:
                value = int(
                    operator.index(value if type(value) is np.int64 else sole_element(value))
                )
            except TypeError:
                raise refuse(value, "it is not an integer") from None
        if low <= value <= high:
            return value  # type: ignore[no-any-return]
        raise refuse(value, f"it is not from {low} to {high}")

    return conform


def _text(space: spaces.Text, refuse: _Refuse) -> Conform:
    def conform(value: Any) -> str:
        if not isinstance(value, str):
            raise refuse(value, "it is not a string")
        if not space.min_length <= len(value) <= space.max_length:
            raise refuse(value, f"its length is {len(value)}")
        if not space.character_set.issuperset(value):
            raise refuse(value, f"it holds {min(set(value) - space.character_set)!r}")
        return str.__str__(value)

    return conform


def _tuple(parts: list[Conform], refuse: _Refuse) -> Conform:
    def conform(value: Any) -> tuple[Any, ...]:
        items = value.tolist() if isinstance(value, np.ndarray) else value
        if not isinstance(items, tuple | list) or len(items) != len(parts):
            raise refuse(value, f"it is not a sequence of {len(parts)}")
        return tuple(map(operator.call, parts, items))

    return conform


def _dict(parts: dict[str, Conform], refuse: _Refuse) -> Conform:
    def conform(value: Any) -> dict[str, Any]:
        if not (type(value) is dict or isinstance(value, Mapping)) or value.keys() != parts.keys():
            raise refuse(value, f"it is not a map with the keys {', '.join(parts)}")
        return {key: part(value[key]) for key, part in parts.items()}

    return conform


def _dict_of_integers(space: spaces.Dict, slowly: Conform) -> Conform:
    """The same check in one call, for the usual case. The slow way decides all others."""
    fields = [
        (f"_{place}", Annotated[int, msgspec.Meta(ge=int(part.start), lt=int(part.start + part.n))])
        for place, part in enumerate(cast(list[spaces.Discrete[Any]], space.values()))
    ]
    keys = list(space)
    names = {name: key for (name, _), key in zip(fields, keys, strict=True)}
    shape = msgspec.defstruct("Parts", fields, rename=names, forbid_unknown_fields=True)

    def conform(value: Any) -> Any:
        if type(value) is not dict:
            return slowly(value)
        try:
            return msgspec.to_builtins(msgspec.convert(value, shape))
        except msgspec.ValidationError:
            return slowly(value)

    return conform


def _array(space: spaces.Space[Any], refuse: _Refuse, copy: bool) -> Conform:
    dtype, shape = np.dtype(space.dtype), space.shape
    very_large = math.prod(shape or ()) * dtype.itemsize >= VERY_LARGE
    duplicate: Conform = Recycler() if very_large else np.ndarray.copy

    def conform(value: Any) -> NDArray[Any]:
        try:
            array = np.asarray(value)
        except (TypeError, ValueError):
            raise refuse(value, "it is not an array") from None
        if array.shape != shape:
            if not (array.size == 1 and {array.shape, shape} == {(), (1,)}):
                raise refuse(value, f"its shape is {array.shape}")
            array = array.reshape(shape or ())
        if array.dtype == dtype:
            return duplicate(array) if copy else array
        if array.dtype.kind not in "biuf":
            raise refuse(value, "it does not hold numbers")
        with np.errstate(all="ignore"):
            converted = array.astype(dtype, order="C")
        if dtype.kind != "f" and not np.array_equal(converted, array):
            raise refuse(value, f"its values do not fit {dtype}")
        return converted

    return conform


def _within(as_array: Conform, low: Any, high: Any, refuse: _Refuse) -> Conform:
    def conform(value: Any) -> Any:
        array = as_array(value)
        if np.count_nonzero(array < low) or np.count_nonzero(array > high):
            raise refuse(value, "an element is out of range")
        return array

    return conform


class Recycler:
    """Copies arrays of one size."""

    def __init__(self) -> None:
        self._spare: deque[memoryview] = deque(maxlen=1)

    def __call__(self, array: NDArray[Any]) -> NDArray[Any]:
        memory = self._spare.pop() if self._spare else np.empty(array.nbytes, np.uint8).data
        # Every view of the copy keeps `flat` alive, since it is the last array among their bases.
        flat = np.frombuffer(memory, array.dtype)
        weakref.finalize(flat, self._spare.append, memory)
        copy = flat.reshape(array.shape)
        copy[...] = array
        return copy

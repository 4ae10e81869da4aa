"""Gymnasium's spaces as plain data, and back."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from .errors import BadValueError, LimitError, nearest
from .values import DTYPES, MAX_MESSAGE_BYTES, MESSAGE_LIMIT, brief

_TYPES = ("discrete", "multi_discrete", "multi_binary", "box", "text", "tuple", "dict", "any")
_MALFORMED = (TypeError, ValueError, IndexError, AssertionError, AttributeError, OverflowError)


class Undeclared(spaces.Space[Any]):
    """Any value at all, for a task that does not say what it takes or gives."""

    def contains(self, x: Any) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Undeclared)

    def __repr__(self) -> str:
        return "undeclared"


def describe(space: Any) -> dict[str, Any]:
    match space:
        case Undeclared():
            return {"type": "any"}
        case spaces.Discrete():
            dtype = {} if space.dtype == np.int64 else {"dtype": np.dtype(space.dtype).name}
            return {"type": "discrete", "n": int(space.n), "start": int(space.start), **dtype}
        case spaces.MultiDiscrete():
            counts = {"nvec": space.nvec.tolist(), "start": space.start.tolist()}
            return {"type": "multi_discrete", **counts, "dtype": space.nvec.dtype.name}
        case spaces.MultiBinary():
            return {"type": "multi_binary", "shape": list(space.shape)}
        case spaces.Box():
            bounds = {"low": _bound(space.low), "high": _bound(space.high)}
            return {"type": "box", "shape": list(space.shape), "dtype": str(space.dtype), **bounds}
        case spaces.Text():
            lengths = {"min_length": space.min_length, "max_length": space.max_length}
            return {"type": "text", **lengths, "charset": space.characters}
        case spaces.Tuple():
            return {"type": "tuple", "spaces": [describe(part) for part in space]}
        case spaces.Dict():
            return {"type": "dict", "spaces": {key: describe(part) for key, part in space.items()}}
    raise BadValueError(
        f"{brief(space)} is not a space that glue carries: use gymnasium's Discrete, "
        "MultiDiscrete, MultiBinary, Box, Text, Tuple or Dict"
    )


def _bound(bound: NDArray[Any]) -> Any:
    return bound.flat[0].item() if bound.size and (bound == bound.flat[0]).all() else bound


def build(description: Any) -> spaces.Space[Any]:
    """The space that a description from any peer stands for."""
    try:
        # Measured first, since a Box allocates its bounds.
        if _bytes(description) > MAX_MESSAGE_BYTES:
            raise LimitError(f"one value of {brief(description)} is over {MESSAGE_LIMIT}")
        return _build(description)
    except KeyError as error:
        raise BadValueError(f"the space {brief(description)} lacks {error}") from None
    except _MALFORMED as error:
        raise BadValueError(f"the space {brief(description)} is malformed: {error}") from None


def _build(fields: Any) -> spaces.Space[Any]:
    match fields["type"]:
        case "any":
            return Undeclared()
        case "discrete":
            start, dtype = fields.get("start", 0), _dtype(fields, "int64")
            return spaces.Discrete(fields["n"], start=start, dtype=dtype)
        case "multi_discrete":
            return spaces.MultiDiscrete(
                fields["nvec"], _dtype(fields, "int64"), start=fields.get("start")
            )
        case "multi_binary":
            shape = _shape(fields)
            return spaces.MultiBinary(shape[0] if len(shape) == 1 else shape)
        case "box":
            fields = {key: value for key, value in fields.items() if value is not None}
            return _box(fields)
        case "text":
            charset = {"charset": "".join(sorted(fields["charset"]))} if "charset" in fields else {}
            return spaces.Text(
                fields["max_length"],
                min_length=fields.get("min_length", 1),
                **charset,  # type: ignore[arg-type]
            )
        case "tuple":
            return spaces.Tuple([_build(part) for part in fields["spaces"]])
        case "dict":
            return spaces.Dict([(key, _build(part)) for key, part in fields["spaces"].items()])
    raise ValueError(f"there is no such type; {nearest(str(fields['type']), _TYPES)}")


def with_sorted_keys(space: spaces.Space[Any]) -> spaces.Space[Any]:
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, with_sorted_keys(space[key])) for key in sorted(space)])
    return spaces.Tuple(map(with_sorted_keys, space)) if isinstance(space, spaces.Tuple) else space


def alike(one: spaces.Space[Any], other: spaces.Space[Any]) -> bool:
    """Equal but for the dtype of a Discrete, whose values are plain integers in any case."""
    if isinstance(one, spaces.Discrete) and isinstance(other, spaces.Discrete):
        return bool(one.n == other.n and one.start == other.start)
    if isinstance(one, spaces.Dict) and isinstance(other, spaces.Dict):
        return {*one} == {*other} and all(alike(one[key], other[key]) for key in one)
    if isinstance(one, spaces.Tuple) and isinstance(other, spaces.Tuple):
        return len(one) == len(other) and all(map(alike, one, other))
    return one == other


def widest_bounds(dtype: np.dtype[Any]) -> tuple[Any, Any]:
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    return (-np.inf, np.inf) if dtype.kind == "f" else (0, 1)


def _box(fields: Any) -> spaces.Box:
    dtype = _dtype(fields, "float32")
    low, high = (
        np.broadcast_to(np.asarray(fields.get(side, default), dtype), _shape(fields))
        for side, default in zip(("low", "high"), widest_bounds(dtype), strict=True)
    )
    return spaces.Box(low.copy(), high.copy(), dtype=dtype)


def _dtype(fields: Any, default: str) -> Any:
    name = fields.get("dtype", default)
    if name not in DTYPES:
        raise ValueError(f"there is no such dtype; {nearest(str(name), DTYPES)}")
    return np.dtype(name)


def _shape(fields: Any) -> tuple[int, ...]:
    if not all(type(length) is int and length >= 0 for length in fields["shape"]):
        raise ValueError("a shape is a list of whole numbers")
    return tuple(fields["shape"])


def value_bytes(space: spaces.Space[Any]) -> int:
    """About how large one value of a space is when encoded."""
    return _bytes(describe(space))


def _bytes(fields: Any) -> int:
    overhead = 16
    match fields["type"]:
        case "tuple":
            return overhead + sum(map(_bytes, fields["spaces"]))
        case "dict":
            return overhead + sum(len(key) + _bytes(part) for key, part in fields["spaces"].items())
        case "box":
            return overhead + math.prod(_shape(fields)) * int(_dtype(fields, "float32").itemsize)
        case "multi_binary":
            return overhead + math.prod(_shape(fields))
        case "multi_discrete":
            return overhead + 8 * np.size(fields["nvec"])
        case "text":
            return overhead + min(int(fields["max_length"]), 1 << 16)  # often far above real sizes
    return overhead

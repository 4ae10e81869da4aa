"""Values that no space describes, such as messages and saved state, and the limits on them."""

import math
import os
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import msgspec
import numpy as np

from .errors import BadValueError, LimitError, ParameterError

MAX_NESTING = 32

_VARIABLE = "GLUE_MAX_MESSAGE_MB"
_megabytes = os.environ.get(_VARIABLE, "256")
if not (_megabytes.isdecimal() and 1 <= int(_megabytes) < 4096):
    raise ParameterError(f"{_VARIABLE} must be a whole number from 1 to 4095, not {_megabytes!r}")

MAX_MESSAGE_BYTES = int(_megabytes) << 20
MESSAGE_LIMIT = f"the limit of {_megabytes} MB on a message ({_VARIABLE} sets it)"

# A dtype's position here is its code on the wire.
DTYPES = (
    *("bool", "int8", "int16", "int32", "int64"),
    *("uint8", "uint16", "uint32", "uint64", "float16", "float32", "float64"),
)
_CARRIED = frozenset(map(np.dtype, DTYPES))
_ATOMS = frozenset({type(None), bool, float, str, bytes})

_Shape = TypeVar("_Shape")

_printer = reprlib.Repr()
_printer.maxstring = _printer.maxother = 120
_printer.maxdict = _printer.maxlist = _printer.maxtuple = 10


def brief(value: Any) -> str:
    """A repr short enough for one line of an error or a trace."""
    return " ".join(_printer.repr(value).split())


def plain(value: Any, copy: bool = True, depth: int = 0) -> Any:
    """`value` as it would arrive from another process. Without `copy`, it may share arrays."""
    if type(value) in _ATOMS:
        return value
    if type(value) is int:
        if -(2**63) <= value < 2**64:
            return value
        raise BadValueError(f"{brief(value)} does not fit in 64 bits; give it as a string")
    if isinstance(value, list | tuple | Mapping):
        return _plain_container(value, copy, depth + 1)
    if isinstance(value, int | float):
        return plain(int(value)) if isinstance(value, int) else float(value)
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    if isinstance(value, str):
        return str.__str__(value)
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        array = array.astype(array.dtype.newbyteorder("="), order="C", copy=copy)
        if array.dtype not in _CARRIED:
            raise BadValueError(f"an array of {array.dtype} cannot be sent")
        return array.item() if isinstance(value, np.generic) else array
    raise BadValueError(f"{brief(value)} cannot be sent: a {type(value).__name__} is not data")


def _plain_container(value: Sequence[Any] | Mapping[Any, Any], copy: bool, depth: int) -> Any:
    if depth > MAX_NESTING:
        raise LimitError(f"a value is nested deeper than the limit of {MAX_NESTING} levels")
    if not isinstance(value, Mapping):
        return [item if type(item) in _ATOMS else plain(item, copy, depth) for item in value]
    made = {}
    for key, item in value.items():
        if not isinstance(key, str):
            raise BadValueError(f"the keys of a map must be strings, not {brief(key)}")
        try:
            made[str.__str__(key)] = plain(item, copy, depth)
        except BadValueError as error:
            raise BadValueError(f"in {brief(key)}: {error.message}") from None
    return made


def plain_map(value: Any, what: str) -> dict[str, Any] | None:
    if value is None:
        return None
    if not isinstance(value, Mapping):
        raise BadValueError(f"{what} must be a map, not {brief(value)}")
    copy: dict[str, Any] = plain(value)
    return copy


def structured(value: Any, shape: type[_Shape], what: str) -> _Shape:
    try:
        return msgspec.convert(plain(value), shape)
    except (msgspec.ValidationError, IndexError) as error:  # the latter from an array for a map
        raise BadValueError(f"{what} is malformed: {error}") from None


def as_bytes(value: Any) -> bytes:
    """Bytes by which to tell whether two plain values are the same."""
    return msgspec.msgpack.encode(value, enc_hook=lambda array: np.asarray(array).tobytes())


def sole_element(value: Any) -> Any:
    """That of an array or a tensor that has only one. Any other value is returned as it is."""
    is_single = hasattr(value, "item") and math.prod(getattr(value, "shape", (0,))) == 1
    return value.item() if is_single else value


def number(value: Any, what: str) -> float:
    if isinstance(value, float | np.floating):
        return float(value)
    sole = sole_element(value)
    if not isinstance(sole, str | bytes) and getattr(sole, "ndim", 0) == 0:
        try:
            return float(sole)
        except (TypeError, ValueError, OverflowError):
            pass
    raise BadValueError(f"{what} must be a number, not {brief(value)}")


def finite_reward(value: Any) -> float:
    if type(value) is float:
        reward = value
    elif isinstance(value, tuple | dict):
        raise BadValueError(f"the reward must be a number, for one agent, not {brief(value)}")
    else:
        reward = number(value, "the reward")
    if math.isfinite(reward):
        return reward
    raise BadValueError(f"the reward is {reward}; it must be finite")


def flag(value: Any, what: str) -> bool:
    if isinstance(sole := sole_element(value), int) and sole in (0, 1):
        return bool(sole)
    raise BadValueError(f"{what} must be true or false, not {brief(value)}")


def metrics(value: Any) -> dict[str, float]:
    found = plain_map(value, "metrics") or {}
    for name in found:
        if not name.isprintable():
            raise BadValueError(f"a metric's name must be one printable line, not {brief(name)}")
    return {name: number(item, f"metric {name!r}") for name, item in found.items()}

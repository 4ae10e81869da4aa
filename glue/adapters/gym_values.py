"""A Gymnasium task's spaces and info, in the forms that can pass between processes."""

import string
from collections.abc import Callable, Mapping
from typing import Any

from gymnasium import spaces

from ..core.errors import BadValueError, IncompatibleError
from ..core.interfaces import Info
from ..core.spaces import describe
from ..core.values import MAX_NESTING, plain

Convert = Callable[[Any], Any]

FREE_TEXT = spaces.Text(4096, min_length=0, charset=string.printable)


def sendable(info: Any, depth: int = 1) -> Info | None:
    """The entries that are data, with strings for keys. Tasks also put live objects there."""
    if not info:
        return None
    if not isinstance(info, Mapping):
        raise BadValueError(f"info must be a dictionary, not a {type(info).__name__}")
    kept = {}
    for key, value in info.items():
        try:
            if isinstance(value, dict) and depth < MAX_NESTING // 2:
                kept[str(key)] = sendable(value, depth + 1) or {}
            else:
                kept[str(key)] = plain(value, copy=False, depth=depth)
        except (BadValueError, RuntimeError, TypeError):  # the last two from a tensor
            continue
    return kept or None


def carried(space: spaces.Space[Any]) -> spaces.Space[Any]:
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(str(key), carried(part)) for key, part in space.items()])
    if isinstance(space, spaces.Tuple):
        return spaces.Tuple(map(carried, space))
    try:
        describe(space)
    except BadValueError:
        # A space of sentences, such as MiniGrid's missions.
        if space.dtype is not None and space.dtype.kind == "U":
            return FREE_TEXT
        raise IncompatibleError(f"glue cannot carry its space {type(space).__name__}") from None
    return space


def key_converter(space: spaces.Space[Any], to_strings: bool) -> Convert | None:
    """Between a value of `space` and one of `carried(space)`. None if their keys are the same."""
    if isinstance(space, spaces.Tuple):
        items = [key_converter(part, to_strings) for part in space]
        if any(items):
            return lambda value: tuple(f(v) if f else v for f, v in zip(items, value, strict=True))
    if isinstance(space, spaces.Dict):
        parts = [
            (*((key, str(key)) if to_strings else (str(key), key)), key_converter(part, to_strings))
            for key, part in space.items()
        ]
        if any(f or old != new for old, new, f in parts):
            return lambda value: {new: f(value[old]) if f else value[old] for old, new, f in parts}
    return None

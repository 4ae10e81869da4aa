"""Python's own values as plain data, and back, with their types kept and nothing pickled.

A value that plain data cannot hold as it is becomes a pair of its kind and its contents.
"""

import sys
from collections import defaultdict, deque
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from enum import Enum
from types import ModuleType
from typing import Any

import numpy as np
from gymnasium import Env, Space

from .errors import BadValueError, LimitError
from .values import MAX_NESTING, plain

_COLLECTIONS: dict[str, Any] = {
    kind.__name__: kind for kind in (list, tuple, set, frozenset, deque)
}
_NOT_STATE = (Env, Space, ModuleType, type, Enum)
_DEEPEST = MAX_NESTING // 3 - 2  # each level of a map takes three of plain data


def to_data(value: Any, objects: bool = False, depth: int = 0) -> Any:
    """Raises BadValueError for what is not data. With `objects`, attributes are data too."""
    if depth > _DEEPEST:
        raise BadValueError(f"a value is nested more than {_DEEPEST} deep")
    if isinstance(value, np.generic) and not isinstance(value, str):
        return ["scalar", plain(np.asarray(value))]
    if _is_tensor(value):
        return ["tensor", plain(value.detach().cpu())]
    if isinstance(value, Mapping) and not isinstance(value, Space):
        if any(map(_is_tensor, value)):
            raise BadValueError("a tensor cannot be the key of a map")
        pairs = ((to_data(k), to_data(v, objects, depth + 1)) for k, v in value.items())
        return ["map", list(map(list, pairs))]
    for name, kind in _COLLECTIONS.items():
        if isinstance(value, kind):
            return [name, [to_data(item, objects, depth + 1) for item in value]]
    is_object = hasattr(value, "__dict__") and not isinstance(value, _NOT_STATE)
    if objects and is_object and (not callable(value) or hasattr(value, "state_dict")):
        return ["object", attributes_of(value, depth + 1)]
    return plain(value)


def attributes_of(owner: object, depth: int = 0) -> dict[str, Any]:
    """Those of its attributes that are data, or objects that hold data."""
    found = {}
    for name, value in vars(owner).items():
        with suppress(BadValueError, LimitError):
            found[name] = to_data(value, objects=True, depth=depth)
    return found


def from_data(data: Any, current: Any = None) -> Any:
    """The value again. A map, an object or a tensor that is `current` is filled in place.

    No class is ever looked up by name, so an object with no `current` comes back as None.
    """
    if type(data) is not list:
        return data.copy() if type(data) is np.ndarray else data
    kind, contents = data
    if kind == "scalar":
        return contents[()]
    if kind == "tensor":
        return _tensor(contents, current)
    if kind == "map":
        return _map(contents, current)
    if kind == "object":
        if current is not None:
            set_attributes(current, contents)
        return current
    olds = current if isinstance(current, list | tuple) and len(current) == len(contents) else None
    items = list(map(from_data, contents, olds or [None] * len(contents)))
    if kind == "deque":
        return deque(items, getattr(current, "maxlen", None))
    return _COLLECTIONS[kind](items)


def set_attributes(owner: object, attributes: Mapping[str, Any]) -> None:
    held = vars(owner)
    for name, data in attributes.items():
        if name in held or not _is_object(data):
            held[name] = from_data(data, held.get(name))


def _map(pairs: list[Any], current: Any) -> Any:
    filled = current if isinstance(current, MutableMapping) else {}
    before = dict(filled)
    new = (isinstance(filled, defaultdict) and filled.default_factory) or (lambda: None)
    filled.clear()
    for key, data in pairs:
        key = from_data(key)
        filled[key] = from_data(data, before[key] if key in before else new())
    return filled


def _tensor(array: np.ndarray, current: Any) -> Any:
    import torch

    tensor = torch.tensor(array)
    if not (_is_tensor(current) and current.shape == tensor.shape):
        return tensor
    current.data.copy_(tensor)
    return current


def _is_tensor(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def _is_object(data: Any) -> bool:
    return type(data) is list and data[0] == "object"

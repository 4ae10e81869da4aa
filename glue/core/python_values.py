"""Python's own values as plain data, and back, with their types kept and nothing pickled.

A value that plain data cannot hold as it is becomes a pair of its kind and its contents.
"""

import sys
from collections import defaultdict, deque
from collections.abc import Collection, Mapping, MutableMapping
from contextlib import suppress
from enum import Enum
from io import IOBase
from logging import Logger
from types import CellType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np
from gymnasium import Env, Space

from .errors import BadValueError, LimitError
from .values import MAX_NESTING, plain

_COLLECTIONS: dict[str, Any] = {
    kind.__name__: kind for kind in (list, tuple, set, frozenset, deque)
}
_NOT_STATE = (Env, Space, ModuleType, type, Logger, IOBase)
_UNCHANGING = (type(None), tuple, frozenset, np.generic)
_DEEPEST = MAX_NESTING // 3 - 2  # each level of a map takes three of plain data


def to_data(value: Any) -> Any:
    """Plain data for numbers, text, arrays and tensors, and any collections or maps of those.

    Raises BadValueError for anything else.
    """
    return _to_data(value, None, 0)


def from_data(data: Any, current: Any = None, others: Collection[int] = ()) -> Any:
    """The value that `to_data` was given. A map or a tensor that is `current` is filled in place.

    So is an object, for `attributes_of`. No class is ever looked up by name.
    """
    if _is_anothers(current, others):
        return current
    if type(data) is not list:
        return data.copy() if type(data) is np.ndarray else data
    kind, contents = data
    if kind == "scalar":
        return contents[()]
    if kind == "tensor":
        return _tensor(contents, current)
    if kind == "map":
        return _map(contents, current, others)
    if kind == "object":
        if _has_state(current):
            set_attributes(current, contents, others)
        return current
    is_alike = isinstance(current, list | tuple) and len(current) == len(contents)
    pairs = zip(contents, current if is_alike else [None] * len(contents), strict=True)
    items = [from_data(item, old, others) for item, old in pairs]
    if kind == "deque":
        return deque(items, getattr(current, "maxlen", None))
    return _COLLECTIONS[kind](items)


def attributes_of(owner: object, others: Collection[int] = (), depth: int = 0) -> dict[str, Any]:
    """Those that are data, or objects that hold data. `others` has the ids of any to leave out."""
    found = {}
    for name, value in _held_by(owner).items():
        with suppress(BadValueError, LimitError):
            found[name] = _to_data(value, others, depth)
    return found


def set_attributes(owner: object, attributes: Mapping[str, Any], others: Collection[int]) -> None:
    """It sets nothing that `attributes_of` would have left out."""
    held, cells = _held_by(owner), _cells_of(owner)
    for name, data in attributes.items():
        is_new = name not in held
        is_method = callable(getattr(type(owner), name, None))
        if is_new and (is_method or _is_object(data)):
            continue
        if (value := from_data(data, held.get(name), others)) is held.get(name) and not is_new:
            continue
        if name in cells:
            cells[name].cell_contents = value
        elif name in _slots(owner):
            object.__setattr__(owner, name, value)
        elif not isinstance(owner, FunctionType | MethodType) and hasattr(owner, "__dict__"):
            vars(owner)[name] = value


def _held_by(owner: Any) -> dict[str, Any]:
    """A function holds what it has closed over, and a method its object."""
    if isinstance(owner, MethodType):
        return {"self": owner.__self__}
    if isinstance(owner, FunctionType):
        with suppress(ValueError):  # one of its variables is not yet set
            return {name: cell.cell_contents for name, cell in _cells_of(owner).items()}
        return {}
    in_slots = {name: getattr(owner, name) for name in _slots(owner) if hasattr(owner, name)}
    return {**getattr(owner, "__dict__", {}), **in_slots}


def _cells_of(owner: Any) -> dict[str, CellType]:
    if not isinstance(owner, FunctionType):
        return {}
    return dict(zip(owner.__code__.co_freevars, owner.__closure__ or (), strict=True))


def _slots(owner: object) -> set[str]:
    members = (member for cls in type(owner).__mro__ for member in vars(cls).items())
    is_own = any("__slots__" in vars(cls) for cls in type(owner).__mro__)
    return {name for name, kind in members if is_own and type(kind) is MemberDescriptorType}


def _to_data(value: Any, others: Collection[int] | None, depth: int) -> Any:
    """Objects count by their attributes, unless `others` is None."""
    if depth > _DEEPEST:
        raise BadValueError(f"a value is nested more than {_DEEPEST} deep")
    if _is_anothers(value, others or ()):
        raise BadValueError(f"a {type(value).__name__} is not data")
    if isinstance(value, np.generic) and not isinstance(value, str):
        return ["scalar", plain(np.asarray(value))]
    if _is_tensor(value):
        return ["tensor", plain(value.detach().cpu())]
    if isinstance(value, Mapping):
        if any(map(_is_tensor, value)):
            raise BadValueError("a tensor cannot be the key of a map")
        return ["map", [[to_data(k), _to_data(v, others, depth + 1)] for k, v in value.items()]]
    for name, kind in _COLLECTIONS.items():
        if isinstance(value, kind):
            return [name, [_to_data(item, others, depth + 1) for item in value]]
    if others is not None and _has_state(value):
        return ["object", attributes_of(value, others, depth + 1)]
    return plain(value)


def _is_anothers(value: Any, others: Collection[int]) -> bool:
    """Values that cannot change are shared freely, and so belong to nobody."""
    is_shared = id(value) in others and not isinstance(value, _UNCHANGING)
    return is_shared or isinstance(value, _NOT_STATE)


def _has_state(value: Any) -> bool:
    is_object = hasattr(value, "__dict__") or hasattr(value, "__slots__")
    return is_object and not isinstance(value, Enum | int | float | str)


def _map(pairs: list[Any], current: Any, others: Collection[int]) -> Any:
    filled = current if isinstance(current, MutableMapping) else {}
    before = dict(filled)
    new = (isinstance(filled, defaultdict) and filled.default_factory) or (lambda: None)
    filled.clear()
    for key, data in pairs:
        key = from_data(key)
        filled[key] = from_data(data, before[key] if key in before else new(), others)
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

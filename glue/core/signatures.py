"""A Python component's constructor, read as its parameter list."""

import enum
import inspect
import typing
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from .errors import BadValueError
from .parameters import OTHERS, Parameter, Range, Type, resolve
from .values import plain

_Component = TypeVar("_Component")
_TYPES: dict[Any, Type] = {bool: "bool", int: "int", float: "float", str: "str", Path: "str"}


def declare(cls: type) -> list[Parameter]:
    return [parameter for parameter, _ in _read(cls)]


def construct(cls: type[_Component], params: Mapping[str, Any]) -> _Component:
    read = _read(cls)
    given = resolve([parameter for parameter, _ in read], params, {})
    for parameter, restore in read:
        if given.get(parameter.name) is not None:
            given[parameter.name] = restore(given[parameter.name])
    return cls(**given)


def _read(cls: type) -> list[tuple[Parameter, Any]]:
    """Each parameter, with the function that turns its plain value into the annotated type."""
    try:
        signature = inspect.signature(cls, eval_str=True)
    except NameError:  # annotations that only a type checker can resolve
        signature = inspect.signature(cls)
    return [
        (Parameter(OTHERS), _unchanged) if slot.kind is slot.VAR_KEYWORD else _read_one(slot)
        for slot in signature.parameters.values()
        if slot.kind is not slot.VAR_POSITIONAL
    ]


def _read_one(slot: inspect.Parameter) -> tuple[Parameter, Any]:
    parameter = Parameter(slot.name, required=slot.default is slot.empty)
    if not parameter.required:
        parameter.default = _as_data(slot.default)
        parameter.nullable = slot.default is None
    hint = slot.annotation
    if hint is slot.empty:
        # `alpha=1` says nothing against 0.5, so an integer default fixes no type.
        hint = Any if type(slot.default) is int else type(slot.default)
    hint = _unwrap(hint, parameter)
    container = get_origin(hint) or hint
    if container not in (tuple, list, Sequence):
        return parameter, _read_scalar(hint, parameter)
    parameter.many = True
    kinds = set(get_args(hint)) - {...}
    restore = _read_scalar(kinds.pop() if len(kinds) == 1 else Any, parameter)
    collect = tuple if container is tuple else list
    return parameter, lambda items: collect(map(restore, items))


def _unwrap(hint: Any, parameter: Parameter) -> Any:
    """Strip `Annotated` and `| None` from a hint, noting what they say."""
    if get_origin(hint) is Annotated:
        for note in get_args(hint)[1:]:
            if isinstance(note, str):
                parameter.doc = note
            elif isinstance(note, Range):
                parameter.low, parameter.high = note
        return _unwrap(get_args(hint)[0], parameter)
    if get_origin(hint) in (typing.Union, UnionType):
        parameter.nullable |= NoneType in get_args(hint)
        kinds = [kind for kind in get_args(hint) if kind is not NoneType]
        return _unwrap(kinds[0], parameter) if len(kinds) == 1 else Any
    return hint


def _read_scalar(hint: Any, parameter: Parameter) -> Any:
    is_enum = isinstance(hint, enum.EnumType)
    if is_enum or get_origin(hint) is Literal:
        parameter.choices = [_as_data(choice) for choice in (hint if is_enum else get_args(hint))]
        kinds = set(map(type, parameter.choices))
        parameter.type = _TYPES.get(kinds.pop(), "any") if len(kinds) == 1 else "any"
        return hint if is_enum else _unchanged
    if isinstance(hint, type) and issubclass(hint, Path):
        hint = Path
    parameter.type = _TYPES.get(hint, "any")
    return Path if hint is Path else _unchanged


def _as_data(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return _as_data(value.value)
    try:
        return str(value) if isinstance(value, Path) else plain(value)
    except BadValueError:  # a default such as a function stays the constructor's own business
        return None


def _unchanged(value: Any) -> Any:
    return value

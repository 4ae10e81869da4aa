"""A Python component's constructor, read as its parameter list."""

import enum
import inspect
import os
import sys
import typing
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args, get_origin

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from .errors import BadValueError, ParameterError
from .parameters import OTHERS, Parameter, Range, Type, as_bool, as_bool_or_text, resolve
from .values import plain

_Component = TypeVar("_Component")
_TYPES: dict[Any, Type] = {bool: "bool", int: "int", float: "float", str: "str", Path: "str"}


class _Keyword(NamedTuple):
    parameter: Parameter
    hint: Any
    restore: Callable[[Any], Any]  # turns a plain value into the annotated type


def declare(cls: Callable[..., Any]) -> list[Parameter]:
    """The parameters of `cls`, with those of its bases that it takes through `**keywords`."""
    return [keyword.parameter for keyword in _read(cls).values()]


def hints_of(factory: Callable[..., Any]) -> dict[str, Any]:
    """The annotation of each parameter that `declare` would name, for a class or a function."""
    return {name: keyword.hint for name, keyword in _read(factory).items() if name != OTHERS}


def construct(cls: Callable[..., _Component], params: Mapping[str, Any]) -> _Component:
    """An instance, made with `params` checked and turned into their annotated types."""
    keywords = _read(cls)
    given = resolve([keyword.parameter for keyword in keywords.values()], params, {})
    for name, value in given.items():
        keyword = keywords[name if name in keywords else OTHERS]
        if keyword.parameter.type == "any" and (file := _names_an_array(value)):
            given[name] = _array_in(name, file)
        elif value is not None:
            given[name] = keyword.restore(value)
    return cls(**given)


def _names_an_array(value: Any) -> str | None:
    """The value, if it is of the form @FILE.npy. A parameter for a list has it in one."""
    text = value[0] if isinstance(value, list) and len(value) == 1 else value
    return text if isinstance(text, str) and text[:1] == "@" and text.endswith(".npy") else None


def _read(factory: Callable[..., Any]) -> dict[str, _Keyword]:
    if not isinstance(factory, type):
        return _read_chain(factory)
    if not isinstance(cls := vars(factory).get("__wrapped__", factory), type):
        return _read_chain(cls)
    return _read_chain(cls, *filter(_has_constructor, cls.__mro__[1:]))


def _has_constructor(cls: type) -> bool:
    return bool(vars(cls).get("__signature__")) or inspect.isfunction(vars(cls).get("__init__"))


def _read_chain(factory: Callable[..., Any], *bases: type) -> dict[str, _Keyword]:
    """`bases` are the constructors that `**keywords` would reach, nearest first."""
    params = parameters_of(factory)
    named = [p for p in params if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    keywords = {param.name: _read_one(param) for param in named}
    if not any(param.kind is param.VAR_KEYWORD for param in params):
        return keywords
    own = inspect.signature(factory).parameters
    for name, inherited in (_read_chain(*bases) if bases else {}).items():
        if name not in keywords:
            # The subclass may supply a value, so the base's default says nothing of this run.
            parameter = replace(inherited.parameter, required=False, default=UNSET)
            keywords[name] = inherited._replace(parameter=parameter)
        elif own[name].annotation is inspect.Parameter.empty and inherited.hint is not Any:
            redeclared = _read_one(own[name].replace(annotation=inherited.hint))
            if _allows_its_default(redeclared.parameter):
                keywords[name] = redeclared
    return keywords | {OTHERS: _Keyword(Parameter(OTHERS), Any, as_bool_or_text)}


def _allows_its_default(parameter: Parameter) -> bool:
    """If not, a subclass has given a base's name another meaning."""
    if parameter.required or parameter.default is None:
        return True
    try:
        parameter.check(parameter.default)
    except ParameterError:
        return False
    return isinstance(parameter.default, list) or not parameter.many


def _read_one(param: inspect.Parameter) -> _Keyword:
    parameter = Parameter(param.name, required=param.default is param.empty)
    if not parameter.required and param.default is not UNSET:
        parameter.default = _as_data(param.default)
        parameter.nullable = param.default is None
    hint = _unwrap(param.annotation, parameter)
    container = get_origin(hint) or hint
    if container not in (tuple, list, Sequence):
        return _Keyword(parameter, param.annotation, _read_scalar(hint, parameter))
    parameter.many = True
    kinds = set(get_args(hint)) - {...}
    restore = _read_scalar(kinds.pop() if len(kinds) == 1 else Any, parameter)
    if _holds_tuples(hint, param.default):
        restore = _as_tuple
    collect = tuple if container is tuple else list
    return _Keyword(parameter, param.annotation, lambda items: collect(map(restore, items)))


def _holds_tuples(hint: Any, default: Any) -> bool:
    """As a list of cells does, in which a list would never be found."""
    samples = default[:1] if isinstance(default, list | tuple) else ()
    return tuple in {*map(type, samples), *(get_origin(item) or item for item in get_args(hint))}


def _as_tuple(item: Any) -> Any:
    return tuple(item) if isinstance(item, list) else item


def _array_in(name: str, value: str) -> Any:
    try:
        return np.load(os.path.expanduser(value[1:]), allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        reason = getattr(error, "strerror", None) or "it is not an array that numpy.save wrote"
        raise ParameterError(f"cannot read {value[1:]} for {name}: {reason}") from None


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
        return _unwrap(kinds[0], parameter) if len(kinds) == 1 else hint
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
    if parameter.type != "any":
        return Path if hint is Path else _unchanged
    kinds = kinds_of(hint) | {type(parameter.default)}
    return as_bool if bool in kinds else _unchanged if str in kinds else as_bool_or_text


def _as_data(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return _as_data(value.value)
    try:
        return str(value) if isinstance(value, Path) else plain(value)
    except BadValueError:  # a default such as a function stays the constructor's own business
        return None


def _unchanged(value: Any) -> Any:
    return value


def parameters_of(factory: Callable[..., Any]) -> list[inspect.Parameter]:
    """The parameters of a class or function, each with an evaluated annotation.

    One that has none gets the type of its default. One that cannot be evaluated becomes `Any`.
    """
    names = _visible_names(factory)
    params = inspect.signature(factory).parameters.values()
    return [param.replace(annotation=_hint(param, names)) for param in params]


def kinds_of(hint: Any) -> set[Any]:
    """The types that a hint allows, looking through unions, `Annotated` and `Literal`."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return kinds_of(arguments[0])
    if origin in (typing.Union, UnionType):
        return set().union(*map(kinds_of, arguments))
    if origin is Literal:
        return set(map(type, arguments))
    return {hint if isinstance(hint, type) else origin}


def _hint(param: inspect.Parameter, names: dict[str, Any]) -> Any:
    if param.annotation is param.empty:
        # `alpha=1` says nothing against 0.5, so an integer default fixes no type.
        says_nothing = param.default is param.empty or type(param.default) in (int, type(None))
        return Any if says_nothing else type(param.default)
    holder = SimpleNamespace(__annotations__={param.name: param.annotation})
    try:
        return typing.get_type_hints(holder, names, {}, include_extras=True)[param.name]
    except Exception:  # an annotation is any expression, so it can fail in any way
        return bool if isinstance(param.default, bool) else Any


def _visible_names(factory: Any) -> dict[str, Any]:
    # A dataclass takes fields from its bases, whose modules know other names.
    bases = getattr(factory, "__mro__", ())
    modules = filter(None, (sys.modules.get(base.__module__) for base in bases))
    function = inspect.unwrap(factory.__init__ if bases else factory)
    return dict(ChainMap(getattr(function, "__globals__", {}), *map(vars, modules)))

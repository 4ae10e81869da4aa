"""Reading the annotations of code that may have been written only for a type checker."""

import inspect
import sys
import typing
from collections import ChainMap
from collections.abc import Callable
from types import SimpleNamespace, UnionType
from typing import Annotated, Any, Literal, get_args, get_origin


def parameters_of(factory: Callable[..., Any]) -> list[inspect.Parameter]:
    """The parameters of a class or function, each with an evaluated annotation.

    One that has none gets the type of its default. One that cannot be evaluated becomes `Any`.
    """
    names = _visible_names(factory)
    slots = inspect.signature(factory).parameters.values()
    return [slot.replace(annotation=_hint(slot, names)) for slot in slots]


def kinds_of(hint: Any) -> set[Any]:
    """The types that a hint allows, looking through unions, `Annotated` and `Literal`."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return kinds_of(arguments[0])
    if origin in (typing.Union, UnionType):
        return set().union(*map(kinds_of, arguments))
    return (
        set(map(type, arguments))
        if origin is Literal
        else {hint if isinstance(hint, type) else origin}
    )


def _hint(slot: inspect.Parameter, names: dict[str, Any]) -> Any:
    if slot.annotation is slot.empty:
        # `alpha=1` says nothing against 0.5, so an integer default fixes no type.
        says_nothing = slot.default is slot.empty or type(slot.default) in (int, type(None))
        return Any if says_nothing else type(slot.default)
    holder = SimpleNamespace(__annotations__={slot.name: slot.annotation})
    try:
        return typing.get_type_hints(holder, names, {}, include_extras=True)[slot.name]
    except Exception:  # an annotation is any expression, so it can fail in any way
        return bool if isinstance(slot.default, bool) else Any


def _visible_names(factory: Any) -> dict[str, Any]:
    # A dataclass takes fields from its bases, whose modules know other names.
    bases = getattr(factory, "__mro__", ())
    modules = filter(None, (sys.modules.get(base.__module__) for base in bases))
    function = inspect.unwrap(factory.__init__ if bases else factory)
    return dict(ChainMap(getattr(function, "__globals__", {}), *map(vars, modules)))

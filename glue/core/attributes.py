"""Reaching a Python task's own attributes and methods, as Gymnasium's vector environments do."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from .errors import BadValueError, UnsupportedError
from .python_values import from_data, to_data

Use = Literal["has", "is_method", "get", "set", "call"]


def request(arguments: Sequence[Any] = (), keywords: Mapping[str, Any] | None = None) -> Any:
    """What goes with a use: the arguments of a call, or the one value to set."""
    return to_data((arguments, keywords or {}))


def result_of(use: Use, reach: Callable[[], Any]) -> Any:
    """What `reach` gets from a task, with Python's own error if the task cannot give it."""
    try:
        return from_data(reach())
    except UnsupportedError as error:
        if use == "has":
            return False
        raise AttributeError(str(error)) from None


def use_attribute(owner: Any, name: str, use: Use, given: Any) -> Any:
    """The result, as data. As in Gymnasium, calling what is not a method gives its value."""
    arguments, keywords = from_data(given)
    is_gym = hasattr(owner, "get_wrapper_attr")
    exists = owner.has_wrapper_attr(name) if is_gym else hasattr(owner, name)
    if use == "has":
        return exists
    if use == "set":
        owner.set_wrapper_attr(name, *arguments) if is_gym else setattr(owner, name, *arguments)
        return None
    if not exists:
        raise UnsupportedError(f"it has no attribute {name!r}")
    value = owner.get_wrapper_attr(name) if is_gym else getattr(owner, name)
    if use == "is_method":
        return callable(value)
    if use == "call" and callable(value):
        value = value(*arguments, **keywords)
    try:
        return to_data(value)
    except BadValueError as error:
        raise UnsupportedError(f"its {name} cannot be passed on: {error.message}") from None

"""What a Gymnasium task shows of its keywords: which are booleans, and which are text."""

import inspect
import keyword
from contextlib import suppress
from types import NoneType
from typing import Any, Literal, get_origin

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator
from msgspec import UNSET

from ..core.annotations import kinds_of
from ..core.signatures import hints_of


def creator_of(spec: EnvSpec) -> Any:
    """The class or function that makes the task; None if `gymnasium.make` is to report a fault."""
    with suppress(Exception):
        entry: Any = spec.entry_point
        return load_env_creator(entry) if isinstance(entry, str) else entry
    return None


def keyword_signature(spec: EnvSpec) -> inspect.Signature:
    """A signature that names those keywords, states no defaults, and takes any others."""
    hints: dict[str, Any] = dict.fromkeys(spec.kwargs, Any)
    with suppress(Exception):  # such as a compiled class, which shows no signature
        hints |= hints_of(creator_of(spec))
    hints |= hints_of(gymnasium.make)
    del hints["id"]
    slots = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=UNSET, annotation=declared)
        for name, hint in hints.items()
        if (declared := _declared(hint, spec.kwargs.get(name))) and _can_be_named(name)
    ]
    return inspect.Signature([*slots, inspect.Parameter("_", inspect.Parameter.VAR_KEYWORD)])


def _declared(hint: Any, registered: Any) -> Any:
    """The annotation to declare, if any. A union with `object` refuses no value."""
    kinds = (kinds_of(hint) | {type(registered)}) - {Any, NoneType}
    if bool in kinds:
        return bool | None if kinds == {bool} else bool | object
    if kinds == {str} and hint == str | None:
        return hint
    if kinds == kinds_of(hint) == {str} and get_origin(hint) is Literal:
        return str
    # Nothing holds a task to a bare `str`: FrozenLake's `map_name: str` also takes None.
    return str | object if str in kinds else None


def _can_be_named(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)

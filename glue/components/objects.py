"""Components that a script gives as objects, and the names by which a run knows them."""

import ast
import hashlib
import inspect
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from types import FunctionType
from typing import Any

from ..adapters.gym_ids import find_spec, registrar_of
from ..core.errors import GlueError, ParameterError, Role
from ..core.python_values import attributes_of, to_data
from ..core.values import as_bytes
from .refs import ComponentRef, Transport, form_of, resolve


def transport_for(given: Iterable[Any], transport: Transport, timeout: float | None) -> Transport:
    """`auto` becomes `inprocess` if another process could not make one of the things `given`."""
    if transport == "auto" and not timeout and any(map(is_only_here, given)):
        return "inprocess"
    return transport


def resolve_object(component: Any, role: Role, in_process: bool) -> ComponentRef:
    """Like `resolve`, for a script, which may also give a path, class, function or instance."""
    if in_process and not isinstance(component, str | os.PathLike):
        return ComponentRef(local_name(component), "object", role, given=component)
    return resolve(name_of(component, in_process), role)


def local_name(item: Any) -> str:
    """Objects of one class are told apart by the data that they hold, so that reports can too."""
    if isinstance(item, type) or _importable_name(item):
        return f"{item.__module__}:{item.__qualname__}"
    named = item if hasattr(item, "__qualname__") else type(item)
    digest = hashlib.sha256(as_bytes(_contents(item))).hexdigest()[:6]
    return f"{named.__module__}:{named.__qualname__}_{digest}"


def _contents(item: Any) -> list[Any]:
    """An instance's attributes, with those of any task inside it; or what a function holds."""
    if isinstance(item, partial):
        held = [local_name(item.func), *item.args, *item.keywords.values()]
    elif isinstance(item, FunctionType):
        code, cells = item.__code__, inspect.getclosurevars(item).nonlocals
        held = [code.co_code, code.co_names, *code.co_consts, item.__defaults__, *cells.values()]
    else:
        own = getattr(item, "__dict__", {})
        return [own and attributes_of(item), *(_contents(own["env"]) if "env" in own else ())]
    found = []
    for value in held:
        with suppress(GlueError):  # it is not data
            found.append(to_data(value))
    return found


def name_of(component: Any, in_process: bool = False) -> str:
    """A name by which another process can find the same thing."""
    if not in_process and is_only_here(component):
        what = (
            component
            if isinstance(component, str)
            else getattr(component, "__name__", "an instance")
        )
        raise ParameterError(
            f"another process cannot make {what}; define a class or a function at the top level "
            'of a file, or pass transport="inprocess"'
        )
    if isinstance(component, str | os.PathLike):
        return str(os.fspath(component))
    return _importable_name(component) or ""


def is_only_here(component: Any) -> bool:
    if isinstance(component, str | os.PathLike):
        return registration(str(component)) == ""
    return _importable_name(component) is None


def _importable_name(item: Any) -> str | None:
    if not isinstance(item, type | FunctionType):
        return None
    module = sys.modules.get(item.__module__)
    file = getattr(module, "__file__", None) or ""
    if not os.path.isfile(file) or vars(module).get(item.__qualname__) != item:
        return None
    if item.__module__ == "__main__":
        with suppress(OSError, TypeError):
            if inspect.getsource(item)[0].isspace():  # under `if __name__ == "__main__"`
                return None
    is_installed = "site-packages" in file or not file.endswith(".py")
    return f"{item.__module__ if is_installed else file}:{item.__name__}"


def registration(name: str) -> str | None:
    """The spec that this process has for a `gym:ID`; or "", if that cannot be written down."""
    task_id = name.removeprefix("gym:")
    if form_of(name) != "gym" or ":" in task_id or registrar_of(task_id):
        return None
    if (spec := find_spec(task_id)) is None:
        return None
    entry: Any = spec.entry_point
    if isinstance(entry, str) and entry.startswith("__main__:"):
        entry = getattr(sys.modules["__main__"], entry.partition(":")[2], None)
    if not (entry := entry if isinstance(entry, str) else _importable_name(entry)):
        return ""
    fields = vars(replace(spec, entry_point=entry, vector_entry_point=None))
    fields = {k: v for k, v in fields.items() if k not in ("namespace", "name", "version")}
    fields["additional_wrappers"] = wrappers = list(map(asdict, spec.additional_wrappers))
    if not any(wrapper["entry_point"].startswith("__main__") for wrapper in wrappers):
        with suppress(ValueError, SyntaxError):
            if ast.literal_eval(literal := repr(fields)) == fields:
                return literal
    return ""

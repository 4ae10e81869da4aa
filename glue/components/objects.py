"""Components that a script gives as objects, and what its child processes must know of it."""

import ast
import inspect
import os
import sys
from collections.abc import Iterable, MutableMapping
from contextlib import suppress
from dataclasses import asdict, replace
from types import FunctionType
from typing import Any

import msgspec

from ..adapters.gym_ids import find_spec, home_of
from ..core.errors import ParameterError, Role
from .refs import ComponentRef, Transport, form_of, resolve

_VARIABLE = "GLUE_SCRIPT"


class Script(msgspec.Struct):
    """What a child takes over from the script that started it.

    Attributes:
        arguments: its command line, if the child is to import a module that has seen that.
        registered: the fields of each Gymnasium spec that the child needs, as a Python literal.
    """

    path: list[str] = []
    arguments: list[str] = []
    registered: dict[str, str] = {}


inherited = Script()
"""That of this process's parent."""


def script_environment(ref: ComponentRef | None) -> dict[str, str]:
    """The variable that tells the child for `ref` of this script."""
    script, name = Script(list(map(str, sys.path))), ref.name if ref else ""
    if literal := _registration(name):
        script.registered[name.removeprefix("gym:")] = literal
        name = ast.literal_eval(literal)["entry_point"]
    if _is_imported(name.rpartition(":")[0] or name):
        script.arguments = sys.argv[1:]
    return {_VARIABLE: msgspec.json.encode(script).decode()}


def inherit_script(environment: MutableMapping[str, str]) -> None:
    """Glue's own command line is no business of a module that parses its arguments."""
    script = msgspec.json.decode(environment.pop(_VARIABLE, "{}"), type=Script)
    sys.path.extend(path for path in script.path if path not in sys.path)
    sys.argv[1:] = inherited.arguments = script.arguments
    inherited.registered = script.registered


def transport_for(given: Iterable[Any], transport: Transport, timeout: float | None) -> Transport:
    """`auto` becomes `inprocess` if another process could not make one of the things `given`."""
    if transport == "auto" and not timeout and any(map(_is_only_here, given)):
        return "inprocess"
    return transport


def resolve_object(component: Any, role: Role, in_process: bool) -> ComponentRef:
    """Like `resolve`, for a script, which may also give a path, class, function or instance."""
    if in_process and not isinstance(component, str | os.PathLike):
        return ComponentRef(local_name(component), "object", role, given=component)
    return resolve(name_of(component, in_process), role)


def local_name(component: Any) -> str:
    named = component if hasattr(component, "__qualname__") else type(component)
    return f"{named.__module__}:{named.__qualname__}"


def name_of(component: Any, in_process: bool = False) -> str:
    """A name by which another process can find the same thing."""
    if not in_process and _is_only_here(component):
        what = component if isinstance(component, str) else local_name(component).partition(":")[2]
        raise ParameterError(
            f"another process cannot make {what}; define a class or a function at the top level "
            'of a file, or pass transport="inprocess"'
        )
    if isinstance(component, str | os.PathLike):
        return str(os.fspath(component))
    return _importable_name(component) or ""


def _is_only_here(component: Any) -> bool:
    if isinstance(component, str | os.PathLike):
        return _registration(str(component)) == ""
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


def _registration(name: str) -> str | None:
    """The spec that this process has for a `gym:ID`; or "", if that cannot be written down."""
    task_id = name.removeprefix("gym:")
    if form_of(name) != "gym" or ":" in task_id or home_of(task_id):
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


def _is_imported(target: str) -> bool:
    files = (getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()])
    return target in sys.modules or os.path.abspath(target) in {
        f and os.path.abspath(f) for f in files
    }

"""What a child process takes over from the script that started it."""

import ast
import os
import sys
from collections.abc import MutableMapping

import msgspec

from .objects import registration
from .refs import ComponentRef

_VARIABLE = "GLUE_SCRIPT"


class Script(msgspec.Struct):
    """`path` is where it imports from.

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
    if literal := registration(name):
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


def _is_imported(target: str) -> bool:
    files = (getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()])
    return target in sys.modules or os.path.abspath(target) in {
        f and os.path.abspath(f) for f in files
    }

"""What a component's name on a command line stands for. Nothing is imported or started here."""

import os
import shlex
import shutil
import sys
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ..core.errors import ParameterError, Role, nearest

ROLES: tuple[Role, ...] = ("agent", "environment", "experiment")
SCRIPT = "glue.launch"  # the name of an experiment that is the launching script
Form = Literal["registered", "file", "module", "gym", "program", "served", "attached"]


class Source(NamedTuple):
    name: str
    form: Form
    role: Role | None
    target: str = ""  # a module, a file or an address
    member: str = ""  # a class in the module or file
    argv: tuple[str, ...] = ()

    @property
    def is_python(self) -> bool:
        return self.form in ("registered", "file", "module", "gym")

    def command(self) -> list[str]:
        return (
            python_command("glue.processes.component", self.name)
            if self.is_python
            else [*self.argv]
        )


def python_command(module: str, *arguments: str) -> list[str]:
    # -P: a file in the current folder must not stand in for one of glue's own imports.
    return [sys.executable, "-P", "-m", module, *arguments]


@cache
def registered(role: Role) -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=f"glue.{role}s")}


def is_installed_name(name: str) -> bool:
    """Whether a name has the form of that of a built-in, a plug-in or a Gymnasium task."""
    return name.startswith("gym:") or not (
        ":" in name or name.endswith(".py") or name in ("attach", SCRIPT)
    )


def locate(name: str, role: Role | None = None) -> Source:
    """Read a name, for one role or for any. Raises ParameterError if it names nothing."""
    if name == "attach":
        return Source(name, "attached", role)
    if name.startswith("exec:"):
        return Source(name, "program", role, argv=_program(name, role))
    if name.startswith("gym:"):
        if role not in (None, "environment"):
            raise ParameterError(f"{name!r} is an environment, not an {role}")
        return Source(name, "gym", "environment", member=name.removeprefix("gym:"))
    if name.startswith(("tcp://", "ipc://")):
        if role == "experiment":
            raise ParameterError("only agents and environments can be served", role=role)
        return Source(name, "served", role, name)
    target, _, member = (
        name.rpartition(":") if ":" in name and name[-3:] != ".py" else (name, "", "")
    )
    if target.endswith(".py"):
        return Source(name, "file", role, _file(Path(target), role), member)
    if member and all(part.isidentifier() for part in target.split(".")):
        return Source(name, "module", role, target, member)
    return _registered(name, role)


def _program(name: str, role: Role | None) -> tuple[str, ...]:
    try:
        argv = shlex.split(name.removeprefix("exec:"))
    except ValueError as error:
        raise ParameterError(f"cannot split {name!r} into words: {error}", role=role) from None
    if not argv:
        raise ParameterError("exec: must be followed by a program", role=role)
    program = os.path.expanduser(argv[0])
    if shutil.which(program):
        return (program, *argv[1:])
    if os.path.isdir(program):
        inside = Path(program, Path(program).name)
        advice = f"did you mean exec:{inside}?" if inside.exists() else "build the program in it"
        raise ParameterError(f"{program!r} is a folder; {advice}", role=role)
    if not os.path.isfile(program):
        raise ParameterError(f"there is no program {program!r}", role=role)
    if os.access(program, os.X_OK):
        raise ParameterError(f"{program!r} is not on PATH; did you mean ./{program}?", role=role)
    raise ParameterError(f"{program!r} is not executable", role=role)


def _file(path: Path, role: Role | None) -> str:
    path = path.expanduser()
    if not path.is_file():
        advice = nearest(path.name, (other.name for other in path.parent.glob("*.py")))
        raise ParameterError(f"there is no file {str(path)!r}; {advice}", role=role)
    return str(path.absolute())


def _registered(name: str, wanted: Role | None) -> Source:
    roles = (wanted,) if wanted else ROLES
    for role in roles:
        if entry := registered(role).get(name):
            return Source(name, "registered", role, entry.module, entry.attr or "")
    for role in ROLES:
        if name in registered(role):
            raise ParameterError(f"{name!r} is an {role}, not an {wanted}")
    if os.path.isfile(name):
        advice = f"to run it as a program, write exec:{os.path.join('.', name)}"
    else:
        advice = nearest(name, (known for role in roles for known in registered(role)))
    raise ParameterError(f"no {wanted or 'component'} is named {name!r}; {advice}")


def name_of(component: Any) -> str:
    """A name by which another process can import the same class."""
    if isinstance(component, str | os.PathLike):
        return str(os.fspath(component))
    if not isinstance(component, type):
        raise ParameterError(f"give a name or a class, not the object {component!r:.80}")
    file = getattr(sys.modules.get(component.__module__), "__file__", None)
    if not (file and os.path.isfile(file)) or component.__qualname__ != component.__name__:
        raise ParameterError(
            f"another process cannot import {component.__name__}; define it at the top level "
            'of a file, or pass transport="inprocess"'
        )
    return f"{file}:{component.__name__}"

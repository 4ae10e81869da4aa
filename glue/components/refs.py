"""What a component's name on a command line stands for. Nothing is imported or started here."""

import os
import shutil
from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from ..core.errors import ParameterError, Role, nearest
from ..core.values import plain
from ..system.processes import split_command

ROLES: tuple[Role, ...] = ("agent", "environment", "experiment")
SCRIPT = "glue.launch"  # the name of an experiment that is the launching script
Form = Literal[
    "registered",
    "file",
    "module",
    "object",
    "gym",
    "sb3",
    "program",
    "served",
    "attached",
    "script",
]
Transport = Literal["auto", "zmq", "inprocess"]

EXTERNAL = ("served", "attached")  # the forms of component that glue does not start
_PREFIXES: dict[str, Form] = {
    "exec": "program",
    "gym": "gym",
    "sb3": "sb3",
    "tcp": "served",
    "ipc": "served",
}
SB3_ALGORITHMS = ("A2C", "DDPG", "DQN", "PPO", "SAC", "TD3")


class ComponentRef(NamedTuple):
    """Where a component comes from."""

    name: str
    form: Form
    role: Role | None
    target: str = ""  # a module, a file or an address
    member: str = ""  # a class or function in the module or file
    argv: tuple[str, ...] = ()
    given: Any = None  # a class, a function or an instance, from a script in this process

    @property
    def is_python(self) -> bool:
        return self.form in ("registered", "file", "module", "object", "gym", "sb3")


def check_timeout(timeout: float | None) -> None:
    if timeout is not None and not timeout > 0:
        raise ParameterError(f"the timeout must be above 0, not {timeout}")


def check_transport(transport: str, timeout: float | None) -> None:
    if transport not in get_args(Transport):
        advice = nearest(transport, get_args(Transport))
        raise ParameterError(f"there is no transport {transport!r}; {advice}")
    check_timeout(timeout)
    if timeout and transport == "inprocess":
        raise ParameterError("a call cannot be timed out in-process; choose another transport")


def plain_params(params: Mapping[str, Any]) -> dict[str, Any]:
    return {k: os.fspath(v) if isinstance(v, os.PathLike) else plain(v) for k, v in params.items()}


@cache
def registered(role: Role) -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=f"glue.{role}s")}


def default_name(role: Role) -> str:
    """The installed component that is also registered as the default for its role."""
    defaults = {entry.value for entry in entry_points(group="glue.defaults", name=role)}
    return next(name for name, entry in registered(role).items() if entry.value in defaults)


def form_of(name: str) -> Form:
    """What kind of thing a name stands for, whether or not that exists."""
    target, _, member = name.rpartition(":")
    if name in ("attach", SCRIPT):
        return "attached" if name == "attach" else "script"
    if name.startswith(("exec:", "gym:", "sb3:", "tcp://", "ipc://")):
        return _PREFIXES[name.partition(":")[0]]
    if name.endswith(".py") or target.endswith(".py"):
        return "file"
    is_module = member and all(part.isidentifier() for part in target.split("."))
    return "module" if is_module else "registered"


def resolve(name: str, role: Role | None = None) -> ComponentRef:
    """Read a name, for one role or for any. Raises ParameterError if it names nothing."""
    target, _, member = (name, "", "") if name.endswith(".py") else name.rpartition(":")
    match form := form_of(name):
        case "program":
            return ComponentRef(name, form, role, argv=_program(name, role))
        case "gym" if role not in (None, "environment"):
            raise ParameterError(f"{name!r} is an environment, not an {role}")
        case "gym":
            return ComponentRef(name, form, "environment", member=name.removeprefix("gym:"))
        case "sb3":
            return ComponentRef(name, form, "agent", member=_algorithm(name, role))
        case "served" if role == "experiment":
            raise ParameterError("only agents and environments can be served", role=role)
        case "served" | "attached":
            return ComponentRef(name, form, role, name)
        case "file":
            return ComponentRef(name, form, role, _file(Path(target), role), member)
        case "module":
            return ComponentRef(name, form, role, target, member)
    return _registered(name, role)


def _algorithm(name: str, role: Role | None) -> str:
    if role not in (None, "agent"):
        raise ParameterError(f"{name!r} is an agent, not an {role}")
    if (algorithm := name.removeprefix("sb3:")) not in SB3_ALGORITHMS:
        advice = nearest(algorithm, SB3_ALGORITHMS)
        raise ParameterError(f"Stable-Baselines3 has no algorithm {algorithm!r}; {advice}")
    if not find_spec("stable_baselines3"):
        raise ParameterError(f"{name} needs the extra: pip install '.[sb3]'")
    return algorithm


def _program(name: str, role: Role | None) -> tuple[str, ...]:
    try:
        argv = split_command(name.removeprefix("exec:"))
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


def _registered(name: str, wanted: Role | None) -> ComponentRef:
    roles = (wanted,) if wanted else ROLES
    for role in roles:
        if entry := registered(role).get(name):
            return ComponentRef(name, "registered", role, entry.module, entry.attr or "")
    for role in ROLES:
        if name in registered(role):
            raise ParameterError(f"{name!r} is an {role}, not an {wanted}")
    if os.path.isfile(name):
        advice = f"to run it as a program, write exec:{os.path.join('.', name)}"
    else:
        advice = nearest(name, (known for role in roles for known in registered(role)))
    raise ParameterError(f"no {wanted or 'component'} is named {name!r}; {advice}")

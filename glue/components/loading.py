"""Importing a Python component's class, and introducing it."""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Mapping
from contextlib import suppress
from contextvars import ContextVar
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from ..adapters.gym_task import gym_task
from ..adapters.recognise import adapted
from ..core import signatures
from ..core.errors import ParameterError, Role, attributed_to, nearest
from ..core.generators import shares_a_generator
from ..core.interfaces import REQUIRED, Agent, Environment, capabilities_of, overrides
from ..core.randomness import OwnProcess
from ..core.seeds import derive
from ..protocol.messages import VERSION, Hello
from ..protocol.session import Experiment
from .fingerprint import digests, package_root, python_files
from .libraries import is_users
from .refs import ComponentRef

BASES: dict[Role, type] = {"agent": Agent, "environment": Environment, "experiment": Experiment}

_importing = ContextVar("importing", default=False)


class _LaunchReached(BaseException):
    pass


def stop_if_importing() -> None:
    """A script that launches its own classes is imported only as far as that launch."""
    if _importing.get():
        raise _LaunchReached


class LoadedClass(NamedTuple):
    cls: type
    hello: Hello

    def construct(self, params: Mapping[str, Any], randomness: OwnProcess, seed: int) -> Any:
        """A constructor may draw on the global generators, as a network's layers do."""
        randomness.seed_globals(derive(seed, "construction"))
        with randomness, attributed_to(self.hello.role):
            randomness.component = signatures.construct(self.cls, params)
        return randomness.component


def load_seeded(ref: ComponentRef, randomness: OwnProcess, seed: int) -> LoadedClass:
    """A module may draw on the global generators as it is imported."""
    randomness.seed_globals(derive(seed, "import"))
    with randomness:
        return load(ref)


def load(ref: ComponentRef) -> LoadedClass:
    with attributed_to(ref.role):
        if ref.cls:
            return _introduce(ref.cls, ref.role)
        if ref.form == "gym":
            _make_importable(Path.cwd())
            return _introduce(gym_task(ref.member), "environment")
        module = _import(ref)
        own_code = ref.form != "registered"
        return _introduce(_pick(module, ref), ref.role, module, own_code)


def _introduce(
    cls: type, wanted: Role | None, module: ModuleType | None = None, own_code: bool = True
) -> LoadedClass:
    cls = adapted(cls)
    roles = [role for role, base in BASES.items() if issubclass(cls, base)]
    if not roles or (wanted and wanted not in roles):
        base = BASES[wanted].__name__ if wanted else "Agent, glue.Environment or glue.Experiment"
        raise ParameterError(f"{cls.__name__} is not a subclass of glue.{base}")
    role = wanted or roles[0]
    if missing := [name for name in REQUIRED[role] if not overrides(cls, BASES[role], name)]:
        raise ParameterError(f"{cls.__name__} does not define {', '.join(missing)}")
    if issubclass(cls, Agent | Environment):
        capabilities = capabilities_of(cls) | {"configure", "lane", "bye", "python"}
        if shares_a_generator(getattr(cls, "original", cls)):
            capabilities.discard("batch")  # so that each copy gets a process, and that generator
    else:
        capabilities = {"resume"} if getattr(cls, "resumable", False) else set()
    if "torch" in sys.modules or getattr(cls, "uses_torch", False):
        capabilities.add("torch")
    doc = inspect.cleandoc(cls.__doc__ or "")
    hello = Hello(VERSION, role, cls.__name__, doc, sorted(capabilities), signatures.declare(cls))
    hello.files = source_files(module or inspect.getmodule(cls), own_code)
    return LoadedClass(cls, hello)


def source_files(module: ModuleType | None, own_code: bool = True) -> dict[str, str]:
    """The digests of its file and of those that it can be seen to import, for a `hello`."""
    file = Path(getattr(module, "__file__", None) or "")
    if file.suffix != ".py" or not file.is_file() or (own_code and not is_users(str(file))):
        return {}
    roots = [root for root in (package_root(file), Path.cwd()) if own_code]
    # An installed library is not the user's own code, even when a user's class is beside it.
    roots = [root for root in roots if root.name != "site-packages"]
    return digests(python_files(file, roots), file.parent)


def _import(ref: ComponentRef) -> ModuleType:
    if ref.form == "registered":
        return importlib.import_module(ref.target)
    _make_importable(Path.cwd())
    if ref.form == "module":
        return _import_module(ref.target)
    path = Path(ref.target)
    root = package_root(path)
    _make_importable(root)
    if root != path.parent:
        return _import_module(".".join(path.relative_to(root).with_suffix("").parts))
    name = path.stem
    while name in sys.modules or name in sys.stdlib_module_names:
        name += "_"
    return _execute(importlib.util.spec_from_file_location(name, path))


def _make_importable(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


def _import_module(name: str) -> ModuleType:
    try:
        spec = importlib.util.find_spec(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        spec = None
    if spec is None:
        raise ParameterError(f"there is no module {name!r}")
    return sys.modules.get(name) or _execute(spec)


def _execute(spec: ModuleSpec | None) -> ModuleType:
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    token = _importing.set(True)
    try:
        with suppress(_LaunchReached):
            spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[spec.name]
        raise
    finally:
        _importing.reset(token)
    return module


def _pick(module: ModuleType, ref: ComponentRef) -> type:
    classes = {name: item for name, item in vars(module).items() if isinstance(item, type)}
    if ref.member:
        if isinstance(cls := getattr(module, ref.member, None), type):
            return cls
        advice = nearest(ref.member, classes)
        raise ParameterError(f"{ref.target} has no class {ref.member!r}; {advice}")
    bases = (BASES[ref.role],) if ref.role else tuple(BASES.values())
    defined = (cls for cls in classes.values() if cls.__module__ == module.__name__)
    fitting = {cls for cls in defined if issubclass(adapted(cls), bases)}
    own = {cls for cls in fitting if not fitting.intersection(cls.__subclasses__())}
    if len(own) == 1:
        return own.pop()
    if not own:
        wanted = " or ".join(f"glue.{base.__name__}" for base in bases)
        raise ParameterError(f"{ref.name} defines no subclass of {wanted}")
    names = sorted(f"{ref.name}:{cls.__name__}" for cls in own)
    raise ParameterError(f"{ref.name} defines several classes; name one of {', '.join(names)}")

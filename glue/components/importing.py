"""Importing a user's file or module, and finding the class or function in it."""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from ..adapters.course import refuse_codec_source
from ..core.errors import ParameterError, nearest
from .fingerprint import package_root
from .refs import ComponentRef
from .script import inherited

_importing = ContextVar("importing", default=False)


class _LaunchReached(BaseException):
    pass


def stop_if_importing() -> None:
    """A script that launches its own classes is imported only as far as that launch."""
    if _importing.get():
        raise _LaunchReached


def import_target(ref: ComponentRef) -> ModuleType:
    if ref.form == "registered":
        return importlib.import_module(ref.target)
    make_importable(Path.cwd())
    if ref.form == "module":
        return _import_module(ref.target)
    path = Path(ref.target)
    root = package_root(path)
    make_importable(root)
    try:
        if root != path.parent:
            return _import_module(".".join(path.relative_to(root).with_suffix("").parts))
        name = path.stem
        while name in sys.modules or name in sys.stdlib_module_names:
            name += "_"
        return _execute(importlib.util.spec_from_file_location(name, path))
    except (ImportError, SyntaxError):
        refuse_codec_source(path.read_text(errors="replace"), path.name)
        raise


def member_of(module: ModuleType, ref: ComponentRef) -> Any:
    if callable(found := getattr(module, ref.member, None)):
        return found
    items = vars(module).items()
    known = (name for name, item in items if isinstance(item, type) or inspect.isfunction(item))
    advice = nearest(ref.member, known)
    raise ParameterError(f"{ref.target} has no class or function {ref.member!r}; {advice}")


def make_importable(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


@contextmanager
def own_arguments() -> Iterator[None]:
    """A module that parses the command line as it is imported must not be shown glue's."""
    before, sys.argv[1:] = sys.argv[1:], inherited.arguments
    try:
        yield
    finally:
        sys.argv[1:] = before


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

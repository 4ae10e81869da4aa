"""Which installed distribution a module's file belongs to, and the versions that are installed."""

import os
import platform
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import NamedTuple

from .. import __version__

GLUE = "glue-rl"

STANDARD_LIBRARY = os.path.join(sysconfig.get_path("stdlib"), "")
_FRAMEWORK = os.path.join(Path(__file__).parents[1], "")


class Library(NamedTuple):
    name: str
    version: str


def own_versions() -> dict[str, str]:
    return {"python": platform.python_version(), GLUE: __version__}


def installed_versions(names: Iterable[str]) -> dict[str, str]:
    """The present version of each of these that is installed, and those of Python and glue."""
    return {name: found for name in names if (found := _installed(name))} | own_versions()


@cache
def _installed(name: str) -> str | None:
    with suppress(PackageNotFoundError, ValueError):
        return version(name)
    return None


def is_users(file: str) -> bool:
    """Whether a file is the user's to edit, and so is known by its content and not by a version."""
    is_standard = file.startswith(STANDARD_LIBRARY) and "-packages" not in file
    return not (is_standard or file.startswith(_FRAMEWORK) or library_of(file))


def library_of(file: str) -> Library | None:
    for entry in map(str, sys.path):
        folder = os.path.join(os.path.abspath(entry), "")
        if file.startswith(folder):
            top = file.removeprefix(folder).partition(os.sep)[0]
            if library := _owner(folder, top):
                return library
    return None


@cache
def _owner(folder: str, top: str) -> Library | None:
    """The distribution that put the file or package `top` in a folder of the import path."""
    wanted = [f"\n{top}{end}".encode() for end in "/,"]
    likeliest_first = sorted(_records(folder), key=lambda name: not name.lower().startswith(top))
    for name in likeliest_first:
        with suppress(OSError):
            listed = b"\n" + Path(folder, name, "RECORD").read_bytes()
            if any(start in listed for start in wanted):
                project, _, number = name.removesuffix(".dist-info").partition("-")
                library = Library(project.lower().replace("_", "-"), number)
                return None if library.name != GLUE and _is_local(folder, name) else library
    return None


@cache
def _records(folder: str) -> list[str]:
    with suppress(OSError):
        return [name for name in os.listdir(folder) if name.endswith(".dist-info")]
    return []


def _is_local(folder: str, record: str) -> bool:
    """`pip install .` brings the user's edits in with no change of version."""
    origin = Path(folder, record, "direct_url.json")
    return origin.is_file() and b'"dir_info"' in origin.read_bytes()

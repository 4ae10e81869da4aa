"""The files that a component can be seen to be made of, and a digest of each."""

import hashlib
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

ABSENT = "absent"
CHANGED_DURING_RUN = "changed during the run"  # equals the digest of no file

# Reading all of a large data set would cost each run more than many runs take.
_LARGEST_HASHED = 256 << 20
# Read from the text, so that the answer does not depend on what has been imported so far.
_IMPORT = re.compile(rb"^[ \t]*(?:from[ \t]+([.\w]+)[ \t]+)?import[ \t]+(\([^)]*\)|[^#\n]*)", re.M)
_COMPILED = (".c", ".cpp", ".rs", ".java")

is_unwatched = ContextVar("is_unwatched", default=False)


@contextmanager
def unwatched() -> Iterator[None]:
    """For glue's own reading, which must not pass for a component's."""
    token = is_unwatched.set(True)
    try:
        yield
    finally:
        is_unwatched.reset(token)


class Stamp(NamedTuple):
    """What the file system says of a file, which an edit changes."""

    size: int
    modified: int
    changed: int
    inode: int


def stamp(path: str | Path) -> Stamp | None:
    """None unless it is a regular file."""
    with suppress(OSError, ValueError):  # the latter from a word that cannot be a path
        if stat.S_ISREG((found := os.stat(path)).st_mode):
            return Stamp(found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino)
    return None


def siblings_of(path: str) -> str:
    """A name, such as levels/*.txt, that stands for the list of all such files in a folder."""
    return os.path.join(os.path.dirname(path), f"*{os.path.splitext(path)[1]}")


def digest(path: str | Path) -> str:
    """A file's SHA-256; or, if it is very large, its size and time of modification."""
    if (found := stamp(path)) is None:
        return _listing(os.fspath(path)) if Path(path).stem == "*" else ABSENT
    if found.size > _LARGEST_HASHED:
        return f"{found.size} bytes, modified at {found.modified}"
    return _sha256(os.path.abspath(path), found)


@lru_cache(maxsize=1 << 16)
def _sha256(path: str, _: Stamp) -> str:
    with suppress(OSError), unwatched(), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ABSENT


def _listing(pattern: str) -> str:
    folder, wanted = os.path.split(pattern)
    with suppress(OSError), unwatched(), os.scandir(folder or ".") as entries:
        names = sorted(e.name for e in entries if siblings_of(e.name) == wanted and e.is_file())
        return hashlib.sha256(os.fsencode("/".join(names))).hexdigest()
    return ABSENT


def digests(paths: Iterable[Path], root: Path) -> dict[str, str]:
    return {os.path.relpath(path, root): digest(path) for path in sorted(paths)}


def package_root(file: Path) -> Path:
    return next(folder for folder in file.parents if not (folder / "__init__.py").exists())


def module_files(name: str, root: Path) -> Iterator[Path]:
    """The files under `root` that importing `name` would run."""
    for part in filter(None, name.split(".")):
        root /= part
        yield from (
            file for file in (root / "__init__.py", root.with_suffix(".py")) if is_file(file)
        )


def python_files(file: Path, roots: Sequence[Path]) -> set[Path]:
    """`file`, and all that it imports relatively or from one of `roots`, however indirectly."""
    found, waiting = set(), [file]
    while waiting:
        if (file := waiting.pop()) in found:
            continue
        found.add(file)
        for origin, members in _IMPORT.findall(file.read_bytes()):
            module = origin.decode().lstrip(".")
            dots = len(origin) - len(module)
            names = [f"{module}.{word.decode()}" for word in re.findall(rb"\w[\w.]*", members)]
            for root in file.parents[dots - 1 : dots] if dots else roots:
                own = [name for name in (module, *names) if dots or not _is_glue(name)]
                waiting += [path for name in own for path in module_files(name, root)]
                waiting += filter(is_file, [root / "__init__.py"] if dots else [])
    return found


def _is_glue(name: str) -> bool:
    return name.lstrip(".").partition(".")[0] == "glue"


def named_files(argv: Sequence[str], params: Mapping[str, Any]) -> set[Path]:
    """The files that a command or the value of a parameter names, and a program's source."""
    words = [*argv, *(v.removeprefix("@") for v in params.values() if isinstance(v, str))]
    # The program may be only a script that starts its source, and that an edit does not change.
    return {
        *filter(is_file, (Path(os.path.expanduser(word)) for word in words)),
        *_sources_beside(argv, (*_COMPILED, ".js")),
    }


def warn_if_stale(argv: Sequence[str]) -> None:
    for source in _sources_beside(argv, _COMPILED):
        if source.stat().st_mtime > os.stat(argv[0]).st_mtime:
            print(f"glue: {source} has changed since {argv[0]} was built", file=sys.stderr)


def _sources_beside(argv: Sequence[str], suffixes: Iterable[str]) -> list[Path]:
    if not (argv and os.path.dirname(argv[0])):
        return []
    return list(filter(is_file, (Path(argv[0] + suffix) for suffix in suffixes)))


def is_file(path: Path) -> bool:
    return stamp(path) is not None

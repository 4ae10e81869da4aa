"""A short text for each file, which changes whenever the file does."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

ABSENT = "absent"
CHANGED_DURING_RUN = "changed during the run"  # equals the digest of no file

# Reading all of a large data set would cost each run more than many runs take.
_LARGEST_HASHED = 256 << 20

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

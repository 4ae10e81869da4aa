"""Locks, permissions and well-known paths."""

import fcntl
import os
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

SYSTEM_FILES = r"^/(proc|sys|etc|bin|usr/bin)/"  # a pattern for the paths of the system's own files

_LONGEST_TMPDIR = 60  # a socket's whole path must fit in 107 bytes


def temporary_root() -> Path:
    base = tempfile.gettempdir()
    return Path(base if len(os.fsencode(base)) <= _LONGEST_TMPDIR else "/tmp")


def open_to_append(path: Path) -> int:
    """A descriptor for a file, which is made if need be. A symbolic link is refused."""
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW, 0o666)


def lock(path: Path) -> ExitStack:
    """Lock a file or folder until the result is closed. Raises BlockingIOError if it is held."""
    held = ExitStack()
    held.callback(os.close, descriptor := os.open(path, os.O_RDONLY))
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        held.close()
        raise
    except OSError:
        pass  # some network file systems have no locks
    return held


def is_private(path: Path) -> bool:
    return not path.stat().st_mode & 0o077


def is_own(path: Path) -> bool:
    return path.stat().st_uid == os.getuid()


@contextmanager
def creating_privately() -> Iterator[None]:
    umask = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(umask)


def write_environment_script(stem: Path, environment: Mapping[str, str]) -> str:
    """Write a private script that sets these variables. Returns the shell's line to read it."""
    script = stem.with_suffix(".sh")
    script.touch(mode=0o600)
    script.write_text("".join(f"export {k}={shlex.quote(v)}\n" for k, v in environment.items()))
    return f". {shlex.quote(str(script))}"

"""What the Python code in this process depends on, learned by watching the files that it opens."""

import math
import os
import platform
import re
import sys
import time
import traceback
from contextlib import suppress
from functools import cache
from importlib.util import source_from_cache
from typing import Any

from ..protocol.messages import Dependencies
from ..system.files import SYSTEM_FILES
from . import fingerprint
from .fingerprint import Stamp, digest, is_unwatched, siblings_of, stamp, unwatched
from .libraries import STANDARD_LIBRARY, is_users, library_of

_WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
_SPAWNS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.fork")
_LISTINGS = ("os.listdir", "os.scandir")
_EVENTS = {"open", "os.rename", "ctypes.dlopen", "sqlite3.connect", *_SPAWNS, *_LISTINGS}
_FILE_CLOCKS_LAG = 20_000_000  # nanoseconds
_NOT_AN_INPUT = re.compile(
    SYSTEM_FILES + r"|\.(dist|egg)-info[/\\]|[/\\](matplotlib.fontlist|python\d+\.zip$)"
)
# The standard modules through which the user's own code lists a folder or starts a program.
_HELPERS = re.compile(
    rf"^<frozen os>$|^{re.escape(STANDARD_LIBRARY)}(os|glob|pathlib|subprocess)\b"
)
_ALWAYS_RECORDED = {"numpy", "gymnasium", "torch"}  # imported before the watch began, if at all

_watches: list["DependencyWatch"] = []


class DependencyWatch:
    """Notes each module that is imported, and each file that is read and not written.

    With `since_start`, modules that were imported earlier count too, as in a script's own process.
    """

    def __init__(self, since_start: bool = False) -> None:
        self.has_unreported = True
        self._modules = {"__main__"} if since_start else sys.modules.keys() - _ALWAYS_RECORDED
        self._read: set[str] = set()
        self._written: set[str] = set()
        self._listed: set[str] = set()
        self._unreported: dict[str, Stamp | None] = {}
        self._maybe_written: dict[str, Stamp | None] = {}
        self._all = Dependencies(machine=platform.node())
        self._first_spawn: float = math.inf
        _install_hook()
        _watches.append(self)

    def close(self) -> None:
        with suppress(ValueError):
            _watches.remove(self)

    def take_unreported(self) -> Dependencies:
        """What has been learned since this or `so_far` was last called."""
        found = Dependencies(machine=platform.node())
        with unwatched():
            for name in sys.modules.keys() - self._modules:
                self._modules.add(name)
                self._note_module(name, found)
            for path, seen in self._maybe_written.items():
                if stamp(path) != seen:
                    self.note_write(path)
            unreported, self._unreported = self._unreported, {}
            for path, seen in unreported.items():
                if path in self._written:
                    found.files[path] = None
                elif is_users(path) and not os.path.isdir(path):
                    found.files[path] = digest(path) if seen == stamp(path) else _unknown(seen)
        self._all.files |= found.files
        self._all.versions |= found.versions
        self.has_unreported = False
        return found

    def so_far(self) -> Dependencies:
        self.take_unreported()
        return self._all

    def note_read(self, path: str, or_written: bool = False) -> None:
        """With `or_written`, only a later change to the file can show that it was not an input."""
        if path in self._read or path in self._written:
            return
        seen = stamp(path)
        if seen and seen.changed >= self._first_spawn and not _is_program(path):
            self.note_write(path)  # by a program that it has started, such as its simulator
            return
        self._read.add(path)
        if or_written:
            self._maybe_written[path] = seen
        self._unreported[path], self.has_unreported = seen, True
        if seen and os.path.dirname(path) in self._listed and not path.endswith(".py"):
            self.note_read(siblings_of(path))  # one more such file would have been read too

    def note_write(self, path: str) -> None:
        if path not in self._written and (path in self._read or stamp(path)):
            self._unreported[path], self.has_unreported = None, True
        self._written.add(path)
        if os.path.dirname(path) in self._listed and siblings_of(path) != path:
            self.note_write(siblings_of(path))

    def note_listing(self, folder: str) -> None:
        self._listed.add(folder)

    def note_spawn(self) -> None:
        self._first_spawn = min(self._first_spawn, time.time_ns() - _FILE_CLOCKS_LAG)

    def forget_spawns(self) -> None:
        """Libraries start programs as they are imported, and a server may then wait for days."""
        self._first_spawn = math.inf

    def _note_module(self, name: str, found: Dependencies) -> None:
        file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
        if name.startswith("_") or not (isinstance(file, str) and os.path.isabs(file)):
            return
        if library := library_of(file):
            found.versions[library.name] = library.version
        else:
            self.note_read(file)


def _unknown(seen: Stamp | None) -> str:
    """The digest of a file that is no longer as it was when it was opened."""
    return fingerprint.CHANGED_DURING_RUN if seen else fingerprint.ABSENT


@cache
def _install_hook() -> None:
    sys.addaudithook(_audit)  # which cannot be removed, so one serves every watch


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not _watches or is_unwatched.get():
        return
    # The user's own call must not fail for this.
    with suppress(OSError, TypeError, ValueError), unwatched():
        for watch in _watches:
            _tell(watch, event, arguments)


def _tell(watch: DependencyWatch, event: str, arguments: tuple[Any, ...]) -> None:
    if event in _SPAWNS:
        watch.note_spawn()
        for path in _files_in_command(event, arguments) if _is_called_by_user() else ():
            watch.note_read(path, or_written=not _is_program(path))
        return
    path = os.path.abspath(os.fsdecode(arguments[event == "os.rename"] or "."))
    if _NOT_AN_INPUT.search(path):
        return
    flags = arguments[2] if event == "open" else 0
    if event in _LISTINGS:
        if _is_called_by_user():
            watch.note_listing(path)
    elif event == "os.rename" or flags & _WRITING:
        watch.note_write(path)
    elif event == "sqlite3.connect" or flags & os.O_RDWR:
        if stamp(path):
            watch.note_read(path, or_written=True)
        else:
            watch.note_write(path)
    elif event == "open" or os.sep in str(arguments[0]):  # a bare name is a system's library
        watch.note_read(source_from_cache(path) if "__pycache__" in path else path)


def _is_called_by_user() -> bool:
    """Python's imports list folders too, as do libraries, and glue itself."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))
    outside = (file for file in files if file != __file__ and not _HELPERS.search(file))
    caller = next(outside, "")
    return os.path.isabs(caller) and is_users(caller)


def _files_in_command(event: str, arguments: tuple[Any, ...]) -> list[str]:
    """The program that a task starts, and whichever of its words name a file."""
    if event == "os.fork":
        return []
    command = arguments[event != "os.system"]
    words = [command] if isinstance(command, str | bytes | os.PathLike) else command
    folder = os.fsdecode((event == "subprocess.Popen" and arguments[2]) or ".")
    # A shell gets its whole line as one word.
    names = {name for word in map(os.fsdecode, words) for name in (word, *word.split())}
    paths = (os.path.abspath(os.path.join(folder, name)) for name in names - {sys.executable})
    return [path for path in paths if stamp(path) and not _NOT_AN_INPUT.search(path)]


def _is_program(path: str) -> bool:
    return path.endswith(".py") or os.access(path, os.X_OK)

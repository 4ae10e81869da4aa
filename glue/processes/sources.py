"""The files that a component can be seen to be made of, without running it."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

# Read from the text, so that the answer does not depend on what has been imported so far.
_IMPORT = re.compile(rb"^[ \t]*(?:from[ \t]+([.\w]+)[ \t]+)?import[ \t]+(\([^)]*\)|[^#\n]*)", re.M)
_COMPILED = (".c", ".cpp", ".rs", ".java")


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
    words = [*argv, *(value for value in params.values() if isinstance(value, str))]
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
    beside = (
        Path(program + suffix) for program in argv[:1] if "/" in program for suffix in suffixes
    )
    return list(filter(is_file, beside))


def is_file(path: Path) -> bool:
    with suppress(OSError, ValueError):  # a word may be too long to be a path
        return path.is_file()
    return False

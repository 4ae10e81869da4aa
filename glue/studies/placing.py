"""Where a study and each of its cells go, and which earlier runs still count.

Earlier runs are found by their components' names and parameters, and then checked against the
files that they recorded. Nothing is ever removed: after an edit, a cell goes to a new folder.
"""

import hashlib
import itertools
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ..core.errors import ParameterError, Role
from ..processes.libraries import GLUE
from ..results import fingerprint, folders
from ..results.index import Index
from ..results.manifest import Choice, Manifest
from .jobs import Components

Choices = Mapping[Role, Choice]

_LAST_OF_FORMAT_1 = "0.1.0"


def source_key(source: Path | str, out: Path) -> str:
    """What study.json calls a study's file, or a built-in study."""
    return os.path.relpath(source, out) if isinstance(source, Path) else source


def default_out(source: Path | str) -> Path:
    """runs/NAME, unless that belongs to another study whose file has the same name."""
    stem = folders.slug(Path(source).stem)
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    return next(
        out for name in names if not _belongs_to_other_study(out := Path("runs", name), source)
    )


def _belongs_to_other_study(out: Path, source: Path | str) -> bool:
    with suppress(ParameterError):
        if (owner := Index.read(out).source) and owner != source_key(source, out):
            # A file that is no longer there has been moved, and may well be this one.
            return os.sep not in owner or os.path.exists(os.path.normpath(out / owner))
    return False


class Place(NamedTuple):
    """`older` has the versions that its runs were made with, where those are no longer current."""

    folder: str
    older: dict[str, str]


class CellFolders:
    """The cells in a study's folder. `shared` has the digests of the study's own `files`."""

    def __init__(self, out: Path, shared: Mapping[str, str], redo_older: bool) -> None:
        self._out, self._shared, self._redo_older = out, shared, redo_older
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._by_choices: dict[bytes, list[Path]] = defaultdict(list)
        for folder in sorted(out.glob("*_*")):
            self._by_stem[folder.name.rpartition("~")[0] or folder.name].append(folder)
            first = next(_manifests(folder), None)
            # Format 1 hashed a cell's files into its folder's name, which is no use as a key.
            if first and first.versions.get(GLUE) == _LAST_OF_FORMAT_1 and not shared:
                given = {role: part.given for role, part in first.components.items()}
                self._by_choices[_encoded(given)].append(folder)

    def place(self, choices: Choices, components: Components) -> Place:
        stem = self._stem(choices, components)
        found = []
        for folder in [*self._by_stem[stem], *self._by_choices[_encoded(choices)]]:
            manifests = list(_manifests(folder))
            if not any(fingerprint.edits(manifest, components) for manifest in manifests):
                found.append((Place(folder.name, _older(manifests)), len(manifests)))
        usable = [(place, runs) for place, runs in found if not (place.older and self._redo_older)]
        if usable:
            return max(usable, key=lambda pair: (not pair[0].older, pair[1]))[0]
        names = itertools.chain([stem], (f"{stem}~{number}" for number in itertools.count(2)))
        return Place(next(name for name in names if not (self._out / name).exists()), {})

    def _stem(self, choices: Choices, components: Components) -> str:
        parts = [
            (choice.name, components[role].params if role in components else choice)
            for role, choice in choices.items()
        ]
        key = hashlib.sha256(_encoded([parts, self._shared])).hexdigest()[:12]
        agent, task = (folders.slug(Path(choices[r].name).name) for r in ("agent", "environment"))
        return f"{agent}_{task}_{key}"


def _manifests(cell: Path) -> Iterator[Manifest]:
    for folder in cell.glob("seed-*"):
        with suppress(ParameterError):
            yield Manifest.read(folder)


def _older(manifests: Iterable[Manifest]) -> dict[str, str]:
    return {
        name: manifest.versions[name]
        for manifest in manifests
        for name in fingerprint.upgrades(manifest.versions)
    }


def _encoded(value: Any) -> bytes:
    return msgspec.msgpack.encode(value, order="sorted")

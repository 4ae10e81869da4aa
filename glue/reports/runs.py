"""Finding runs, and grouping those that differ only in their seed."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core.errors import ParameterError, Role
from ..core.parameters import as_text
from ..results import folders, index, manifest
from ..results.index import Index
from ..results.manifest import Component, Manifest
from ..results.recorder import HEADERS

_DTYPES: dict[Any, Any] = {
    "episode": "int64",
    "name": "category",
    "value": "float64",
    "return": "float64",
}


@dataclass
class Run:
    """`manifest` is None for a run that a study expects but has not got."""

    folder: Path
    seed: int
    manifest: Manifest | None

    @property
    def done(self) -> bool:
        return self.manifest is not None and self.manifest.outcome == "done"

    def array(self, name: str) -> NDArray[Any]:
        return np.asarray(np.load(self.folder / "arrays" / f"{name}.npy", allow_pickle=False))

    def table(self, name: str) -> pd.DataFrame:
        path, columns = self.folder / f"{name}.csv", HEADERS[name].split(",")
        if self.manifest is None or not path.is_file() or not path.stat().st_size:
            empty = pd.DataFrame({column: [] for column in columns})
            return empty.astype({column: _DTYPES.get(column, "int64") for column in columns})
        try:
            types = {column: _DTYPES.get(column, "int64") for column in columns}
            return pd.read_csv(path, usecols=columns, dtype=types)
        except (OSError, ValueError) as error:
            raise ParameterError(f"cannot read {path}: {error}") from None


@dataclass
class Group:
    """One agent on one task."""

    task: str
    agent: str
    runs: list[Run]

    @cached_property
    def components(self) -> dict[Role, Component]:
        return max((r.manifest.components if r.manifest else {} for r in self.runs), key=len)

    def command(self) -> str:
        """The line that makes these runs again."""
        words, flags = ["glue", "run", *(part.name for part in self.components.values())], []
        for role, part in self.components.items():
            flag = "-x" if role == "experiment" else f"-{role[0]}"
            for name, value in (part.given.params | part.given.texts).items():
                flags += [flag, f"{name}={as_text(value)}"]
        if (first := self.runs[0].manifest) and first.load_agent:
            flags += ["--load-agent", first.load_agent]
        return shlex.join(
            [*words, *flags, "--seed", str(self.runs[0].seed), "--seeds", str(len(self.runs))]
        )


@dataclass
class Collection:
    groups: list[Group] = field(default_factory=list)
    studies: list[Index] = field(default_factory=list)


def collect(paths: Iterable[Path]) -> Collection:
    found, loose = Collection(), {}
    for path in paths:
        if not (holders := list(_walk(path))):
            raise ParameterError(f"there are no runs in {path}")
        for folder in holders:
            if (folder / index.NAME).is_file():
                found.studies.append(Index.read(folder))
                found.groups += _study_groups(folder, found.studies[-1])
            else:
                record = Manifest.read(folder)
                loose[folder.resolve()] = Run(folder, record.seed, record)
    found.groups += _loose_groups(loose.values())
    _tell_apart(found.groups)
    return found


def _walk(path: Path) -> Iterator[Path]:
    """Each study and run under `path`. A study's index stands for all that is in its folder."""
    if (path / index.NAME).is_file() or (path / manifest.NAME).is_file():
        yield path
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            if not child.is_symlink():
                yield from _walk(child)


def _study_groups(out: Path, study: Index) -> Iterator[Group]:
    for cell in study.cells:
        runs = []
        for seed in study.seeds:
            folder = folders.seed_folder(out / Path(cell.folder).name, seed)
            record = Manifest.read(folder) if (folder / manifest.NAME).is_file() else None
            runs.append(
                Run(folder, seed, record if record and record.was_made_of(cell.files) else None)
            )
        yield Group(cell.task, cell.agent, runs)


def _loose_groups(runs: Iterable[Run]) -> Iterator[Group]:
    alike: dict[bytes, dict[int, Run]] = defaultdict(dict)
    unplaced = []
    for run in runs:
        assert run.manifest is not None
        parts = [
            (role, part.given, part.files) for role, part in sorted(run.manifest.components.items())
        ]
        if len(parts) < 3:
            unplaced.append(run)
            continue
        seeds = alike[msgspec.json.encode([parts, run.manifest.load_agent], order="sorted")]
        # The same seed twice is one sample, not two.
        if run.seed not in seeds or run.done:
            seeds[run.seed] = run
    groups = [Group("", "", list(seeds.values())) for seeds in alike.values()]
    for run in unplaced:  # it failed before it said what it was, so it belongs with its siblings
        siblings = (g for g in groups if g.runs[0].folder.parent == run.folder.parent)
        if group := next(siblings, None):
            group.runs.append(run)
        else:
            groups.append(Group("unknown", run.folder.parent.name, [run]))
    for group in groups:
        group.runs.sort(key=lambda run: run.seed)
        if not group.task:
            group.task = _label(group.components["environment"])
            group.agent = _label(group.components["agent"])
        yield group


def _label(part: Component) -> str:
    given = part.given.params | part.given.texts
    return " ".join([part.name, *(f"{name}={as_text(value)}" for name, value in given.items())])


def _tell_apart(groups: Sequence[Group]) -> None:
    """Groups with one name differ in their experiment or their files."""
    seen: dict[tuple[str, str], int] = defaultdict(int)
    for group in groups:
        seen[group.task, group.agent] += 1
        if (count := seen[group.task, group.agent]) > 1:
            group.agent += f" ({count})"

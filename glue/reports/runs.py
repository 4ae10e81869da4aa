"""Finding runs, reading their tables, and grouping those that differ only in their seed."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..components.records import ComponentRecord
from ..components.wrappers import as_options
from ..core.errors import ParameterError, Role, listing
from ..core.parameters import as_settings, as_text
from ..results import changes, folders, manifest, migration
from ..results.manifest import Index, Manifest
from ..results.recorder import HEADERS
from ..system.processes import join_command

_Item = TypeVar("_Item")
_Key = TypeVar("_Key")
_DTYPES: dict[Any, Any] = {"name": "category"} | dict.fromkeys(
    ("value", "return", "reward"), "float64"
)


@dataclass
class Run:
    folder: Path
    seed: int
    manifest: Manifest

    @property
    def done(self) -> bool:
        return self.manifest.outcome == "done"

    def array(self, name: str) -> NDArray[Any]:
        return np.asarray(np.load(self.folder / "arrays" / f"{name}.npy", allow_pickle=False))

    def table(self, name: str) -> pd.DataFrame:
        """Raises ParameterError if the table is damaged."""
        path, columns = self.folder / f"{name}.csv", HEADERS[name].split(",")
        types = {column: _DTYPES.get(column, "int64") for column in columns}
        table = None
        if path.is_file() and path.stat().st_size:
            try:
                table = pd.read_csv(path, usecols=columns, dtype=types)
            except (OSError, ValueError) as error:
                raise ParameterError(f"cannot read {path}: {error}") from None
        rows = 0 if table is None else len(table)
        if name == "episodes" and self.done and rows != self.manifest.episodes:
            raise ParameterError(
                f"{path} has {rows:,} of the run's {self.manifest.episodes:,} rows"
            )
        return pd.DataFrame({c: [] for c in columns}).astype(types) if table is None else table


@dataclass
class Group:
    """One agent on one task."""

    task: str
    agent: str
    runs: list[Run]

    @cached_property
    def components(self) -> dict[Role, ComponentRecord]:
        return max((r.manifest.components for r in self.runs), key=len)

    def command(self) -> str:
        """The line that makes these runs again."""
        words, flags = ["glue", "run", *(part.name for part in self.components.values())], []
        for role, part in self.components.items():
            flag = "-x" if role == "experiment" else f"-{role[0]}"
            for setting in as_settings(part.given.params | part.given.cli_params):
                flags += [flag, setting]
        first = self.runs[0].manifest
        flags += _training_options(first)
        if first.load_agent:
            flags += ["--load-agent", first.load_agent]
        if not first.keep_layout:
            flags += ["--seed", str(self.runs[0].seed)]
        return join_command([*words, *flags, "--seeds", str(len(self.runs))])


def _training_options(record: Manifest) -> list[str]:
    copies = [] if record.copies is None else ["--copies", str(record.copies)]
    return [*as_options(record.wrappers), *copies]


def label_of(part: ComponentRecord) -> str:
    return " ".join([part.name, *as_settings(part.given.params | part.given.cli_params)])


@dataclass
class Collection:
    """`problems` says what is wrong with each run that had to be left out."""

    groups: list[Group] = field(default_factory=list)
    studies: list[Index] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def collect(paths: Iterable[Path]) -> Collection:
    found, loose = Collection(), {}
    for path in paths:
        if not (holders := list(_walk(path, found))):
            raise ParameterError(f"there are no runs in {path}")
        for folder, study in holders:
            if study:
                found.studies.append(study)
                found.groups += _study_groups(folder, study, found)
            elif run := _read(folder, found):
                loose[folder.resolve()] = run
    found.groups += _loose_groups([*loose.values()])
    _tell_apart(found.groups)
    return found


def _walk(path: Path, found: Collection) -> Iterator[tuple[Path, Index | None]]:
    """Each study and run under `path`. A study's index stands for all that is in its folder."""
    if (path / manifest.INDEX).is_file():
        try:
            yield path, Index.read(path)
            return
        except ParameterError as error:
            found.problems.append(error.message)
    if (path / manifest.NAME).is_file():
        yield path, None
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            if not child.is_symlink():
                yield from _walk(child, found)


def _read(folder: Path, found: Collection) -> Run | None:
    try:
        record = Manifest.read(folder)
        if record.format == 1:
            with migration.reading(folder):
                migration.declare_results(folder, record)
    except ParameterError as error:
        found.problems.append(error.message)
        return None
    return Run(folder, record.seed, record)


def _study_groups(out: Path, study: Index, found: Collection) -> Iterator[Group]:
    for cell in study.cells:
        runs, missing = [], []
        for seed in study.seeds:
            folder = folders.seed_folder(out / Path(cell.folder).name, seed)
            if not (folder / manifest.NAME).is_file():
                missing.append(str(seed))
            elif run := _read(folder, found):
                runs.append(run)
        if missing:
            found.problems.append(
                f"{cell.agent} on {cell.task} has not run seed {listing(missing)}"
            )
        # The study itself says which of its cells were made with older versions.
        for alike in _made_alike(runs, with_versions=False):
            yield Group(cell.task, cell.agent, alike)


def _made_alike(runs: Iterable[Run], with_versions: bool) -> list[list[Run]]:
    """Sets of runs that agree on every file, though each may have read some that others did not."""
    sets: list[tuple[dict[str, str], list[Run]]] = []
    for run in runs:
        facts = changes.facts(run.manifest, with_versions)
        for known, members in sets:
            if all(known.get(name, value) == value for name, value in facts.items()):
                known |= facts
                members.append(run)
                break
        else:
            sets.append((facts, [run]))
    return [members for _, members in sets]


def _loose_groups(runs: Sequence[Run]) -> Iterator[Group]:
    unplaced = [run for run in runs if len(run.manifest.components) < 3]
    asked = grouped((run for run in runs if len(run.manifest.components) == 3), _request)
    groups = [
        Group("", "", _one_for_each_seed(alike))
        for some in asked.values()
        for alike in _made_alike(some, with_versions=True)
    ]
    for run in unplaced:  # it failed before it said what it was, so it belongs with its siblings
        siblings = (g for g in groups if g.runs[0].folder.parent == run.folder.parent)
        if group := next(siblings, None):
            group.runs.append(run)
        else:
            groups.append(Group("unknown", run.folder.parent.name, [run]))
    for group in groups:
        group.runs.sort(key=lambda run: run.seed)
        if not group.task:
            group.task, group.agent = (_label(group, r, groups) for r in ("environment", "agent"))
            # Returns are the task's own, so wrappers belong with the agent that saw through them.
            group.agent = " ".join([group.agent, *_training_options(group.runs[0].manifest)])
        yield group


def _request(run: Run) -> bytes:
    record = run.manifest
    parts = [(role, part.given, part.served) for role, part in sorted(record.components.items())]
    # Runs against a kept agent each began with a different agent.
    alone = str(run.folder) if "kept" in record.components["agent"].capabilities else None
    return msgspec.json.encode(
        [parts, _training_options(record), record.load_agent, record.keep_layout, alone],
        order="sorted",
    )


def _one_for_each_seed(runs: list[Run]) -> list[Run]:
    """The same seed twice is one sample, not two."""
    return list({run.seed: run for run in sorted(runs, key=lambda run: run.done)}.values())


def _label(group: Group, role: Role, groups: Sequence[Group]) -> str:
    """An address says nothing of what was served there, so add whatever tells its runs apart."""
    part = group.components[role]
    if not part.served:
        return label_of(part)
    others = [
        other for g in groups if (other := g.components.get(role)) and other.name == part.name
    ]
    given = part.given.params | part.given.cli_params
    differing = [
        f"{name}={as_text(value)}"
        for name, value in part.served.items()
        if name not in given and any(other.served.get(name, value) != value for other in others)
    ]
    return " ".join([label_of(part), *differing])


def _tell_apart(groups: Sequence[Group]) -> None:
    """Groups with one name differ in their experiment, their files or their versions."""
    for alike in grouped(groups, lambda group: (group.task, group.agent)).values():
        for count, group in enumerate(alike[1:], start=2):
            group.agent += f" ({count})"

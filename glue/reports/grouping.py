"""Finding runs, and grouping those that differ only in their seed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from ..core.errors import ParameterError, Role, listing
from ..core.parameters import as_text
from ..results import fingerprint, folders, index, manifest, migration
from ..results.index import Index
from ..results.manifest import Manifest
from .runs import Group, Run, label_of


@dataclass
class Collection:
    """`problems` says what is wrong with each run that had to be left out."""

    groups: list[Group] = field(default_factory=list)
    studies: list[Index] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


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
    found.groups += _loose_groups(loose.values())
    _tell_apart(found.groups)
    return found


def _walk(path: Path, found: Collection) -> Iterator[tuple[Path, Index | None]]:
    """Each study and run under `path`. A study's index stands for all that is in its folder."""
    if (path / index.NAME).is_file():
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
        facts = fingerprint.facts(run.manifest, with_versions)
        for known, members in sets:
            if all(known.get(name, value) == value for name, value in facts.items()):
                known |= facts
                members.append(run)
                break
        else:
            sets.append((facts, [run]))
    return [members for _, members in sets]


def _loose_groups(runs: Iterable[Run]) -> Iterator[Group]:
    asked: dict[bytes, list[Run]] = defaultdict(list)
    unplaced = []
    for run in runs:
        if len(run.manifest.components) < 3:
            unplaced.append(run)
        else:
            asked[_request(run.manifest, run.folder)].append(run)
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
        yield group


def _request(record: Manifest, folder: Path) -> bytes:
    parts = [(role, part.given, part.served) for role, part in sorted(record.components.items())]
    # Runs against a kept agent each began with a different agent.
    alone = str(folder) if "kept" in record.components["agent"].capabilities else None
    return msgspec.json.encode(
        [parts, record.load_agent, record.keep_layout, alone], order="sorted"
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
    given = part.given.params | part.given.texts
    differing = [
        f"{name}={as_text(value)}"
        for name, value in part.served.items()
        if name not in given and any(other.served.get(name, value) != value for other in others)
    ]
    return " ".join([label_of(part), *differing])


def _tell_apart(groups: Sequence[Group]) -> None:
    """Groups with one name differ in their experiment, their files or their versions."""
    seen: dict[tuple[str, str], int] = defaultdict(int)
    for group in groups:
        seen[group.task, group.agent] += 1
        if (count := seen[group.task, group.agent]) > 1:
            group.agent += f" ({count})"

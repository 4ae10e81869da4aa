"""From a study's file to its runs: each checked, and each with a folder that is its alone.

Earlier runs are found by their components' names and parameters, and then checked against the
files that they recorded. Nothing is ever removed: after an edit, a cell goes to a new folder.
"""

import hashlib
import itertools
import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from ..components.cache import ComponentCache
from ..components.fingerprint import digests, is_file
from ..components.libraries import GLUE
from ..components.records import Choice
from ..core.errors import ParameterError, Role, listing
from ..results import changes, folders
from ..results.manifest import Cell, Index, Manifest
from ..runs.plan import Plan
from .file import MAX_RUNS, Study
from .jobs import Components, Job, check_copies, records_of, refuse_kept_agent

Choices = Mapping[Role, Choice]

_LAST_OF_FORMAT_1 = "0.1.0"


class Design(NamedTuple):
    """`older` says of each cell that was made before an upgrade which versions it had."""

    contents: Index
    jobs: list[Job]
    older: dict[str, str]


def design(
    study: Study,
    out: Path,
    cache: ComponentCache,
    command: str,
    redo_older: bool = False,
    **run_options: Any,
) -> Design:
    seeds = study.seed_list()
    _check_size(study, len(seeds))
    if missing := [name for name in study.files if not is_file(Path(name))]:
        raise ParameterError(f"files: there is no file {missing[0]!r}")
    places = CellFolders(out, digests(map(Path, study.files), Path.cwd()), redo_older)
    cells: dict[tuple[str, str], Cell] = {}
    jobs: dict[Path, Job] = {}
    older: dict[str, str] = {}
    runs_of_agent: Counter[str] = Counter()
    for task, agent, plan in _cells(study, run_options):
        choices = plan.choices()
        if (task, agent) in cells:
            raise ParameterError(f"{agent!r} on {task!r} comes twice; give each its own label")
        components = records_of(choices, cache)
        runs_of_agent[choices["agent"].name] += len(seeds)
        if runs_of_agent[choices["agent"].name] > 1:
            refuse_kept_agent(components)
        plan.check()
        check_copies(plan, components)
        place = places.place(plan, components)
        cells[task, agent] = Cell(task, agent, place.folder)
        if place.older:
            older[f"{agent} on {task}"] = listing([" ".join(pair) for pair in place.older.items()])
        for seed in seeds:
            path = folders.seed_folder(out / place.folder, seed)
            label = f"{agent} on {task}, seed {seed}"
            jobs[path] = Job(label, replace(plan, seed=seed, folder=str(path)), components)
    index = Index(
        title=study.title,
        command=command,
        seeds=seeds,
        cells=[*cells.values()],
        figure=study.figure,
    )
    # Seed by seed, so that time remaining is a fair guess and a partial study is balanced.
    return Design(index, sorted(jobs.values(), key=lambda job: job.plan.seed), older)


def _check_size(study: Study, seeds: int) -> None:
    agents, tasks = (
        sum(math.prod(map(len, entry.grid.values())) for entry in entries)
        for entries in (study.agents, study.environments)
    )
    if agents * tasks * seeds > MAX_RUNS:
        raise ParameterError(f"it has {agents * tasks * seeds:,} runs; the limit is {MAX_RUNS:,}")


def _cells(study: Study, run_options: dict[str, Any]) -> Iterator[tuple[str, str, Plan]]:
    for task in study.environments:
        experiment = Choice(study.experiment.name, study.experiment.params | task.experiment)
        for task_label, task_params in task.variants():
            for agent in study.agents:
                for agent_label, agent_params in agent.variants():
                    plan = Plan(
                        agent=Choice(agent.name, agent_params),
                        environment=Choice(task.name, task_params),
                        experiment=experiment,
                        wrappers=[*task.wrappers, *study.wrappers, *agent.wrappers],
                        copies=agent.copies or task.copies or study.copies,
                        keep_if_refused=True,
                        **run_options,
                    )
                    yield task_label, agent_label, plan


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

    def place(self, plan: Plan, components: Components) -> Place:
        choices = plan.choices()
        more = [plan.wrappers, plan.copies] if plan.wrappers or plan.copies else []
        stem, found = self._stem(choices, components, more), []
        of_format_1 = [] if more else self._by_choices[_encoded(choices)]
        for folder in [*self._by_stem[stem], *of_format_1]:
            manifests = list(_manifests(folder))
            if not any(changes.edits(manifest, components) for manifest in manifests):
                found.append((Place(folder.name, _older(manifests)), len(manifests)))
        usable = [(place, runs) for place, runs in found if not (place.older and self._redo_older)]
        if usable:
            return max(usable, key=lambda pair: (not pair[0].older, pair[1]))[0]
        names = itertools.chain([stem], (f"{stem}~{number}" for number in itertools.count(2)))
        return Place(next(name for name in names if not (self._out / name).exists()), {})

    def _stem(self, choices: Choices, components: Components, more: list[Any]) -> str:
        parts = [
            (choice.name, components[role].params if role in components else choice)
            for role, choice in choices.items()
        ]
        key = hashlib.sha256(_encoded([parts, self._shared, *more])).hexdigest()[:12]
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
        for name in changes.upgrades(manifest.versions)
    }


def _encoded(value: Any) -> bytes:
    return msgspec.msgpack.encode(value, order="sorted")

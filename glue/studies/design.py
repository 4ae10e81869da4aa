"""From a study's file to its runs: each checked, and each with a folder that is its alone."""

import hashlib
import math
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from .. import __version__
from ..core.errors import ParameterError, Role
from ..processes.sources import digests, is_file
from ..results import folders, saves
from ..results.index import Cell, Index
from ..results.manifest import Choice, Manifest
from ..runs.plan import Plan
from ..runs.resuming import require_resumable
from .file import MAX_RUNS, Study
from .roster import Roster


class Job(NamedTuple):
    label: str
    plan: Plan
    files: dict[str, dict[str, str]]

    @property
    def folder(self) -> Path:
        return Path(self.plan.folder or "")

    def manifest(self) -> Manifest | None:
        """The record of an earlier try, unless that ran with other files."""
        try:
            manifest = Manifest.read(self.folder)
        except ParameterError:
            return None
        return manifest if manifest.was_made_of(self.files) else None

    def is_done(self) -> bool:
        return (manifest := self.manifest()) is not None and manifest.outcome == "done"

    def prepare(self) -> Plan:
        """Carry on an earlier try if that gives just the same results, and otherwise clear it."""
        if (manifest := self.manifest()) and (self.folder / saves.CHECKPOINT).exists():
            try:
                require_resumable(self.folder, manifest)
                if "save" in manifest.components["environment"].capabilities:
                    return replace(self.plan, resume=True)
            except ParameterError:
                pass
        shutil.rmtree(self.folder, ignore_errors=True)
        folders.new_seed_folder(self.folder.parent, self.plan.seed)
        return self.plan


def design(
    study: Study, out: Path, roster: Roster, command: str, **manner: Any
) -> tuple[Index, list[Job]]:
    seeds = study.seed_list()
    _check_size(study, len(seeds))
    if missing := [name for name in study.files if not is_file(Path(name))]:
        raise ParameterError(f"files: there is no file {missing[0]!r}")
    shared = digests(map(Path, study.files), Path.cwd())
    cells: dict[tuple[str, str], Cell] = {}
    jobs: dict[Path, Job] = {}
    for task, agent, choices in _cells(study):
        if (task, agent) in cells:
            raise ParameterError(f"{agent!r} on {task!r} comes twice; give each its own label")
        settled = {role: roster.settle(role, choice) for role, choice in choices.items()}
        files = {str(role): part.files for role, part in settled.items() if part}
        folder = _folder(
            choices, [(p.params, p.files) if p else None for p in settled.values()], shared
        )
        cells[task, agent] = Cell(task, agent, folder, files)
        manner.update({str(role): choice for role, choice in choices.items()})
        plan = Plan(keep_if_refused=True, **manner)
        plan.check()
        for seed in seeds:
            path = folders.seed_folder(out / folder, seed)
            label = f"{agent} on {task}, seed {seed}"
            jobs[path] = Job(label, replace(plan, seed=seed, folder=str(path)), files)
    index = Index(
        title=study.title,
        command=command,
        seeds=seeds,
        cells=[*cells.values()],
        figure=study.figure,
    )
    # Seed by seed, so that time remaining is a fair guess and a partial study is balanced.
    return index, sorted(jobs.values(), key=lambda job: job.plan.seed)


def _check_size(study: Study, seeds: int) -> None:
    agents, tasks = (
        sum(math.prod(map(len, entry.grid.values())) for entry in entries)
        for entries in (study.agents, study.environments)
    )
    if agents * tasks * seeds > MAX_RUNS:
        raise ParameterError(f"it has {agents * tasks * seeds:,} runs; the limit is {MAX_RUNS:,}")


def _cells(study: Study) -> Iterator[tuple[str, str, dict[Role, Choice]]]:
    for task in study.environments:
        experiment = Choice(study.experiment.name, study.experiment.params | task.experiment)
        for task_label, task_params in task.variants():
            for agent in study.agents:
                for agent_label, agent_params in agent.variants():
                    choices: dict[Role, Choice] = {
                        "agent": Choice(agent.name, agent_params),
                        "environment": Choice(task.name, task_params),
                        "experiment": experiment,
                    }
                    yield task_label, agent_label, choices


def _folder(choices: dict[Role, Choice], settled: list[Any], shared: dict[str, str]) -> str:
    """Named for all that results depend on, so that a change can never reuse an old run."""
    parts = [
        (choice.name, found or choice)
        for choice, found in zip(choices.values(), settled, strict=True)
    ]
    identity = msgspec.msgpack.encode([__version__, parts, shared], order="sorted")
    agent, task = (folders.slug(Path(choices[role].name).name) for role in ("agent", "environment"))
    return f"{agent}_{task}_{hashlib.sha256(identity).hexdigest()[:10]}"

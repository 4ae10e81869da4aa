"""From a study's file to its runs: each checked, and each with a folder that is its alone."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from ..core.errors import ParameterError, Role, listing
from ..processes.digests import digests
from ..processes.sources import is_file
from ..results import folders
from ..results.index import Cell, Index
from ..results.manifest import Choice
from ..runs.plan import Plan
from .file import MAX_RUNS, Study
from .jobs import Job, refuse_kept_agent
from .placing import CellFolders
from .roster import Roster


class Design(NamedTuple):
    """`older` says of each cell that was made before an upgrade which versions it had."""

    contents: Index
    jobs: list[Job]
    older: dict[str, str]


def design(
    study: Study, out: Path, roster: Roster, command: str, redo_older: bool = False, **manner: Any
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
    for task, agent, choices in _cells(study):
        if (task, agent) in cells:
            raise ParameterError(f"{agent!r} on {task!r} comes twice; give each its own label")
        settled = {role: roster.settle(role, choice) for role, choice in choices.items()}
        components = {role: part for role, part in settled.items() if part}
        runs_of_agent[choices["agent"].name] += len(seeds)
        if runs_of_agent[choices["agent"].name] > 1:
            refuse_kept_agent(components)
        place = places.place(choices, components)
        cells[task, agent] = Cell(task, agent, place.folder)
        if place.older:
            older[f"{agent} on {task}"] = listing([" ".join(pair) for pair in place.older.items()])
        manner.update({str(role): choice for role, choice in choices.items()})
        plan = Plan(keep_if_refused=True, **manner)
        plan.check()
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

"""The plan that carries an unfinished run on."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ..core.errors import ParameterError, Role, listing
from ..processes.names import ROLES, locate, registered
from ..results import fingerprint
from ..results.folders import find_run
from ..results.manifest import Choice, Manifest
from .plan import Plan


def plan_to_resume(path: Path, names: Sequence[str | None], **manner: Any) -> Plan:
    """`names` are the agent, environment and experiment as given again on the command line."""
    folder = find_run(path)
    manifest = Manifest.read(folder)
    require_resumable(folder, manifest)
    recorded = {role: manifest.components[role].given for role in ROLES}
    command = ["glue", "run", "--resume", str(path)]
    agent, environment, experiment = trusted(recorded, names, command)
    refuse_edits(fingerprint.edited_files(fingerprint.seen_from_here(manifest)))
    plan = Plan(
        agent=agent,
        environment=environment,
        experiment=experiment,
        seed=manifest.seed,
        folder=str(folder.absolute()),
        load_agent=manifest.load_agent,
        keep_layout=manifest.keep_layout,
        resume=True,
        **manner,
    )
    plan.check()
    return plan


def require_resumable(folder: Path, manifest: Manifest) -> None:
    components = manifest.components
    if manifest.outcome == "done":
        raise ParameterError(f"{folder} has finished; --load-agent trains its agent further")
    if components.keys() != set(ROLES):
        raise ParameterError(f"{folder} never got as far as its first episode")
    if "resume" not in components["experiment"].capabilities:
        raise ParameterError(f"the experiment {components['experiment'].name} cannot be resumed")
    if "save" not in components["agent"].capabilities:
        raise ParameterError(f"the agent {components['agent'].name} cannot save its state")
    if any(phase.swapped for phase in manifest.phases):
        raise ParameterError(f"{folder} swapped a component, which a resumed run may not do")


def refuse_edits(edits: Sequence[str]) -> None:
    if edits:
        verb = "have" if len(edits) > 1 else "has"
        raise ParameterError(
            f"{listing(edits)} {verb} changed since the run began, and its results must come from "
            "one version. Undo the change, or start a new run from its agent with --load-agent"
        )


def trusted(
    recorded: Mapping[Role, Choice], names: Sequence[str | None], command: Sequence[str]
) -> Iterator[Choice]:
    """A run folder is data, and may come from anyone, so it cannot choose code to run."""
    for (role, given), name in zip(recorded.items(), names, strict=True):
        was_registered = given.name in registered(role)
        if name is None and not was_registered:
            line = shlex.join([*command, *(choice.name for choice in recorded.values())])
            raise ParameterError(
                f"its {role} is not an installed name, so name it again if you trust it: {line}"
            )
        if name is not None and was_registered and name != given.name:
            raise ParameterError(f"this run's {role} is {given.name}, not {name}")
        yield replace(given, name=locate(name or given.name, role).name)

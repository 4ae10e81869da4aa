"""The plan that carries an unfinished run on."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ..core.errors import ParameterError, Role
from ..processes.names import ROLES, locate, registered
from ..results.folders import find_run
from ..results.manifest import Choice, Manifest
from .plan import Plan


def plan_to_resume(path: Path, names: Sequence[str | None], **manner: Any) -> Plan:
    """`names` are the agent, environment and experiment as given again on the command line."""
    folder = find_run(path)
    manifest = Manifest.read(folder)
    _require_resumable(folder, manifest)
    named = dict(zip(ROLES, names, strict=True))
    agent, environment, experiment = (_choice(manifest, r, named[r], path) for r in ROLES)
    plan = Plan(
        agent=agent,
        environment=environment,
        experiment=experiment,
        seed=manifest.seed,
        folder=str(folder.absolute()),
        load_agent=manifest.load_agent,
        resume=True,
        **manner,
    )
    plan.check()
    return plan


def _require_resumable(folder: Path, manifest: Manifest) -> None:
    components = manifest.components
    if manifest.outcome == "done":
        raise ParameterError(f"{folder} has finished; --load-agent trains its agent further")
    if components.keys() != set(ROLES):
        raise ParameterError(f"{folder} never got as far as its first episode")
    if "resume" not in components["experiment"].capabilities:
        raise ParameterError(f"the experiment {components['experiment'].name} cannot be resumed")
    if "save" not in components["agent"].capabilities:
        raise ParameterError(f"the agent {components['agent'].name} cannot save its state")


def _choice(manifest: Manifest, role: Role, name: str | None, path: Path) -> Choice:
    """A run folder is data, and may come from anyone, so it cannot choose code to run."""
    given = manifest.components[role].given
    was_registered = given.name in registered(role)
    if name is None and not was_registered:
        words = [manifest.components[each].given.name for each in ROLES]
        raise ParameterError(
            f"its {role} is not an installed name, so name it again if you trust it: "
            f"glue run --resume {shlex.join([str(path), *words])}"
        )
    if name is not None and was_registered and name != given.name:
        raise ParameterError(f"this run's {role} is {given.name}, not {name}")
    return replace(given, name=locate(name or given.name, role).name)

"""All that is decided about a run before it starts, or before it is resumed."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from ..components.records import Choice
from ..components.refs import ROLES, Transport, check_transport, form_of, registered, resolve
from ..components.wrappers import as_options, read_wrapper
from ..core.errors import ParameterError, Role, UnsupportedError, listing
from ..results import changes, saves
from ..results.folders import find_run
from ..results.manifest import Manifest
from ..system.processes import join_command
from .wrappers import same_wrappers, wrappers_for_loaded_agent

MOST_COPIES = 4096


class Plan(msgspec.Struct, kw_only=True):
    """`experiment` is None when the launching script is itself the experiment.

    Attributes:
        wrappers: go around the task, with the first innermost.
        copies: how many a trainer gets, as a vector environment; or None, for a plain one.
        made_out: glue made the folder above `folder` too, and so may remove it if it is left empty.
        keep_layout: the task gets the seed with which the loaded agent learned it.
    """

    agent: Choice
    environment: Choice
    experiment: Choice | None
    wrappers: list[str] = []
    copies: int | None = None
    seed: int = 0
    transport: Transport = "auto"
    timeout: float | None = None
    trace: bool = False
    folder: str | None = None
    made_out: bool = False
    load_agent: str | None = None
    keep_layout: bool = False
    resume: bool = False
    checkpoint_every: float = 60
    keep_if_refused: bool = False

    def check(self) -> None:
        check_transport(self.transport, self.timeout)
        if not 0 <= self.seed < 2**63:
            raise ParameterError(f"the seed must be from 0 to 2**63 - 1, not {self.seed}")
        if self.copies is not None and not 1 <= self.copies <= MOST_COPIES:
            raise ParameterError(f"copies must be from 1 to {MOST_COPIES:,}, not {self.copies}")
        for text in self.wrappers:
            read_wrapper(text)

    def take_wrappers_of_loaded_agent(self) -> None:
        if self.load_agent:
            recorded = saves.read_wrappers(Path(self.load_agent))
            self.wrappers = wrappers_for_loaded_agent(recorded, self.wrappers)

    @property
    def has_copies(self) -> bool:
        """A single copy is served by the calls of an ordinary agent."""
        return (self.copies or 1) > 1

    def refuse_useless_copies(self, agent: Collection[str]) -> None:
        """`agent` has the capabilities of the agent."""
        if self.has_copies and "trainer" not in agent:
            raise UnsupportedError(
                "it takes one step at a time, so it cannot use copies; a glue.Trainer can, and so "
                "can sb3:PPO and its like",
                role="agent",
            )

    @property
    def path(self) -> Path | None:
        return Path(self.folder) if self.folder else None

    def log(self, label: str) -> Path | None:
        return self.path and self.path / f"{label}.log"

    def choices(self) -> dict[Role, Choice]:
        pair: dict[Role, Choice] = {"agent": self.agent, "environment": self.environment}
        return pair | {"experiment": self.experiment} if self.experiment else pair

    def hosted_role(self) -> Role | None:
        """Whose process hosts the loop, so that a step costs one round trip and not two."""
        if self.transport == "inprocess":
            return None
        roles: tuple[Role, ...] = ("agent", "environment")
        return next((r for r in roles if resolve(self.choices()[r].name, r).is_python), None)


def plan_to_resume(
    path: Path, names: Sequence[str | None], wrappers: Sequence[str], **run_options: Any
) -> Plan:
    """`names`, for the three roles, and `wrappers` are as given again on the command line."""
    folder = find_run(path)
    manifest = Manifest.read(folder)
    require_resumable(folder, manifest)
    recorded = {role: manifest.components[role].given for role in ROLES}
    command = ["glue", "run", "--resume", str(path), *as_options(manifest.wrappers)]
    agent, environment, experiment = trusted(recorded, names, command)
    refuse_edits(changes.edited_files(changes.seen_from_here(manifest)))
    plan = Plan(
        agent=agent,
        environment=environment,
        experiment=experiment,
        wrappers=same_wrappers(manifest.wrappers, wrappers),
        copies=manifest.copies,
        seed=manifest.seed,
        folder=str(folder.absolute()),
        load_agent=manifest.load_agent,
        keep_layout=manifest.keep_layout,
        resume=True,
        **run_options,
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
        was_registered = given.name in registered(role) or form_of(given.name) == "sb3"
        if name is None and not was_registered:
            line = join_command([*command, *(choice.name for choice in recorded.values())])
            raise ParameterError(
                f"its {role} is not an installed name, so name it again if you trust it: {line}"
            )
        if name is not None and was_registered and name != given.name:
            raise ParameterError(f"this run's {role} is {given.name}, not {name}")
        yield replace(given, name=resolve(name or given.name, role).name)

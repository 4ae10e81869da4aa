"""`glue run`."""

import os
import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from .endings import stop_on_signal
from .options import DEFAULT_EXPERIMENT, batch_options, manner, manner_options, settings_option

if TYPE_CHECKING:
    from ..runs.plan import Plan

_FIXED_BY_THE_RUN = (
    *("agent_texts", "env_texts", "experiment_texts"),
    *("seed", "seeds", "out", "load_agent"),
)


@click.command()
@click.argument("agent", required=False)
@click.argument("env", required=False)
@click.argument("experiment", required=False)
@settings_option("-a", "agent_texts", "the agent")
@settings_option("-e", "env_texts", "the environment")
@settings_option("-x", "experiment_texts", "the experiment")
@click.option(
    "--seed",
    type=click.IntRange(0),
    metavar="N",
    help="Default: 0, on the layout of the task that a loaded agent has learned.",
)
@click.option(
    "--seeds",
    type=click.IntRange(1, 100_000),
    default=1,
    metavar="COUNT",
    help="Run this many, from --seed on.",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where each seed's folder goes. Default: a new folder under runs/.",
)
@click.option("--load-agent", metavar="RUN", help="Start from the agent saved in a run folder.")
@click.option("--resume", metavar="RUN", help="Carry on a run from its last checkpoint.")
@batch_options
@manner_options
@click.pass_context
def run(context: click.Context, /, resume: str | None, **options: Any) -> None:
    """Run AGENT on ENV, as EXPERIMENT directs (default: episodes).

    \b
    Each of the three is one of:
      chain                    a name from `glue list`
      mine.py, mine.py:Class   your own Python file
      package.module:Class     your own Python module
      gym:CartPole-v1          a Gymnasium task
      "exec:./maze --flag"     a program in any language
      tcp://HOST:PORT          what `glue serve` keeps running; also ipc://PATH
      attach                   one that you will start by hand
    """
    if options["transport"] == "inprocess":
        _restart_as_a_component()

    from ..processes.names import locate
    from ..processes.sources import warn_if_stale
    from ..results import folders

    if resume:
        _run_one(_resumed_plan(context, Path(resume), options), options)
        return
    plan = _new_plan(options)
    if options["seeds"] > 1:
        _run_many(plan, options)
        return
    for role, choice in plan.choices().items():
        warn_if_stale(locate(choice.name, role).argv)
    plan.made_out = not (options["out"] and options["out"].exists())
    plan.folder = str(folders.new_seed_folder(_out(plan, options), plan.seed))
    _run_one(plan, options)


def _restart_as_a_component() -> None:
    """Python reads these settings as it starts, and in-process results depend on them."""
    from ..processes.child import REPEATABLE

    is_the_command = Path(sys.argv[0]).name == "glue"  # and not a program that has called it
    if is_the_command and REPEATABLE.keys() - os.environ.keys():
        os.execve(sys.executable, sys.orig_argv, REPEATABLE | dict(os.environ))


def _run_one(plan: "Plan", options: dict[str, Any]) -> None:
    from ..results.tensorboard import live_curves
    from ..runs.launcher import Launcher
    from .batch import finish
    from .display import board_status, nearby, print_summary, progress

    folder = Path(plan.folder or "")
    launcher = Launcher(plan)
    stop_on_signal(launcher, nearby(folder), here=launcher.host is not None)
    with ExitStack() as stack:
        # In-process, the bar would draw over a debugger's prompt.
        if not plan.trace and launcher.host is None:
            stack.enter_context(progress(lambda: board_status(launcher.board)))
        if options["tensorboard"]:
            stack.enter_context(live_curves(folder))
        if options["as_json"]:
            stack.enter_context(redirect_stdout(sys.stderr))
        launcher.run()
    if launcher.failure:
        raise launcher.failure
    if launcher.outcome == "interrupted":
        raise KeyboardInterrupt
    if options["as_json"]:
        finish([folder], None, to_json=True, failures=0)
    else:
        print_summary(launcher.record)


def _run_many(plan: "Plan", options: dict[str, Any]) -> None:
    from msgspec.structs import replace

    from ..results import folders
    from ..studies.jobs import Job, refuse_kept_agent
    from ..studies.pool import Pool
    from ..studies.roster import Roster
    from .batch import finish, run_all
    from .display import nearby

    with Roster() as roster:
        settled = {role: roster.settle(role, choice) for role, choice in plan.choices().items()}
        components = {role: part for role, part in settled.items() if part}
        refuse_kept_agent(components)
        out, jobs = _out(plan, options), []
        for seed in range(plan.seed, plan.seed + options["seeds"]):
            folder = folders.unused_seed_folder(out, seed)
            one = replace(plan, seed=seed, folder=str(folder), keep_if_refused=True)
            jobs.append(Job(f"seed {seed}", one, components))
        workers = Pool(roster, options["jobs"], options["tensorboard"])
        failures = run_all(workers, jobs, nearby(out))
    finish([job.folder for job in jobs if job.folder.exists()], None, options["as_json"], failures)


def _new_plan(options: dict[str, Any]) -> "Plan":
    from ..results.manifest import Choice
    from ..runs.plan import Plan

    if options["env"] is None:
        raise click.UsageError("Name an agent and an environment; `glue list` shows the choices.")
    plan = Plan(
        agent=Choice(options["agent"], texts=options["agent_texts"]),
        environment=Choice(options["env"], texts=options["env_texts"]),
        experiment=Choice(
            options["experiment"] or DEFAULT_EXPERIMENT, texts=options["experiment_texts"]
        ),
        seed=options["seed"] or 0,
        keep_layout=bool(options["load_agent"]) and options["seed"] is None,
        load_agent=options["load_agent"] and os.path.abspath(options["load_agent"]),
        **manner(options),
    )
    plan.check()
    return plan


def _out(plan: "Plan", options: dict[str, Any]) -> Path:
    from ..results.folders import new_out

    return Path(options["out"] or new_out(plan.agent.name, plan.environment.name)).absolute()


def _resumed_plan(context: click.Context, path: Path, options: dict[str, Any]) -> "Plan":
    from ..runs.resuming import plan_to_resume

    if any(context.get_parameter_source(n) != ParameterSource.DEFAULT for n in _FIXED_BY_THE_RUN):
        raise click.UsageError("A resumed run keeps its own parameters, seed and folder.")
    names = (options["agent"], options["env"], options["experiment"])
    return plan_to_resume(path, names, **manner(options))

"""`glue run`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from .common import on_stop_signal, settings_option

if TYPE_CHECKING:
    from ..runs.launcher import Launcher
    from ..runs.plan import Plan

_DEFAULT_EXPERIMENT = "episodes"
_FIXED_BY_THE_RUN = ("agent_texts", "env_texts", "experiment_texts", "seed", "out", "load_agent")
_SECONDS = click.FloatRange(0, min_open=True)


@click.command()
@click.argument("agent", required=False)
@click.argument("env", required=False)
@click.argument("experiment", required=False)
@settings_option("-a", "agent_texts", "the agent")
@settings_option("-e", "env_texts", "the environment")
@settings_option("-x", "experiment_texts", "the experiment")
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Default: 0.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where each seed's folder goes. Default: a new folder under runs/.",
)
@click.option(
    "--transport",
    type=click.Choice(["auto", "zmq", "inprocess"]),
    default="auto",
    help="auto adds shared memory to ZeroMQ; inprocess is for debuggers.",
)
@click.option("--timeout", type=_SECONDS, metavar="SECONDS", help="Fail a call that takes longer.")
@click.option("--trace", is_flag=True, help="Print every call and reply.")
@click.option("--load-agent", metavar="RUN", help="Start from the agent saved in a run folder.")
@click.option("--resume", metavar="RUN", help="Carry on a run from its last checkpoint.")
@click.option(
    "--checkpoint-every", type=_SECONDS, default=60, metavar="SECONDS", help="Default: 60."
)
@click.pass_context
def run(context: click.Context, /, resume: str | None, **options: Any) -> None:
    """Run AGENT on ENV, as EXPERIMENT directs (default: episodes).

    \b
    Each of the three is one of:
      chain                    a name from `glue list`
      mine.py, mine.py:Class   your own Python file
      package.module:Class     your own Python module
      "exec:./maze --flag"     a program in any language
      tcp://HOST:PORT          what `glue serve` keeps running; also ipc://PATH
      attach                   one that you will start by hand
    """
    from ..runs.launcher import Launcher
    from ..runs.running import run_to_end
    from .display import print_summary, progress

    plan = _resumed_plan(context, Path(resume), options) if resume else _new_plan(options)
    launcher = Launcher(plan)
    _stop_on_signal(launcher)
    with progress(launcher):
        run_to_end(launcher)
    if launcher.failure:
        raise launcher.failure
    if launcher.outcome == "interrupted":
        raise KeyboardInterrupt
    print_summary(launcher.record)


def _new_plan(options: dict[str, Any]) -> "Plan":
    from ..processes.names import locate
    from ..results import folders
    from ..results.manifest import Choice
    from ..runs.plan import Plan

    if options["env"] is None:
        raise click.UsageError("Name an agent and an environment; `glue list` shows the choices.")
    plan = Plan(
        agent=Choice(options["agent"], texts=options["agent_texts"]),
        environment=Choice(options["env"], texts=options["env_texts"]),
        experiment=Choice(
            options["experiment"] or _DEFAULT_EXPERIMENT, texts=options["experiment_texts"]
        ),
        seed=options["seed"],
        load_agent=options["load_agent"] and os.path.abspath(options["load_agent"]),
        **_manner(options),
    )
    plan.check()
    for role, choice in plan.choices().items():
        locate(choice.name, role)
    out = options["out"] or folders.new_out(plan.agent.name, plan.environment.name)
    plan.folder = str(folders.new_seed_folder(out, plan.seed).absolute())
    return plan


def _resumed_plan(context: click.Context, path: Path, options: dict[str, Any]) -> "Plan":
    from ..runs.resuming import plan_to_resume

    if any(context.get_parameter_source(n) != ParameterSource.DEFAULT for n in _FIXED_BY_THE_RUN):
        raise click.UsageError("A resumed run keeps its own parameters, seed and folder.")
    names = (options["agent"], options["env"], options["experiment"])
    return plan_to_resume(path, names, **_manner(options))


def _manner(options: dict[str, Any]) -> dict[str, Any]:
    """The options that have no bearing on results."""
    return {name: options[name] for name in ("transport", "timeout", "trace", "checkpoint_every")}


def _stop_on_signal(launcher: "Launcher") -> None:
    def first(*_: object) -> None:
        on_stop_signal(second)
        launcher.interrupt()
        folder = os.path.relpath(launcher.plan.folder or ".")
        line = f"\rglue: stopping; finished episodes are in {folder} (Ctrl-C again stops at once)\n"
        os.write(2, os.fsencode(line))  # the buffered stream may be in use

    def second(*_: object) -> None:
        launcher.kill()
        if launcher.host:
            raise KeyboardInterrupt

    on_stop_signal(first)

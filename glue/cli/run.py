"""`glue run`."""

import os
import sys
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from .options import batch_options, params_option, run_options, run_settings, wrappers_option

_FIXED = (
    "agent_params",
    "env_params",
    "experiment_params",
    "seed",
    "seeds",
    "out",
    "load_agent",
    "copies",
)


@click.command()
@click.argument("agent", required=False)
@click.argument("env", required=False)
@click.argument("experiment", required=False)
@params_option("-a", "agent_params", "the agent")
@params_option("-e", "env_params", "the environment")
@params_option("-x", "experiment_params", "the experiment")
@wrappers_option
@click.option(
    "--copies", type=click.IntRange(1), metavar="N", help="Give a trainer this many of the task."
)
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
@run_options
@click.pass_context
def run(context: click.Context, /, resume: str | None, **options: Any) -> None:
    """Run AGENT on ENV, as EXPERIMENT directs. Without one, it trains for a budget.

    \b
    Each of the three is one of:
      NAME                     a name from `glue list`
      mine.py, mine.py:Class   your own Python file
      mine.py:function         a function that returns a task
      package.module:Class     your own Python module
      gym:CartPole-v1          a Gymnasium task
      sb3:PPO                  an algorithm of Stable-Baselines3
      "exec:./maze --flag"     a program in any language
      tcp://HOST:PORT          what `glue serve` keeps running; also ipc://PATH
      attach                   one that you will start by hand
    """
    from ..system.processes import REPEATABLE, restart_with

    is_the_command = Path(sys.argv[0]).name == "glue"  # and not a program that has called it
    if options["transport"] == "inprocess" and is_the_command and REPEATABLE.keys() - os.environ:
        restart_with(REPEATABLE | dict(os.environ))  # Python reads them only as it starts

    if is_the_command:
        del sys.argv[1:]  # in-process, a component's constructor may parse them

    from ..runs.plan import plan_to_resume
    from .running import run_new, run_one

    if resume:
        if {context.get_parameter_source(n) for n in _FIXED} != {ParameterSource.DEFAULT}:
            raise click.UsageError(
                "A resumed run keeps its own parameters, copies, seed and folder."
            )
        names = (options["agent"], options["env"], options["experiment"])
        plan = plan_to_resume(Path(resume), names, options["wrappers"], **run_settings(options))
        run_one(plan, options)
    elif options["env"] is None:
        raise click.UsageError("Name an agent and an environment; `glue list` shows the choices.")
    else:
        run_new(options)

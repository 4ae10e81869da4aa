"""Runs from the terminal, one or many: their progress, Ctrl-C, and how the command ends."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, redirect_stdout
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from ..components.cache import ComponentCache
from ..components.fingerprint import warn_if_stale
from ..components.records import Choice
from ..components.refs import default_name, resolve
from ..results import folders
from ..results.tensorboard import live_curves
from ..runs.host import HOST
from ..runs.launcher import Launcher
from ..runs.plan import Plan
from ..studies.jobs import Job, Pool, Workers, check_copies, records_of, refuse_kept_agent
from ..system.processes import on_stop_signal
from .display import nearby, print_results, print_summary, progress, run_progress
from .options import FAILED, run_settings


def run_new(options: dict[str, Any]) -> None:
    experiment = options["experiment"] or default_name("experiment")
    plan = Plan(
        agent=Choice(options["agent"], cli_params=options["agent_params"]),
        environment=Choice(options["env"], cli_params=options["env_params"]),
        experiment=Choice(experiment, cli_params=options["experiment_params"]),
        wrappers=list(options["wrappers"]),
        copies=options["copies"],
        seed=options["seed"] or 0,
        keep_layout=bool(options["load_agent"]) and options["seed"] is None,
        load_agent=options["load_agent"] and os.path.abspath(options["load_agent"]),
        **run_settings(options),
    )
    plan.check()
    plan.take_wrappers_of_loaded_agent()
    if options["seeds"] > 1:
        _run_seeds(plan, options)
        return
    for role, choice in plan.choices().items():
        warn_if_stale(resolve(choice.name, role).argv)
    plan.made_out = not (options["out"] and options["out"].exists())
    plan.folder = str(folders.new_seed_folder(_out(plan, options), plan.seed))
    run_one(plan, options)


def run_one(plan: Plan, options: dict[str, Any]) -> None:
    folder, launcher = Path(plan.folder or ""), Launcher(plan)
    _stop_on_signal(launcher, nearby(folder), here=launcher.host is not None)
    with ExitStack() as stack:
        # In-process, the bar would draw over a debugger's prompt.
        if not plan.trace and launcher.host is None:
            stack.enter_context(progress(lambda: run_progress(launcher.status)))
        if options["tensorboard"]:
            stack.enter_context(live_curves(folder))
        if options["as_json"]:
            stack.enter_context(redirect_stdout(sys.stderr))
        launcher.run()
    if launcher.machine.outcome != "done" or launcher.machine.was_killed:
        raise launcher.machine.failure or KeyboardInterrupt
    if options["as_json"]:
        print_results([folder], None, to_json=True)
    else:
        print_summary(folder, launcher.folder.manifest)


def run_all(workers: Workers, jobs: Sequence[Job], place: str) -> int:
    """Do the jobs that are not done yet, and return the command's exit status."""
    missing = [job for job in jobs if not job.is_done()]
    errors: list[str | None] = []
    if len(missing) < len(jobs):
        click.echo(f"{len(jobs) - len(missing)} of {len(jobs)} runs are done already", err=True)

    def finished(job: Job, error: str | None) -> None:
        errors.append(error)
        if error:
            print(f"glue: {job.label} failed: {error}", file=sys.stderr)

    def status() -> tuple[str, float | None]:
        failed = sum(map(bool, errors))
        text = f"{len(errors)} of {len(missing)} runs" + (f", {failed} failed" if failed else "")
        return text, (len(errors) + workers.under_way()) / max(1, len(missing))

    stopped = _stop_on_signal(workers, place)
    # What components print goes to standard error, which leaves the output to the table.
    with progress(status), redirect_stdout(sys.stderr):
        if missing:
            workers.run(missing, finished)
    if stopped():
        raise KeyboardInterrupt
    return FAILED if any(errors) else 0


def _run_seeds(plan: Plan, options: dict[str, Any]) -> None:
    with closing(ComponentCache(HOST)) as cache:
        refuse_kept_agent(components := records_of(plan.choices(), cache))
        check_copies(plan, components)
        out, jobs = _out(plan, options), []
        for seed in range(plan.seed, plan.seed + options["seeds"]):
            folder = folders.unused_seed_folder(out, seed)
            one = replace(plan, seed=seed, folder=str(folder), keep_if_refused=True)
            jobs.append(Job(f"seed {seed}", one, components))
        status = run_all(Pool(cache, options["jobs"], options["tensorboard"]), jobs, nearby(out))
    print_results([job.folder for job in jobs if job.folder.exists()], None, options["as_json"])
    sys.exit(status)


def _out(plan: Plan, options: dict[str, Any]) -> Path:
    out: Path = options["out"] or folders.new_out(plan.agent.name, plan.environment.name)
    return out.absolute()


def _stop_on_signal(work: Launcher | Workers, place: str, here: bool = False) -> Callable[[], bool]:
    """Returns whether a signal has come. `here` means that the work is in this very thread."""
    signals = []
    notice = f"\rglue: stopping; finished episodes are in {place} (Ctrl-C again stops at once)\n"

    def stop(number: int, _: object) -> None:
        signals.append(number)
        if len(signals) == 1:
            work.interrupt()
            os.write(2, os.fsencode(notice))  # the buffered stream may be in use
            return
        work.kill()
        if here:
            raise KeyboardInterrupt

    on_stop_signal(stop)
    return lambda: bool(signals)

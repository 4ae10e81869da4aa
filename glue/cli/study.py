"""`glue study` and `glue report`."""

import os
import shlex
from pathlib import Path
from typing import Any

import click

from .options import DEFAULT_EXPERIMENT, batch_options, json_option, manner, manner_options


@click.command()
@click.argument("name", metavar="STUDY")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Default: runs/STUDY, so that the same command carries on.",
)
@click.option("--seeds", type=click.IntRange(1), metavar="COUNT", help="In place of the file's.")
@click.option(
    "--ray",
    is_flag=False,
    flag_value="auto",
    metavar="[ADDRESS]",
    help="Run on a Ray cluster; by default, the one that this host is in.",
)
@click.option(
    "--redo-older",
    is_flag=True,
    help="Run again the cells that were made with another version of glue or of a library.",
)
@batch_options
@manner_options
def study(
    name: str,
    out: Path | None,
    seeds: int | None,
    ray: str | None,
    redo_older: bool,
    **options: Any,
) -> None:
    """Run agents x environments x seeds, and write a report.

    STUDY is a TOML file, or a name from `glue list`. Run again, it does only what is missing.
    """
    from ..results import folders
    from ..results.files import writing
    from ..studies import file
    from ..studies.cluster import Cluster
    from ..studies.design import design
    from ..studies.placing import default_out, source_key
    from ..studies.pool import Pool
    from ..studies.roster import Roster
    from .batch import finish, run_all

    path, start = file.find(name), Path.cwd()
    wanted = file.read(path)
    wanted.title, wanted.seeds = wanted.title or path.stem, seeds or wanted.seeds
    wanted.experiment.name = wanted.experiment.name or DEFAULT_EXPERIMENT
    source = name if name in file.built_in() and not Path(name).is_file() else path
    again = ["glue", "study", name, *(["--seeds", str(seeds)] if seeds else [])]
    command, again = shlex.join(again), [*again, *(["--out", str(out)] if out else [])]
    out = (out or default_out(source)).absolute()
    os.chdir(path.parent)  # names in a study are relative to its file
    with Roster() as roster:
        index, jobs, older = design(wanted, out, roster, command, redo_older, **manner(options))
        index.source = source_key(source, out)
        tensorboard = options["tensorboard"]
        workers = (
            Cluster(ray, wanted.files, tensorboard)
            if ray
            else Pool(roster, options["jobs"], tensorboard)
        )
        with writing(out):
            out.mkdir(parents=True, exist_ok=True)
        folders.hold(out)
        index.write(out)
        failures = run_all(workers, jobs, os.path.relpath(out, start))
    os.chdir(start)
    for cell, versions in older.items():
        click.echo(f"glue: {cell} is older, and was made with {versions}", err=True)
    if older:
        click.echo(f"To run those again: {shlex.join([*again, '--redo-older'])}", err=True)
    finish([out], out, options["as_json"], failures)


@click.command()
@click.argument(
    "folders", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where report.html goes. Default: the one DIR, or else ./report.",
)
@json_option
def report(folders: tuple[Path, ...], out: Path | None, as_json: bool) -> None:
    """Compare the runs under each DIR, in one HTML page with its figures."""
    from .batch import finish

    finish(folders, out or (folders[0] if len(folders) == 1 else Path("report")), as_json, 0)

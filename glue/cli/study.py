"""`glue study` and `glue report`."""

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from .options import batch_options, json_option, run_options, run_settings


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
@run_options
def study(name: str, out: Path | None, seeds: int | None, ray: str | None, **options: Any) -> None:
    """Run agents x environments x seeds, and write a report.

    STUDY is a TOML file, or a name from `glue list`. Run again, it does only what is missing.
    """
    from ..components.cache import ComponentCache
    from ..components.refs import default_name
    from ..results import folders
    from ..results.files import writing
    from ..runs.host import HOST
    from ..studies import file
    from ..studies.cluster import Cluster
    from ..studies.design import default_out, design, source_key
    from ..studies.jobs import Pool
    from ..system.processes import join_command
    from .display import print_results
    from .running import run_all

    path, start = file.find(name), Path.cwd()
    wanted = file.read(path)
    wanted.title, wanted.seeds = wanted.title or path.stem, seeds or wanted.seeds
    wanted.experiment.name = wanted.experiment.name or default_name("experiment")
    source = name if name in file.built_in() and not Path(name).is_file() else path
    again = ["glue", "study", name, *(["--seeds", str(seeds)] if seeds else [])]
    command, again = join_command(again), [*again, *(["--out", str(out)] if out else [])]
    out = (out or default_out(source)).absolute()
    os.chdir(path.parent)  # names in a study are relative to its file
    with closing(ComponentCache(HOST)) as cache:
        settings = run_settings(options)
        index, jobs, older = design(wanted, out, cache, command, options["redo_older"], **settings)
        index.source = source_key(source, out)
        live, size = options["tensorboard"], options["jobs"]
        workers = Cluster(ray, wanted.files, live) if ray else Pool(cache, size, live)
        with writing(out):
            out.mkdir(parents=True, exist_ok=True)
        with folders.lock(out):
            index.write(out)
            status = run_all(workers, jobs, os.path.relpath(out, start))
    os.chdir(start)
    for cell, versions in older.items():
        click.echo(f"glue: {cell} is older, and was made with {versions}", err=True)
    if older:
        click.echo(f"To run those again: {join_command([*again, '--redo-older'])}", err=True)
    print_results([out], out, options["as_json"])
    sys.exit(status)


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
    from .display import print_results

    print_results(folders, out or (folders[0] if len(folders) == 1 else Path("report")), as_json)

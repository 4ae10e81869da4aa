"""`glue new` and `glue check`."""

import sys
import textwrap
from collections import Counter
from pathlib import Path
from typing import Any

import click

from .options import FAILED, SECONDS, log_option, params_option, trace_option

_COLOURS = {"passed": "green", "FAILED": "red", "not exercised": "yellow"}


@click.command()
@click.argument("kind", type=click.Choice(["env", "agent", "experiment"]))
@click.argument("folder", metavar="NAME", type=click.Path(path_type=Path))
@click.option(
    "--lang",
    type=click.Choice(["python", "c", "cpp", "rust", "js", "java"]),
    default="python",
    help="Default: python.",
)
def new(kind: str, folder: Path, lang: str) -> None:
    """Write a small working project in the new folder NAME."""
    from .scaffold import next_commands, write_project

    write_project(kind, folder, lang)
    click.echo(f"Wrote {folder}. Next:")
    for command in next_commands(kind, folder, lang):
        click.echo(f"  {command}")


@click.command()
@click.argument("component")
@params_option("-p", "cli_params", "the component")
@click.option(
    "--timeout",
    type=SECONDS,
    default=30,
    metavar="SECONDS",
    help="The longest that a call may take. Default: 30.",
)
@click.option(
    "--copies",
    type=click.IntRange(1, 1),
    metavar="1",
    help="Give a trainer its task as a vector environment.",
)
@trace_option
@log_option
def check(component: str, timeout: float, copies: int | None, **options: Any) -> None:
    """Test an environment or agent from outside, and say how to mend what fails."""
    from ..checks.verdicts import verdicts
    from ..components.handle import Options

    counts: Counter[str] = Counter()
    for name, status, note, remedy in verdicts(
        component, timeout, Options(**options), bool(copies)
    ):
        counts[status] += 1
        first, _, rest = note.partition("\n")
        click.echo(
            f"{click.style(f'{status:13}', fg=_COLOURS[status])}  {name:12}  {first}".rstrip()
        )
        if more := "\n".join(filter(None, [rest, remedy and f"To mend: {remedy}"])):
            click.echo(textwrap.indent(more, " " * 15))
    click.echo(", ".join(f"{counts[status]} {status.lower()}" for status in _COLOURS))
    if counts["FAILED"]:
        sys.exit(FAILED)

"""`glue list` and `glue describe`."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ..core.parameters import Parameter
    from ..processes.names import Source
    from ..protocol.messages import Hello


@click.command("list")
def list_components() -> None:
    """List the installed agents, environments, experiments and studies."""
    from ..core.errors import GlueError
    from ..processes.loading import load
    from ..processes.names import ROLES, locate, registered
    from ..studies import file

    studies = file.built_in()
    width = max(len(name) for role in ROLES for name in (*registered(role), *studies))
    for role in ROLES:
        click.secho(f"{role.title()}s", bold=True)
        for name in sorted(registered(role)):
            try:
                summary = load(locate(name, role)).hello.doc
            except GlueError as error:
                summary = f"cannot be loaded: {error.message}"
            click.echo(f"  {name:{width}}  {summary.partition(chr(10))[0]}")
    click.secho("Studies", bold=True)
    for name, path in sorted(studies.items()):
        click.echo(f"  {name:{width}}  {file.read(path).title}")


@click.command()
@click.argument("name")
def describe(name: str) -> None:
    """Show what a component does, and its parameters."""
    from rich.table import Table

    from ..processes.names import locate
    from .display import console

    hello, out = _hello(locate(name)), console()
    out.print(f"{name} ({hello.role})", style="bold")
    out.print(hello.doc, soft_wrap=True)
    if hello.parameters:
        table = Table("parameter", "type", "default", "meaning", box=None, pad_edge=False)
        for column in table.columns:
            column.overflow = "fold"
        for parameter in hello.parameters:
            table.add_row(parameter.name, _type(parameter), _default(parameter), parameter.doc)
        out.print()
        out.print(table)
    out.print(f"\nCapabilities: {', '.join(hello.capabilities) or 'none'}")


def _hello(source: "Source") -> "Hello":
    from contextlib import closing

    from ..core.errors import ParameterError
    from ..processes.guest import Guest
    from ..processes.loading import load
    from ..processes.supervisor import Supervisor

    if source.is_python:
        return load(source).hello
    if source.form == "attached":
        raise ParameterError("attach stands for whichever component you start by hand")
    with closing(Supervisor()) as supervisor, closing(Guest(supervisor, source)) as guest:
        return guest.greet()


def _type(parameter: "Parameter") -> str:
    if parameter.choices is not None:
        return " | ".join(map(str, parameter.choices))
    text = f"{parameter.type},..." if parameter.many else parameter.type
    if parameter.high is not None:
        low = "up" if parameter.low is None else f"{parameter.low:,.10g}"
        return f"{text}, {low} to {parameter.high:,.10g}"
    return text if parameter.low is None else f"{text} >= {parameter.low:g}"


def _default(parameter: "Parameter") -> str:
    from msgspec import UNSET

    from ..core.parameters import as_text

    if parameter.required:
        return "(required)"
    if parameter.default is UNSET:
        return ""
    return "none" if parameter.default is None else as_text(parameter.default)

"""`glue list` and `glue describe`."""

from contextlib import closing
from typing import TYPE_CHECKING

import click

from ..core.errors import GlueError, ParameterError, Role

if TYPE_CHECKING:
    from ..core.parameters import Parameter
    from ..protocol.messages import Hello


@click.command("list")
def list_components() -> None:
    """List the installed agents, environments, experiments and studies."""
    from ..components.refs import ROLES, registered
    from ..studies import file

    studies = file.built_in()
    width = max(len(name) for role in ROLES for name in (*registered(role), *studies))
    for role in ROLES:
        click.secho(f"{role.title()}s", bold=True)
        for name in sorted(registered(role)):
            try:
                summary = _hello(name, role).doc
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
    from .display import console, print_table

    hello, out = _hello(name), console()
    out.print(f"{name} ({hello.role})", style="bold")
    out.print(hello.doc, soft_wrap=True)
    if hello.parameters:
        out.print()
        rows = ((each.name, _type(each), _default(each), each.doc) for each in hello.parameters)
        print_table(("parameter", "type", "default", "meaning"), rows)
    out.print(f"\nCapabilities: {', '.join(hello.capabilities) or 'none'}")


def _hello(name: str, role: Role | None = None) -> "Hello":
    from ..components.handle import Options, open_component
    from ..components.refs import resolve
    from ..components.spawner import Supervisor
    from ..core.randomness import OwnProcess

    if (ref := resolve(name, role)).form == "attached":
        raise ParameterError("attach stands for whichever component you start by hand")
    with (
        closing(Supervisor()) as spawner,
        closing(open_component(ref, {}, spawner, None, Options(), OwnProcess())) as handle,
    ):
        return handle.hello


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

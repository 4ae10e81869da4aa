"""`glue serve`, `glue keygen` and `glue connect`."""

import signal
from contextlib import closing
from typing import Any

import click

from .options import log_option, params_option, timeout_option, trace_option


@click.command()
@click.argument("component")
@click.option("--bind", required=True, metavar="ADDRESS", help="tcp://HOST:PORT or ipc://PATH.")
@params_option("-p", "cli_params", "the component, unless a run sets it")
@click.option("--keep", is_flag=True, help="Let an agent keep what it learns from run to run.")
@timeout_option
@trace_option
@log_option
def serve(component: str, bind: str, keep: bool, timeout: float | None, **options: Any) -> None:
    """Keep an agent or environment running, for runs to use by its address."""
    from ..components.handle import Options
    from ..components.refs import EXTERNAL, resolve
    from ..components.spawner import Supervisor
    from ..core.errors import ParameterError
    from ..serve.listener import ServerSocket
    from ..serve.server import Server
    from ..system.processes import on_stop_signal

    ref = resolve(component)
    if ref.form in EXTERNAL or ref.role == "experiment":
        raise ParameterError(f"{component} is not an agent or environment that glue can start")
    on_stop_signal(signal.default_int_handler)
    with (
        closing(ServerSocket(bind)) as socket,
        closing(Supervisor()) as spawner,
        closing(Server(ref, socket, spawner, timeout, Options(**options), keep)) as server,
    ):
        click.echo(f"Serving {component} at {socket.address}")
        server.serve_forever()


@click.command()
def keygen() -> None:
    """Make the keys with which a server and its callers know each other."""
    from ..transport import keys

    made = keys.generate()
    click.echo(f"{'Made keys' if made else 'Kept the keys that were already'} in {keys.folder()}")
    click.echo("Copy them to the other host, which can then serve or call:")
    click.echo(
        f"  ssh HOST mkdir -p .config/glue && scp -rp {keys.folder()} HOST:.config/glue/keys"
    )


@click.command()
@click.argument("component")
def connect(component: str) -> None:
    """Run a Python component for a run that is waiting at `attach`."""
    from ..components.entry import main

    main(component)

"""`glue serve`, `glue keygen` and `glue connect`."""

import signal

import click

from .endings import on_stop_signal
from .options import settings_option


@click.command()
@click.argument("component")
@click.option("--bind", required=True, metavar="ADDRESS", help="tcp://HOST:PORT or ipc://PATH.")
@settings_option("-p", "texts", "the component, unless a run sets it")
@click.option("--keep", is_flag=True, help="Let an agent keep what it learns from run to run.")
def serve(component: str, bind: str, texts: dict[str, str], keep: bool) -> None:
    """Keep an agent or environment running, for runs to use by its address."""
    from contextlib import closing

    from ..core.errors import ParameterError
    from ..processes.names import locate
    from ..processes.server import Server
    from ..processes.supervisor import Supervisor
    from ..transport.counter import Counter

    source = locate(component)
    if source.form in ("served", "attached") or source.role == "experiment":
        raise ParameterError(f"{component} is not an agent or environment that glue can start")
    on_stop_signal(signal.default_int_handler)
    with (
        closing(Counter(bind)) as counter,
        closing(Supervisor()) as supervisor,
        closing(Server(source, texts, keep, counter, supervisor)) as server,
    ):
        click.echo(f"Serving {component} at {counter.address}")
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
    from ..processes.component import main

    main(component)

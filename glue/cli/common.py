"""What the commands share: exit codes, errors, signals and NAME=VALUE options."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from ..core.errors import GlueError, UsageError

FAILED, USAGE, INTERRUPTED = 1, 2, 130
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except GlueError as error:
        click.echo(f"glue: {error}", err=True)
        sys.exit(USAGE if isinstance(error, UsageError) else FAILED)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def on_stop_signal(handler: Callable[..., Any]) -> None:
    for number in STOP_SIGNALS:
        # Under nohup, a closed terminal must not stop the run.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)


def settings_option(flag: str, name: str, whose: str) -> Callable[[Callable[..., Any]], Any]:
    return click.option(
        flag,
        name,
        multiple=True,
        metavar="NAME=VALUE",
        callback=_settings,
        help=f"Set a parameter of {whose}.",
    )


def _settings(_: click.Context, __: click.Parameter, items: tuple[str, ...]) -> dict[str, str]:
    for item in items:
        if not item.partition("=")[0] or "=" not in item:
            raise click.BadParameter(f"{item!r} is not of the form NAME=VALUE")
    return {name.strip(): value for name, _, value in (item.partition("=") for item in items)}

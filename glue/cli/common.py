"""What the commands share: exit codes, errors, signals and NAME=VALUE options."""

import functools
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import click

from ..core.errors import GlueError, UsageError

Decorator = Callable[[Callable[..., Any]], Any]

_SECONDS = click.FloatRange(0, min_open=True)
FAILED, USAGE, INTERRUPTED = 1, 2, 130
DEFAULT_EXPERIMENT = "episodes"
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


class Stoppable(Protocol):
    def interrupt(self) -> None: ...
    def kill(self) -> None: ...


def stop_on_signal(work: Stoppable, place: str, here: bool = False) -> Callable[[], bool]:
    """Returns whether a signal has come. `here` means that the work is in this very thread."""
    signals = []

    def stop(number: int, _: object) -> None:
        signals.append(number)
        if len(signals) == 1:
            work.interrupt()
            line = (
                f"\rglue: stopping; finished episodes are in {place} (Ctrl-C again stops at once)\n"
            )
            os.write(2, os.fsencode(line))  # the buffered stream may be in use
            return
        work.kill()
        if here:
            raise KeyboardInterrupt

    on_stop_signal(stop)
    return lambda: bool(signals)


def _options(*options: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda f, option: option(f), reversed(options), command)


def _need_tensorboard(_: click.Context, __: click.Parameter, wanted: bool) -> bool:
    if wanted:
        from ..results.tensorboard import require_tensorboard

        require_tensorboard()
    return wanted


json_option = click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
batch_options = _options(
    click.option(
        "--jobs",
        type=click.IntRange(1),
        default=lambda: len(os.sched_getaffinity(0)),
        metavar="N",
        help="Runs at once. Default: one for each core.",
    ),
    click.option(
        "--tensorboard", is_flag=True, callback=_need_tensorboard, help="Write live curves for it."
    ),
    json_option,
)
manner_options = _options(
    click.option(
        "--transport",
        type=click.Choice(["auto", "zmq", "inprocess"]),
        default="auto",
        help="auto adds shared memory to ZeroMQ; inprocess puts a run in one process.",
    ),
    click.option(
        "--timeout", type=_SECONDS, metavar="SECONDS", help="Fail a call that takes longer."
    ),
    click.option("--trace", is_flag=True, help="Print every call and reply."),
    click.option(
        "--checkpoint-every", type=_SECONDS, default=60, metavar="SECONDS", help="Default: 60."
    ),
)


def manner(options: dict[str, Any]) -> dict[str, Any]:
    """The values of `manner_options`, which have no bearing on results."""
    return {name: options[name] for name in ("transport", "timeout", "trace", "checkpoint_every")}


def settings_option(flag: str, name: str, whose: str) -> Decorator:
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

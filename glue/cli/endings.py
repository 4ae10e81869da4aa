"""How a command ends: its exit status, its error, and signals to stop."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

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

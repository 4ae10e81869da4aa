"""The options and exit statuses that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Any]

FAILED, USAGE, INTERRUPTED = 1, 2, 130
SECONDS = click.FloatRange(0, min_open=True)


def _options(*options: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda f, option: option(f), reversed(options), command)


def _core_count() -> int:
    from ..system.processes import core_count

    return core_count()


def _need_tensorboard(_: click.Context, __: click.Parameter, wanted: bool) -> bool:
    if wanted:
        from ..results.tensorboard import require_tensorboard

        require_tensorboard()
    return wanted


json_option = click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
timeout_option = click.option(
    "--timeout", type=SECONDS, metavar="SECONDS", help="Fail a call that takes longer."
)
trace_option = click.option("--trace", is_flag=True, help="Print every call and reply.")
wrappers_option = click.option(
    "-w",
    "wrappers",
    multiple=True,
    metavar="WRAPPER",
    help='Put a Gymnasium wrapper around the task, as in -w "FrameStackObservation(4)".',
)
log_option = click.option(
    "--log",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Add what the component prints to this file.",
)
batch_options = _options(
    click.option(
        "--jobs",
        type=click.IntRange(1),
        default=_core_count,
        metavar="N",
        help="Runs at once. Default: one for each core.",
    ),
    click.option(
        "--tensorboard", is_flag=True, callback=_need_tensorboard, help="Write live curves for it."
    ),
    json_option,
)
run_options = _options(
    click.option(
        "--transport",
        type=click.Choice(["auto", "zmq", "inprocess"]),
        default="auto",
        help="auto adds this host's shortcuts to ZeroMQ; inprocess puts a run in one process.",
    ),
    timeout_option,
    trace_option,
    click.option(
        "--checkpoint-every", type=SECONDS, default=60, metavar="SECONDS", help="Default: 60."
    ),
)


def run_settings(options: dict[str, Any]) -> dict[str, Any]:
    """The values of `run_options`, which have no bearing on results."""
    return {name: options[name] for name in ("transport", "timeout", "trace", "checkpoint_every")}


def params_option(flag: str, name: str, whose: str) -> Decorator:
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

"""Options that several commands take."""

import functools
import os
from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Any]

SECONDS = click.FloatRange(0, min_open=True)
DEFAULT_EXPERIMENT = "episodes"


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
        help="auto adds this host's shortcuts to ZeroMQ; inprocess puts a run in one process.",
    ),
    click.option(
        "--timeout", type=SECONDS, metavar="SECONDS", help="Fail a call that takes longer."
    ),
    click.option("--trace", is_flag=True, help="Print every call and reply."),
    click.option(
        "--checkpoint-every", type=SECONDS, default=60, metavar="SECONDS", help="Default: 60."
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

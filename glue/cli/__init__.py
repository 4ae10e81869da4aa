"""The command line. Each command imports what it needs when it runs, so that --help is quick."""

import sys
from typing import Any

import click

from .. import __version__
from ..core.errors import GlueError, UsageError
from .authoring import check, new
from .catalogue import describe, list_components
from .options import FAILED, INTERRUPTED, USAGE
from .run import run
from .serve import connect, keygen, serve
from .study import report, study
from .watch import play, watch


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GlueError as error:
            click.echo(f"glue: {error}", err=True)
            sys.exit(USAGE if isinstance(error, UsageError) else FAILED)
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="glue", message="%(prog)s %(version)s")
def main() -> None:
    """Connect any reinforcement-learning agent to any environment.

    \b
    Start with:
      glue list
      glue run AGENT ENV
    """


for _command in (
    *(run, new, check, list_components, describe, study, report, watch, play),
    *(serve, keygen, connect),
):
    main.add_command(_command)

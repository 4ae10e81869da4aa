"""Telling the user how to start a component by hand."""

import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from ..core.errors import Role


def invite(script: Path, role: Role, environment: Mapping[str, str]) -> None:
    # The secret goes in a private file, and so stays out of logs and shell histories.
    script.touch(mode=0o600)
    script.write_text("".join(f"export {k}={shlex.quote(v)}\n" for k, v in environment.items()))
    setup = f". {shlex.quote(str(script))} &&"
    print(
        f"Waiting for the {role}. Start it in another terminal, under a debugger if you like:\n"
        f"  {setup} {shlex.quote(sys.executable)} -m glue connect YOUR_FILE.py\n"
        f"  {setup} YOUR_PROGRAM",
        file=sys.stderr,
        flush=True,
    )

"""How each of glue's Python processes begins and ends."""

import faulthandler
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from ..transport import sockets


class Terminated(KeyboardInterrupt):
    """SIGTERM, raised so that `finally` blocks and cleanups run."""


def _terminate(number: int, frame: FrameType | None) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise Terminated


def given_seed() -> int:
    """The seed for whatever a component draws on the global generators as it is imported."""
    return int(os.environ.get("GLUE_SEED", 0))


def own_path() -> dict[str, str]:
    """For a child's environment, so that it finds the components that this script can."""
    return {"GLUE_PATH": os.pathsep.join(map(str, sys.path))}


@contextmanager
def lifetime() -> Iterator[None]:
    faulthandler.enable()  # a segfault then shows the user's own traceback
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    inherited = filter(None, os.environ.pop("GLUE_PATH", "").split(os.pathsep))
    sys.path.extend(path for path in inherited if path not in sys.path)
    try:
        signal.signal(signal.SIGTERM, _terminate)
        yield
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
    except Terminated:
        sys.stdout.flush()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)
    finally:
        sockets.flush()

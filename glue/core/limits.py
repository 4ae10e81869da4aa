"""Bounds on what one process may send another."""

import os

from .errors import ParameterError

MAX_NESTING = 32

_VARIABLE = "GLUE_MAX_MESSAGE_MB"
_megabytes = os.environ.get(_VARIABLE, "256")
if not (_megabytes.isdecimal() and 1 <= int(_megabytes) < 4096):
    raise ParameterError(f"{_VARIABLE} must be a whole number from 1 to 4095, not {_megabytes!r}")

MAX_MESSAGE_BYTES = int(_megabytes) << 20
MESSAGE_LIMIT = f"the limit of {_megabytes} MB on a message ({_VARIABLE} sets it)"

"""The version of what glue stores, and JSON that carries it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ..core.errors import ParameterError
from .files import replacing

FORMAT = 2

Migrate = Callable[[dict[str, Any]], None]

_UNREADABLE = (OSError, ValueError, LookupError, TypeError, RecursionError, msgspec.DecodeError)
_Shape = TypeVar("_Shape")


class NewerFormatError(ParameterError):
    """The file is a later release's, and is sound for all that this one can tell."""


def as_json(value: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value, enc_hook=lambda array: array.tolist()))


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as file:
        file.write(as_json(value) + b"\n")


def read_json(path: Path, shape: type[_Shape], migrate: Migrate | None = None) -> _Shape:
    """`migrate` brings the fields of a file in format 1 up to date."""
    try:
        fields = msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, Any])
        check_format(path, fields.get("format"))
        if migrate and fields["format"] == 1:
            migrate(fields)
        return msgspec.convert(fields, shape)
    except _UNREADABLE as error:
        raise ParameterError(f"cannot read {path}: {error}") from None


def check_format(path: Path, found: Any) -> None:
    if found not in range(1, FORMAT + 1):
        kind = NewerFormatError if isinstance(found, int) and found > FORMAT else ParameterError
        raise kind(f"{path} has format {found!r}, but this glue reads formats up to {FORMAT}")

"""The version of what glue stores, and JSON that carries it."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ..core.errors import ParameterError
from .files import replacing

FORMAT = 1

_Shape = TypeVar("_Shape")


def as_json(value: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value, enc_hook=lambda array: array.tolist()))


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as file:
        file.write(as_json(value) + b"\n")


def read_json(path: Path, shape: type[_Shape]) -> _Shape:
    try:
        fields = msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, Any])
        check_format(path, fields.get("format"))
        return msgspec.convert(fields, shape)
    except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
        raise ParameterError(f"cannot read {path}: {error}") from None


def check_format(path: Path, found: Any) -> None:
    if found != FORMAT:
        raise ParameterError(f"{path} has format {found!r}, but this glue reads format {FORMAT}")

"""Writes that leave a file whole or untouched, and the version of the format that they are in."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import msgspec

from ..core.errors import ParameterError, StorageError
from ..system.files import open_to_append

FORMAT = 2

Migrate = Callable[[dict[str, Any]], None]

_UNREADABLE = (OSError, ValueError, LookupError, TypeError, RecursionError, msgspec.DecodeError)
_Shape = TypeVar("_Shape")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"cannot write {path}: {error.strerror or error}") from None


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    draft = path.with_name(f".{path.name}.part")
    with writing(path):
        try:
            draft.unlink(missing_ok=True)
            with draft.open("xb") as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


class Table:
    """A CSV file. Rows go straight to the kernel, so killing the process loses none."""

    def __init__(self, path: Path | None, header: str, size: int = 0) -> None:
        """`size` is how much of an existing file `begin` is to keep."""
        self._path, self._header, self.size = path, header, size
        if path is None:
            return
        with writing(path):
            self._file = open_to_append(path)
            if os.fstat(self._file).st_size < size:
                raise StorageError(f"{path} is shorter than it was at the checkpoint")

    def begin(self) -> None:
        if self._path is not None:
            with writing(self._path):
                os.ftruncate(self._file, self.size)
        if not self.size:
            self.append(f"{self._header}\n")

    def append(self, rows: str) -> None:
        if self._path is None:
            return
        data = rows.encode()
        try:
            written = os.write(self._file, data)
            while written < len(data):
                written += os.write(self._file, data[written:])
        except OSError:
            with writing(self._path):
                os.ftruncate(self._file, self.size)
                raise
        self.size += written

    def sync(self) -> None:
        if self._path is not None:
            with writing(self._path):
                os.fsync(self._file)

    def close(self) -> None:
        path, self._path = self._path, None
        if path is not None:
            with writing(path):
                os.close(self._file)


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

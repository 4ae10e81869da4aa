"""Writes that leave a file whole or untouched, and say so when they fail."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ..core.errors import StorageError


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
            self._file = os.open(
                path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW, 0o666
            )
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

"""study.json: which run folders a study stands on, and what to call them."""

from pathlib import Path

import msgspec

from .formats import FORMAT, read_json, write_json

NAME = "study.json"


class Cell(msgspec.Struct):
    """One agent on one task."""

    task: str
    agent: str
    folder: str


class Index(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    title: str
    command: str
    source: str | None = None  # the study's file, relative to the folder
    seeds: list[int]
    cells: list[Cell]
    figure: str | None = None

    def write(self, folder: Path) -> None:
        write_json(folder / NAME, self)

    @classmethod
    def read(cls, folder: Path) -> "Index":
        return read_json(folder / NAME, cls)

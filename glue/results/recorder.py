"""The tables and arrays of a run folder. They hold no clock time, so a seed repeats them."""

import re
from collections import deque
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..core.board import Board
from ..core.errors import BadValueError
from .files import Table, replacing, writing

HEADERS = {
    "episodes": "episode,steps,return,terminal,phase",
    "evaluation": "episode,total_steps,steps,return,terminal",
    "metrics": "episode,name,value",
}
RETURNS_KEPT = 1000
_SMOOTHING = 50  # episodes, for the return in the progress bar


class Books(msgspec.Struct):
    """The recorder's counts, and the length of each table, at one moment."""

    episodes: int = 0
    steps: int = 0
    rollouts: int = 0
    returns: list[float] = []
    sizes: dict[str, int] = {}


class FolderRecorder:
    """Counts episodes, and writes them to `folder` if there is one."""

    def __init__(self, folder: Path | None, board: Board, books: Books) -> None:
        self.episodes, self.steps, self.rollouts = books.episodes, books.steps, books.rollouts
        self.returns = deque(books.returns, maxlen=RETURNS_KEPT)
        self.phase = 0
        self._folder, self._board = folder, board
        self._tables = {
            name: Table(folder and folder / f"{name}.csv", header, books.sizes.get(name, 0))
            for name, header in HEADERS.items()
        }
        board.episodes_done, board.steps_done = self.episodes, self.steps
        board.recent_return = books.returns[-1] if books.returns else 0

    def begin(self) -> None:
        """Write the headers; or, in a resumed run, drop the rows that will be played again."""
        for table in self._tables.values():
            table.begin()

    def episode(self, steps: int, total: float, terminal: bool) -> None:
        row = f"{self.episodes + 1},{steps},{total!r},{terminal:d},{self.phase}\n"
        self._tables["episodes"].append(row)
        self.episodes += 1
        self.steps += steps
        self.returns.append(total)
        board = self._board
        board.episodes_done, board.steps_done = self.episodes, self.steps
        board.recent_return += (total - board.recent_return) / min(len(self.returns), _SMOOTHING)

    def evaluation(self, steps: int, total: float, terminal: bool) -> None:
        row = f"{self.episodes},{self.steps},{steps},{total!r},{terminal:d}\n"
        self._tables["evaluation"].append(row)
        self.rollouts += 1

    def metrics(self, source: str, values: dict[str, float]) -> None:
        # The prefix also keeps a spreadsheet from taking a name for a formula.
        rows = (f"{self.episodes},{_cell(f'{source}.{k}')},{v!r}\n" for k, v in values.items())
        self._tables["metrics"].append("".join(rows))

    def array(self, name: str, array: NDArray[Any]) -> None:
        if not re.fullmatch(r"\w[\w.-]{0,99}", name):
            raise BadValueError(f"an array's name takes letters, digits, _ . and -, not {name!r}")
        if self._folder:
            with writing(self._folder / "arrays"):
                (self._folder / "arrays").mkdir(exist_ok=True)
            with replacing(self._folder / "arrays" / f"{name}.npy") as file:
                np.save(file, array, allow_pickle=False)

    def books(self) -> Books:
        """Settle the tables on disk, and say where they stand."""
        for table in self._tables.values():
            table.sync()
        sizes = {name: table.size for name, table in self._tables.items()}
        return Books(self.episodes, self.steps, self.rollouts, list(self.returns), sizes)

    def close(self) -> None:
        for table in self._tables.values():
            table.close()


def _cell(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if '"' in text or "," in text else text

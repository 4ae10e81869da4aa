"""A run, and a group of runs that differ only in their seed, as reports read them."""

import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core.errors import ParameterError, Role
from ..core.parameters import as_text
from ..results.manifest import Component, Manifest
from ..results.recorder import HEADERS

_DTYPES: dict[Any, Any] = {"name": "category"} | dict.fromkeys(
    ("value", "return", "reward"), "float64"
)


@dataclass
class Run:
    folder: Path
    seed: int
    manifest: Manifest

    @property
    def done(self) -> bool:
        return self.manifest.outcome == "done"

    def array(self, name: str) -> NDArray[Any]:
        return np.asarray(np.load(self.folder / "arrays" / f"{name}.npy", allow_pickle=False))

    def table(self, name: str) -> pd.DataFrame:
        """Raises ParameterError if the table is damaged."""
        path, columns = self.folder / f"{name}.csv", HEADERS[name].split(",")
        types = {column: _DTYPES.get(column, "int64") for column in columns}
        table = None
        if path.is_file() and path.stat().st_size:
            try:
                table = pd.read_csv(path, usecols=columns, dtype=types)
            except (OSError, ValueError) as error:
                raise ParameterError(f"cannot read {path}: {error}") from None
        rows = 0 if table is None else len(table)
        if name == "episodes" and self.done and rows != self.manifest.episodes:
            raise ParameterError(
                f"{path} has {rows:,} of the run's {self.manifest.episodes:,} rows"
            )
        return pd.DataFrame({c: [] for c in columns}).astype(types) if table is None else table


@dataclass
class Group:
    """One agent on one task."""

    task: str
    agent: str
    runs: list[Run]

    @cached_property
    def components(self) -> dict[Role, Component]:
        return max((r.manifest.components for r in self.runs), key=len)

    def command(self) -> str:
        """The line that makes these runs again."""
        words, flags = ["glue", "run", *(part.name for part in self.components.values())], []
        for role, part in self.components.items():
            flag = "-x" if role == "experiment" else f"-{role[0]}"
            for name, value in (part.given.params | part.given.texts).items():
                flags += [flag, f"{name}={as_text(value)}"]
        first = self.runs[0].manifest
        if first.load_agent:
            flags += ["--load-agent", first.load_agent]
        if not first.keep_layout:
            flags += ["--seed", str(self.runs[0].seed)]
        return shlex.join([*words, *flags, "--seeds", str(len(self.runs))])


def label_of(part: Component) -> str:
    given = part.given.params | part.given.texts
    return " ".join([part.name, *(f"{name}={as_text(value)}" for name, value in given.items())])

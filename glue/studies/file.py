"""A study's TOML file, read strictly."""

import itertools
import tomllib
from collections.abc import Iterator
from importlib.metadata import entry_points
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec.structs import fields

from ..core.errors import GlueError, ParameterError, nearest
from ..core.parameters import as_settings
from ..core.values import plain

MAX_RUNS = 100_000

Seed = Annotated[int, msgspec.Meta(ge=0)]
Count = Annotated[int, msgspec.Meta(ge=1)]
NotEmpty = msgspec.Meta(min_length=1)


class Entry(msgspec.Struct):
    """A component, with fixed `params` and a `grid` of lists whose every combination is run."""

    name: str
    label: str | None = None
    params: dict[str, Any] = {}
    grid: dict[str, Annotated[list[Any], NotEmpty]] = {}
    wrappers: list[str] = []
    copies: Count | None = None

    def variants(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each combination's label and parameters."""
        for values in itertools.product(*self.grid.values()):
            chosen = dict(zip(self.grid, values, strict=True))
            shown = chosen if self.label else self.params | chosen
            words = [self.label or self.name, *as_settings(shown)]
            if not self.label:
                words += [*self.wrappers, *([f"copies={self.copies}"] if self.copies else [])]
            yield " ".join(words), self.params | chosen


class TaskEntry(Entry):
    experiment: dict[str, Any] = {}  # parameters of the experiment, for this task alone


class Experiment(msgspec.Struct):
    name: str = ""
    params: dict[str, Any] = {}


class Study(msgspec.Struct):
    agents: Annotated[list[Entry], NotEmpty]
    environments: Annotated[list[TaskEntry], NotEmpty]
    experiment: Experiment = msgspec.field(default_factory=Experiment)
    title: str = ""
    seeds: Annotated[int, msgspec.Meta(ge=1, le=MAX_RUNS)] | Annotated[list[Seed], NotEmpty] = 8
    first_seed: Seed = 0
    wrappers: list[str] = []
    copies: Count | None = None
    files: list[str] = []
    figure: str | None = None

    def seed_list(self) -> list[int]:
        if isinstance(self.seeds, list):
            return sorted(set(self.seeds))
        return list(range(self.first_seed, self.first_seed + self.seeds))


def built_in() -> dict[str, Path]:
    """An entry point `package:name` stands for the file studies/name.toml in that package."""
    return {
        entry.name: Path(str(files(entry.module)), "studies", f"{entry.attr}.toml")
        for entry in entry_points(group="glue.studies")
    }


def find(name: str) -> Path:
    if Path(name).is_file():
        return Path(name).absolute()
    if name in built_in():
        return built_in()[name]
    known = [*built_in(), *map(str, Path(name).parent.glob("*.toml"))]
    raise ParameterError(f"there is no study {name!r}; {nearest(name, known)}")


def read(path: Path) -> Study:
    try:
        data = plain(tomllib.loads(path.read_text("utf-8-sig")))
        _expand(data)
        return msgspec.convert(data, Study)
    except UnicodeDecodeError:
        raise ParameterError(f"{path.name} is not UTF-8 text; save it as that") from None
    except (OSError, tomllib.TOMLDecodeError, msgspec.ValidationError, GlueError) as error:
        raise ParameterError(f"{path.name}: {error}") from None


def _expand(data: dict[str, Any]) -> None:
    """Turn bare names into tables, and refuse keys that would otherwise be ignored."""
    _check_keys(data, Study, "")
    _listed(data, "wrappers")
    if "experiment" in data:
        data["experiment"] = _table(data["experiment"], Experiment, "experiment")
    for key, shape in (("agents", Entry), ("environments", TaskEntry)):
        if key in data:
            _listed(data, key)
            data[key] = [_table(entry, shape, key) for entry in data[key]]


def _listed(table: dict[str, Any], key: str) -> None:
    if not isinstance(table.get(key, []), list):
        table[key] = [table[key]]


def _table(entry: Any, shape: type[msgspec.Struct], where: str) -> Any:
    if isinstance(entry, dict):
        _check_keys(entry, shape, f" in {where}")
        _listed(entry, "wrappers")
    return {"name": entry} if isinstance(entry, str) else entry


def _check_keys(table: dict[str, Any], shape: type[msgspec.Struct], where: str) -> None:
    known = [field.name for field in fields(shape)]
    for key in table:
        if key not in known:
            raise ParameterError(f"there is no key {key!r}{where}; {nearest(key, known)}")

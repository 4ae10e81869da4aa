"""Making, finding and locking run folders. None is ever overwritten."""

import itertools
import re
import shutil
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from ..core.errors import ParameterError
from ..system import files
from . import manifest
from .files import writing

_BOOKKEEPING = (".json", ".csv", ".log", ".msgpack")


def slug(text: str) -> str:
    """A part of a file name that is safe whatever the text, and keeps its letters."""
    return re.sub(r"[^\w.=-]+", "-", text).strip("-.")[:40] or "x"


def new_out(*names: str) -> Path:
    """A fresh folder under runs/, named for the time and the components."""
    words = (slug(name.rsplit("/", 1)[-1]) for name in names)
    stem = "_".join([time.strftime("%Y-%m-%d_%H%M%S"), *words])
    path, copies = Path("runs", stem), itertools.count(2)
    with writing(path):
        while not _make(path):
            path = Path("runs", f"{stem}_{next(copies)}")
    return path


def seed_folder(out: Path, seed: int) -> Path:
    return out / f"seed-{seed}"


def unused_seed_folder(out: Path, seed: int) -> Path:
    if (folder := seed_folder(out, seed)).exists():
        raise ParameterError(f"{folder} already holds a run; choose another --out or --seed")
    return folder


def new_seed_folder(out: Path, seed: int) -> Path:
    with writing(folder := unused_seed_folder(out, seed)):
        folder.mkdir(parents=True)
    return folder


def _make(path: Path) -> bool:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.mkdir()
    except FileExistsError:
        return False
    return True


def discard(folder: Path, with_parent: bool) -> None:
    """Remove the folder of a run that was refused, unless it holds more than such a run leaves."""
    if all(file.suffix in _BOOKKEEPING or file.name == "tensorboard" for file in folder.iterdir()):
        shutil.rmtree(folder, ignore_errors=True)
    if with_parent:
        with suppress(OSError):
            folder.parent.rmdir()


def set_aside(folder: Path) -> None:
    """Make way for another try at a run. What the earlier one left goes to `earlier`, beside it."""
    if not folder.exists():
        return
    lock(folder).close()
    places = (folder.parent / "earlier" / f"{folder.name}-try-{n}" for n in itertools.count(1))
    place = next(place for place in places if not place.exists())
    with writing(place):
        place.parent.mkdir(exist_ok=True)
        folder.rename(place)


def find_run(path: Path) -> Path:
    """A seed's folder, given either it or a folder that holds just one."""
    if (path / manifest.NAME).is_file():
        return path
    patterns = (f"*/{manifest.NAME}", f"*/*/{manifest.NAME}")  # a run's seeds, or a study's
    found = sorted(file.parent for pattern in patterns for file in path.glob(pattern))
    if not found:
        raise ParameterError(f"{path} is not a run folder: it has no {manifest.NAME}")
    if len(found) > 1:
        raise ParameterError(f"{path} holds {len(found)} runs; name one, such as {found[0]}")
    return found[0]


def lock(folder: Path) -> ExitStack:
    """Lock a run folder against a second writer, until the result is closed."""
    try:
        return files.lock(folder)
    except BlockingIOError:
        raise ParameterError(f"{folder} belongs to a run that is still going") from None

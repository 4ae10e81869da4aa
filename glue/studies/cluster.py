"""Runs on a Ray cluster. Components travel to each worker, and run folders back, as bytes."""

import atexit
import logging
import os
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import chdir, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from ..components.cache import ComponentCache
from ..components.fingerprint import module_files, named_files, package_root, python_files
from ..components.refs import resolve
from ..components.wrappers import read_wrapper
from ..core.errors import GlueError, ParameterError, listing
from ..protocol.codec import pack, unpack
from ..results import folders, manifest
from ..results.files import replacing, writing
from ..results.manifest import Manifest
from ..runs.host import HOST
from ..runs.plan import Plan
from .jobs import Finished, Job, records_of, run_job

_RETRIES = 3


class _Bundle(msgspec.Struct):
    """Files by their absolute paths here, for a worker to lay out under a folder of its own."""

    folder: str
    files: dict[str, tuple[int, bytes]]


class Cluster:
    def __init__(self, address: str, extra_files: Sequence[str], tensorboard: bool) -> None:
        if not find_spec("ray"):
            raise ParameterError("--ray needs the extra: pip install '.[ray]'")
        self._address, self._tensorboard = address, tensorboard
        self._extra_files = [Path(name) for name in extra_files]
        self._stopping = False

    def run(self, jobs: Sequence[Job], finished: Finished) -> None:
        import ray

        try:
            ray.init(address=self._address, logging_level=logging.ERROR)
        except (ConnectionError, ValueError) as error:
            raise ParameterError(f"cannot reach Ray at {self._address}: {error}") from None
        try:
            self._dispatch(ray, jobs, finished)
        finally:
            ray.shutdown()

    def interrupt(self) -> None:
        self._stopping = True

    kill = interrupt

    def under_way(self) -> float:
        return 0

    def _dispatch(self, ray: Any, jobs: Sequence[Job], finished: Finished) -> None:
        files = {
            file
            for job in {job.folder.parent: job for job in jobs}.values()
            for file in _files(job)
        }
        bundle = ray.put(_bundle([*files, *self._extra_files]))
        remote = ray.remote(num_cpus=1, max_retries=_RETRIES)(work)
        for job in jobs:
            job.manifest()  # which refuses a run in a newer format
        pending = {remote.remote(bundle, pack(job.plan), self._tensorboard): job for job in jobs}
        while pending and not self._stopping:
            for ready in ray.wait(list(pending), timeout=0.2)[0]:
                job = pending.pop(ready)
                try:
                    error, results = unpack(ray.get(ready), tuple[str | None, dict[str, bytes]])
                    _store(job.folder, results)
                except (ray.exceptions.RayError, GlueError) as failure:
                    error = str(failure)
                if not error and (changed := job.edits(Manifest.read(job.folder))):
                    error = f"a worker's copy of {listing(changed)} differs from ours"
                finished(job, error)


def _files(job: Job) -> set[Path]:
    here, found = Path.cwd(), set()
    parts = [(resolve(each.name, role), each.params) for role, each in job.plan.choices().items()]
    parts += [(read_wrapper(text).ref, {}) for text in job.plan.wrappers]
    for ref, params in parts:
        if ref.form == "gym" and ":" in ref.member:  # a module or a file registers it
            ref = resolve(ref.member.rpartition(":")[0] + ":_")
        found |= {file for file in named_files(ref.argv, params) if not file.is_absolute()}
        homes = [Path(ref.target)] if ref.form == "file" else []
        for home in module_files(ref.target, here) if ref.form == "module" else homes:
            root = package_root(home)
            found |= python_files(home, [root, here])
            found |= set(module_files(".".join(home.parent.relative_to(root).parts), root))
    return found


def _bundle(files: Iterable[Path]) -> bytes:
    contents = {os.path.abspath(file): (file.stat().st_mode, file.read_bytes()) for file in files}
    return pack(_Bundle(os.getcwd(), contents))


def _store(folder: Path, results: dict[str, bytes]) -> None:
    folders.set_aside(folder)
    # run.json goes last, since it is what says that the run is done.
    for name in sorted(results, key=lambda name: name == manifest.NAME):
        path = folder / name
        if not path.resolve().is_relative_to(folder.resolve()):
            raise ParameterError(f"a worker sent a file named {name!r}")
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(results[name])


@cache
def _cache() -> ComponentCache:
    """One for each of Ray's worker processes, so that its imports too are paid for once."""
    components = ComponentCache(HOST)
    atexit.register(components.close)
    return components


def _restore_paths(folder: Path, tree: Path) -> None:
    """Give the files in a run's record the paths that they have where the study was started."""
    with suppress(GlueError):  # a run that never began has no record
        record = Manifest.read(folder)
        record.directory = (record.directory or "").removeprefix(str(tree))
        record.files = {name.removeprefix(str(tree)): found for name, found in record.files.items()}
        record.write(folder)


def _under(tree: Path, absolute: str) -> Path:
    return tree.joinpath(*Path(absolute).parts[1:])


def work(packed_bundle: bytes, packed_plan: bytes, tensorboard: bool) -> bytes:
    bundle, plan = unpack(packed_bundle, _Bundle), unpack(packed_plan, Plan)
    with tempfile.TemporaryDirectory(dir=_cache().forks.supervisor.folder) as scratch:
        tree, folder = Path(scratch, "tree"), Path(scratch, "out", f"seed-{plan.seed}")
        (here := _under(tree, bundle.folder)).mkdir(parents=True)
        for name, (mode, content) in bundle.files.items():
            (path := _under(tree, name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            path.chmod(mode)
        with chdir(here):
            job = Job("", replace(plan, folder=str(folder)), {})
            records_of(plan.choices(), _cache())  # which learns who needs torch
            error = run_job(job, _cache(), tensorboard, lambda launcher: None)
        _restore_paths(folder, tree)
        made = (path for path in folder.rglob("*") if path.is_file())
        return pack((error, {str(path.relative_to(folder)): path.read_bytes() for path in made}))

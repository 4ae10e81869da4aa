"""A long run, and many kills at random moments. Nothing may hang, linger, grow or be damaged."""

import csv
import os
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from glue.core.errors import GlueError
from glue.results import saves, snapshots
from glue.results.manifest import Manifest

from .commands import GLUE
from .footprint import memory
from .timing import Row

STEPS, KILLS = 100_000_000, 500
_HANG = 15
_FAULTS = ("hangs", "orphans", "leftover files", "damaged files", "failures reported as success")


def _processes(mark: str) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] if process.environ().get("TMPDIR") == mark else []
    return found


def _is_whole(folder: Path) -> bool:
    try:
        if (folder / "run.json").exists():
            Manifest.read(folder)
        for name in (snapshots.AGENT, snapshots.CHECKPOINT):
            if (folder / name).exists():
                saves.read_agent(folder / name)
    except GlueError:
        return False
    for table in folder.glob("*.csv"):
        text = table.read_text()
        rows = list(csv.reader(text.splitlines()))
        if text[-1:] not in ("", "\n") or len(set(map(len, rows))) > 1:
            return False
        numbers = [int(row[0]) for row in rows[1:]]
        if table.stem == "episodes" and numbers != list(range(1, len(rows))):
            return False
    return True


def _victim(run: psutil.Popen, rng: random.Random) -> tuple[psutil.Process, int]:
    children = []
    for child in run.children():
        with suppress(psutil.Error):
            children += [child] if "-m" in child.cmdline() else []
    if children and rng.random() < 0.6:
        return rng.choice(children), signal.SIGKILL
    return run, rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM])


def kill_once(seed: int) -> tuple[list[str], float]:
    """What went wrong, and how long it was until the run's last process had gone."""
    rng, faults = random.Random(seed), []
    with tempfile.TemporaryDirectory() as scratch:
        command = [GLUE, "run", "q-learning", "playroom", "-xepisodes=1e9", "-xeval_every=20"]
        command += ["--checkpoint-every", "0.1", "--transport", rng.choice(["auto", "zmq"])]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        run = psutil.Popen(
            [*command, "--out", scratch], env=os.environ | {"TMPDIR": scratch}, **quiet
        )
        time.sleep(rng.uniform(0.1, 1.6))
        victim, number = _victim(run, rng)
        tokens = [folder.name for folder in Path(scratch).glob("glue-*")]
        victim.send_signal(number)
        start = time.monotonic()
        while (run.poll() is None or _processes(scratch)) and time.monotonic() - start < _HANG:
            time.sleep(0.02)
        seconds = time.monotonic() - start
        if left := _processes(scratch):
            faults.append("hangs" if run.poll() is None else "orphans")
            for process in left:
                process.kill()
        if run.wait() == 0:
            faults.append("failures reported as success")
        shared = [file for token in tokens for file in Path("/dev/shm").glob(f"*{token}*")]
        if shared or list(Path(scratch).glob("glue-*")):
            faults.append("leftover files")
        if not _is_whole(Path(scratch, "seed-0")):
            faults.append("damaged files")
    return faults, seconds if number == signal.SIGKILL else 0


def measure() -> Iterator[Row]:
    # A shell starts background jobs with SIGINT ignored, and the runs would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(kill_once, range(KILLS)))
    counts = Counter(fault for faults, _ in results for fault in faults)
    for fault in _FAULTS:
        yield Row(f"{fault} in {KILLS} kills", counts[fault], "", target=0)
    yield Row("longest from SIGKILL to the last exit", max(s for _, s in results), "s", target=2)
    yield from memory(STEPS)

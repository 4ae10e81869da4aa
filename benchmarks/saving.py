"""Saving an agent and loading it, beside torch's own files. Both wait for the disk."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch

import glue

from .idle import TASK, Hoarder
from .timing import TURNS, Row


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _turn(megabytes: int, folder: Path) -> tuple[float, ...]:
    """Seconds for glue to save, torch to save, glue to load and torch to load."""
    settings: dict[str, Any] = {"agent_params": {"megabytes": megabytes}, "transport": "inprocess"}
    with glue.launch(Hoarder, TASK, out=folder, **settings) as session:
        session.rl_init()
        saving = _seconds(session.rl_cleanup)
    tensors = [torch.from_numpy(np.array(a)) for a in Hoarder(megabytes).agent_save()]

    def save_with_torch() -> None:
        with (folder / "state.pt").open("wb") as file:
            torch.save(tensors, file)
            os.fsync(file.fileno())

    def start(load_agent: Path | None) -> float:
        """With an agent that is empty until it is loaded."""
        empty: dict[str, Any] = settings | {"agent_params": {"megabytes": 0}}
        began = time.perf_counter()
        with glue.launch(Hoarder, TASK, load_agent=load_agent, **empty) as session:
            session.rl_init()
            return time.perf_counter() - began

    torch_saving = _seconds(save_with_torch)
    # The best of three, since a virtual machine's first touch of a page is slow for either.
    loading = min(start(folder) for _ in range(3)) - min(start(None) for _ in range(3))
    torch_loading = min(_seconds(lambda: torch.load(folder / "state.pt")) for _ in range(3))
    return saving, torch_saving, loading, torch_loading


def measure() -> Iterator[Row]:
    for megabytes in (50, 500):
        turns = []
        for _ in range(TURNS):
            with tempfile.TemporaryDirectory() as folder:
                turns.append(_turn(megabytes, Path(folder)))
        rates = [megabytes / median(times) for times in zip(*turns, strict=True)]
        yield Row(f"saving {megabytes} MB", rates[0], "MB/s", "torch.save", rates[1])
        yield Row(f"loading {megabytes} MB", rates[2], "MB/s", "torch.load", rates[3])

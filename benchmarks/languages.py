"""Each language in each role. The task is a chain that the agent never falls off."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

from .footprint import GLUE
from .peers import async_vector_env, dm_env_rpc
from .programs import program
from .stepping import AGENT, ASYNC, TASK, episodes
from .timing import Burst, Row, race

_FOR_THE_JIT = 1.5  # seconds of warm-up
_LONG: dict[str, Any] = {"layout": "0" * 1000}


@contextmanager
def served(address: str) -> Iterator[Burst]:
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, GLUE_KEYS=folder),
        subprocess.Popen(
            [GLUE, "serve", TASK, "--bind", address.format(folder)],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        ) as server,
    ):
        assert server.stdout is not None
        try:
            with episodes(env=server.stdout.readline().split()[-1]) as burst:
                yield burst
        finally:
            server.terminate()


def _experiment(language: str) -> Row:
    """Each episode is one step, and two calls from the experiment."""
    count = 20_000
    with tempfile.TemporaryDirectory() as out:
        run = [GLUE, "run", AGENT, TASK, program(language, "experiment"), "-e", "length=1"]
        start = time.perf_counter()
        subprocess.run(
            [*run, "-x", f"episodes={count}", "--out", out], check=True, capture_output=True
        )
        return Row(
            f"experiment in {language}", 2 * count / (time.perf_counter() - start), "calls/s"
        )


def _over_zeromq(language: str) -> Iterator[Row]:
    ours = episodes(env=program(language), **_LONG)
    yield race(f"environment in {language}", ours, "dm_env_rpc", dm_env_rpc(), 3, _FOR_THE_JIT)
    ours = episodes(program(language, "agent"))
    yield race(f"agent in {language}", ours, "dm_env_rpc", dm_env_rpc(), None, _FOR_THE_JIT)


def measure() -> Iterator[Row]:
    for language in ("c", "cpp"):
        ours = episodes(env=program(language), **_LONG)
        yield race(f"environment in {language}", ours, ASYNC, async_vector_env(), 15)
    yield race("agent in c", episodes(program("c", "agent")), ASYNC, async_vector_env(), None)
    for language in ("rust", "js", "java"):
        yield from _over_zeromq(language)
    yield from map(_experiment, ("c", "rust", "js", "java"))
    yield race("served over ipc", served("ipc://{}/task"), ASYNC, async_vector_env(), 1)
    yield race(
        "served over TCP, with CURVE", served("tcp://127.0.0.1:*"), "dm_env_rpc", dm_env_rpc(), 5
    )

"""A task that `glue serve` keeps running on this host."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest import mock

from .commands import GLUE
from .idle import AGENT, TASK, burst_steps
from .peers import async_vector_env, dm_env_rpc
from .stepping import episodes
from .timing import Burst, Contender, Row, race

_IPC, _TCP = "ipc://{}/socket", "tcp://127.0.0.1:*"


@contextmanager
def served(
    play: Callable[[str], Contender], address: str, *component: str, curve: bool = True
) -> Iterator[Burst]:
    path = {} if curve else {"PYTHONPATH": str(Path(__file__).with_name("plain_tcp"))}
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, path, GLUE_KEYS=folder),
        subprocess.Popen(
            [GLUE, "serve", *(component or [TASK]), "--bind", address.format(folder)],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        ) as server,
    ):
        assert server.stdout is not None
        try:
            with play(server.stdout.readline().split()[-1]) as burst:
                yield burst
        finally:
            server.terminate()


def measure() -> Iterator[Row]:
    play = partial(episodes, AGENT)
    yield race("served at ipc://", served(play, _IPC), async_vector_env(), 1)
    yield race("served at tcp://", served(play, _TCP), async_vector_env(), 1)
    yield race("served agent, kept", served(episodes, _IPC, AGENT, "--keep"), async_vector_env(), 1)
    for kind in ("frames", "10 MB", "64 MB"):
        steps = burst_steps(kind)
        ours = served(partial(play, steps=steps, observations=kind), _IPC)
        yield race(f"served: {kind}", ours, async_vector_env(observations=kind), 1)
        ours = served(partial(episodes, steps=steps, observations=kind), _IPC, AGENT, "--keep")
        yield race(f"kept agent: {kind}", ours, async_vector_env(observations=kind), 1)
    for case in ("with", "without"):
        ours = served(partial(play, transport="zmq"), _TCP, curve=case == "with")
        yield race(f"every step by TCP, {case} CURVE", ours, dm_env_rpc(), 5)

"""Stepping, saving and loading, on inputs that nothing was tuned on."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial

import gymnasium

import glue.gym

from .peers import async_vector_env
from .stepping import AGENT, ASYNC, TASK, episodes
from .timing import Row, race
from .vectors import stepped


def _saving() -> Iterator[Row]:
    """A C51 agent whose replay holds 5,000 images: 140 MB."""
    params = {
        "agent_params": {"train_every": 10**6},
        "env_params": {"observations": "4x84x84 image"},
    }
    with tempfile.TemporaryDirectory() as out:
        with glue.launch("c51", TASK, out=out, **params) as session:  # type: ignore[arg-type]
            session.rl_init()
            session.rl_episodes(5)
            start = time.perf_counter()
            session.rl_cleanup()
            yield Row("saving a 140 MB agent", time.perf_counter() - start, "s")
        start = time.perf_counter()
        with glue.launch("c51", TASK, load_agent=out, **params) as session:  # type: ignore[arg-type]
            session.rl_init()
            yield Row("starting and loading it", time.perf_counter() - start, "s")


def measure() -> Iterator[Row]:
    for kind, steps in {"Dict": 500, "Text": 500, "1 KB": 500, "1 MB": 50, "64 MB": 2}.items():
        ours, theirs = (
            episodes(steps=steps, observations=kind),
            async_vector_env(steps, observations=kind),
        )
        yield race(f"{kind} observations", ours, ASYNC, theirs, 1)
    yield race(
        "continuous actions",
        episodes(actions="vector"),
        ASYNC,
        async_vector_env(actions="vector"),
        1,
    )
    for case, name, task in (
        ("100x100 grid", "grid", {"size": 100}),
        ("Chain-1000", "chain", {"layout": "0" * 1000}),
    ):
        one = partial(glue.gym.make, name, transport="inprocess", **task)
        theirs = stepped(partial(gymnasium.vector.AsyncVectorEnv, [one]), 1, actions=1)
        yield race(case, episodes(AGENT, name, **task), ASYNC, theirs, 1)
    yield from _saving()

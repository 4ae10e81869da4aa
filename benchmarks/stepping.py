"""Steps a second with a do-nothing agent and task, with checks and recording on."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import glue

from .peers import async_vector_env, dm_env_rpc
from .timing import Burst, Row, on_one_core, race, with_every_core_busy

AGENT, TASK = "benchmarks.idle:IdleAgent", "benchmarks.idle:IdleTask"
ASYNC = "AsyncVectorEnv"


@contextmanager
def session(agent: str, env: str, transport: Any, task: dict[str, Any]) -> Iterator[glue.Session]:
    with (
        tempfile.TemporaryDirectory() as out,
        glue.launch(agent, env, env_params=task, transport=transport, out=out) as launched,
    ):
        launched.rl_init()
        yield launched


@contextmanager
def episodes(
    agent: str = AGENT, env: str = TASK, transport: str = "auto", steps: int = 2000, **task: Any
) -> Iterator[Burst]:
    """As `glue run` plays them: many in one call."""
    with session(agent, env, transport, task) as launched:
        yield lambda: sum(launched.rl_episodes(steps, step_budget=steps).steps)


@contextmanager
def by_hand() -> Iterator[Burst]:
    with session(AGENT, TASK, "auto", {}) as launched:

        def burst() -> int:
            launched.rl_start()
            steps = 1
            while not launched.rl_step().terminal:
                steps += 1
            return steps

        yield burst


def measure() -> Iterator[Row]:
    yield race("default transport", episodes(), ASYNC, async_vector_env(), 10)
    frames: dict[str, Any] = {"observations": "frames"}
    yield race("210x160x3 frames", episodes(**frames), ASYNC, async_vector_env(**frames), 3)
    yield race("experiment calls rl_step", by_hand(), ASYNC, async_vector_env(), 1)
    yield race("episodes two steps long", episodes(length=2), ASYNC, async_vector_env(length=2), 1)
    yield race("--transport zmq", episodes(transport="zmq"), "dm_env_rpc", dm_env_rpc(), 5)
    for case, condition in (("one core", on_one_core), ("every core busy", with_every_core_busy)):
        with condition():
            row = race(case, episodes(), "--transport zmq", episodes(transport="zmq"), 1)
        yield row

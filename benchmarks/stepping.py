"""Steps a second with a do-nothing agent and task, with checks and recording on."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import glue

from .commands import running
from .idle import AGENT, TASK
from .peers import async_vector_env, dm_env_rpc
from .timing import Burst, Peer, Row, on_one_core, race, with_every_core_busy


@contextmanager
def session(
    agent: str = AGENT,
    env: str = TASK,
    transport: Any = "auto",
    params: Any = None,
    *,
    wrappers: Any = (),
    copies: int | None = None,
    **task: Any,
) -> Iterator[glue.Session]:
    settings: dict[str, Any] = {"agent_params": params, "env_params": task, "transport": transport}
    settings |= {"wrappers": wrappers, "copies": copies}
    with tempfile.TemporaryDirectory() as out, glue.launch(agent, env, out=out, **settings) as run:
        run.rl_init()
        yield run


@contextmanager
def episodes(*names: str, steps: int = 2000, warm_up: int = 0, **settings: Any) -> Iterator[Burst]:
    """As the `episodes` experiment plays them: many in one call."""
    with session(*names, **settings) as run:
        run.rl_episodes(warm_up, step_budget=warm_up)
        yield lambda: sum(run.rl_episodes(steps, step_budget=steps).steps)


@contextmanager
def by_hand(
    play: Callable[[glue.Session], None], length: int = 1000, **task: Any
) -> Iterator[Burst]:
    with session(length=length, **task) as run:

        def burst() -> int:
            play(run)
            return length

        yield burst


def with_rl_step(run: glue.Session) -> None:
    run.rl_start()
    while not run.rl_step().terminal:
        pass


def _each_side_alone(run: glue.Session) -> None:
    action = run.rl_agent_start(run.rl_env_start().observation)
    while not (step := run.rl_env_step(action)).terminal:
        action = run.rl_agent_step(step.reward, step.observation)


def _one_at_a_time(run: glue.Session) -> None:
    run.rl_episode()


def measure() -> Iterator[Row]:
    yield race("glue run", running(AGENT, TASK, "-x", "steps=1e15"), async_vector_env(), 10)
    yield race("glue.launch", episodes(), async_vector_env(), 10)
    yield race("experiment calls rl_step", by_hand(with_rl_step), async_vector_env(), 1)
    yield race("it drives each side alone", by_hand(_each_side_alone), async_vector_env(), 1)
    yield race("episodes two steps long", episodes(length=2), async_vector_env(length=2), 1)
    yield race("and a call for each", by_hand(_one_at_a_time, 2), async_vector_env(length=2), 1)
    yield race("--transport zmq", episodes(transport="zmq"), dm_env_rpc(), 5)
    for case, condition in (("one core", on_one_core), ("every core busy", with_every_core_busy)):
        with condition():
            row = race(case, episodes(), Peer("--transport zmq", episodes(transport="zmq")), 1)
        yield row

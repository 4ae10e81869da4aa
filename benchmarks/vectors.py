"""glue.gym beside Gymnasium's own vector environment and EnvPool. Each copy's step counts."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import envpool
import gymnasium
import numpy as np

import glue

from .peers import IdleGym, async_vector_env
from .programs import program
from .stepping import ASYNC, TASK
from .timing import Burst, Contender, Row, race

_PONG = "ale_py:ALE/Pong-v5"


@contextmanager
def stepped(
    make: Callable[[], Any], copies: int, actions: int = 2, calls: int = 20
) -> Iterator[Burst]:
    with closing(make()) as envs:
        envs.reset()
        batches = list(np.random.default_rng(0).integers(actions, size=(calls, copies)))

        def burst() -> int:
            for batch in batches:
                envs.step(batch)
            return calls * copies

        yield burst


@contextmanager
def single() -> Iterator[Burst]:
    with closing(glue.gym.make(TASK)) as env:

        def burst() -> int:
            env.reset()
            for _ in range(1000):
                env.step(0)
            return 1000

        yield burst


def _ours(component: str, copies: int, actions: int = 2, **params: Any) -> Contender:
    return stepped(partial(glue.gym.make_vec, component, copies, **params), copies, actions)


def _async(make_one: Callable[[], Any], copies: int) -> Contender:
    copies = min(copies, 64)
    return stepped(partial(gymnasium.vector.AsyncVectorEnv, [make_one] * copies), copies, calls=5)


def measure() -> Iterator[Row]:
    yield race("gym.make", single(), ASYNC, async_vector_env(), 1)
    for kind, targets in (("discrete", (5, 10, 10)), ("frames", (2, 2, 2))):
        for copies, target in zip((1, 16, 256), targets, strict=True):
            ours, theirs = (
                _ours(TASK, copies, observations=kind),
                _async(partial(IdleGym, kind), copies),
            )
            yield race(f"make_vec, {kind}, {copies}", ours, ASYNC, theirs, target)
    for copies in (1, 16, 256):
        lake = _ours(program("c", source="frozenlake"), copies, 4, slippery=True)
        pool = stepped(partial(envpool.make_gymnasium, "FrozenLake-v1", num_envs=copies), copies, 4)
        yield race(f"make_vec, FrozenLake in C, {copies}", lake, "EnvPool", pool, 3)
    for copies in (1, 16):
        theirs = _async(partial(gymnasium.make, _PONG), copies)
        yield race(f"make_vec, Pong, {copies}", _ours(f"gym:{_PONG}", copies), ASYNC, theirs, 1)

"""The Gymnasium adapters beside Gymnasium's own vector environment, and EnvPool."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import envpool
import gymnasium

import glue

from .idle import AGENT, TASK
from .peers import IdleGym, async_copies, async_vector_env, stepped
from .programs import ROOT, program
from .stepping import episodes
from .timing import Burst, Contender, Peer, Row, race

_PONG = "ale_py:ALE/Pong-v5"


@contextmanager
def _single() -> Iterator[Burst]:
    with closing(glue.gym.make(TASK)) as env:

        def burst() -> int:
            env.reset()
            for _ in range(1000):
                env.step(0)
            return 1000

        yield burst


def _ours(component: str, copies: int, actions: int = 2, **params: Any) -> Contender:
    return stepped(partial(glue.gym.make_vec, component, copies, **params), copies, actions)


def measure() -> Iterator[Row]:
    for name in ("CartPole-v1", "Taxi-v4"):
        theirs = async_copies(partial(gymnasium.make, name), 1, actions=1)
        yield race(f"gym:{name}", episodes(AGENT, f"gym:{name}"), theirs, 1)
    yield race("gym.make", _single(), async_vector_env(), 1)
    for kind, targets in (("discrete", (5, 10, 10)), ("frames", (2, 2, 2)), ("Dict", (1, 1, 1))):
        for copies, target in zip((1, 16, 256), targets, strict=True):
            ours = _ours(TASK, copies, observations=kind)
            theirs = async_copies(partial(IdleGym, kind), copies)
            yield race(f"make_vec, {kind}, {copies}", ours, theirs, target)
    for copies in (1, 16):
        ours = _ours("benchmarks.idle:LoneTask", copies)
        yield race(f"make_vec, a process each, {copies}", ours, async_copies(IdleGym, copies), 1)
    lake = program("c", source=ROOT / "sdks/c/examples/frozenlake.c")
    for copies in (1, 16, 256):
        pool = stepped(partial(envpool.make_gymnasium, "FrozenLake-v1", num_envs=copies), copies, 4)
        ours = _ours(lake, copies, 4, slippery=True)
        yield race(f"make_vec, FrozenLake in C, {copies}", ours, Peer("EnvPool", pool), 3)
    for copies in (1, 16, 256):
        theirs = async_copies(partial(gymnasium.make, _PONG), copies)
        yield race(f"make_vec, Pong, {copies}", _ours(f"gym:{_PONG}", copies), theirs, 1)

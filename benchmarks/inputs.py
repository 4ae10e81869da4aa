"""Stepping, on inputs that nothing was tuned on."""

from collections.abc import Iterator
from functools import partial

import glue.gym

from .idle import AGENT, burst_steps
from .peers import async_copies, async_vector_env
from .programs import LONG_CHAIN
from .stepping import by_hand, episodes, with_rl_step
from .timing import Row, race


def measure() -> Iterator[Row]:
    for kind in ("Dict", "Text", "1 KB", "frames", "1 MB", "10 MB", "64 MB"):
        ours = episodes(steps=burst_steps(kind), observations=kind)
        theirs = async_vector_env(observations=kind)
        yield race(f"observations: {kind}", ours, theirs, 3 if kind == "frames" else 1)
    for kind in ("Dict", "frames", "1 MB", "10 MB", "64 MB"):
        ours = by_hand(with_rl_step, burst_steps(kind), observations=kind)
        yield race(f"rl_step: {kind}", ours, async_vector_env(observations=kind), 1)
    ours = episodes(actions="vector")
    yield race("continuous actions", ours, async_vector_env(actions="vector"), 1)
    for case, name, task in (
        ("100x100 grid", "grid", {"size": 100}),
        ("Chain-1000", "chain", {"layout": LONG_CHAIN}),
    ):
        one = partial(glue.gym.make, name, transport="inprocess", **task)
        yield race(case, episodes(AGENT, name, **task), async_copies(one, 1, actions=1), 1)

"""A task inside wrappers, beside AsyncVectorEnv with the same wrappers in its worker."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import gymnasium

from glue.components.loading import import_wrappers
from glue.components.wrappers import read_wrapper

from .idle import AGENT
from .peers import async_copies
from .programs import ROOT, program
from .stepping import episodes
from .timing import Row, race

_CASES: tuple[tuple[str, dict[str, Any], list[str]], ...] = (
    ("CartPole-v1", {}, ["FrameStackObservation(4)"]),
    ("CartPole-v1", {}, ["NormalizeObservation", "NormalizeReward"]),
    ("minigrid:MiniGrid-Empty-8x8-v0", {}, ["minigrid.wrappers:ImgObsWrapper"]),
    ("ale_py:ALE/Pong-v5", {"frameskip": 1}, ["AtariPreprocessing", "FrameStackObservation(4)"]),
)


def _wrapped(task: str, params: dict[str, Any], texts: Sequence[str]) -> Any:
    env = gymnasium.make(task, **params)
    for wrapper in import_wrappers(list(map(read_wrapper, texts))):
        env = wrapper.apply(env)
    return env


def measure() -> Iterator[Row]:
    for task, params, texts in _CASES:
        ours = episodes(AGENT, f"gym:{task}", steps=500, wrappers=texts, **params)
        theirs = async_copies(partial(_wrapped, task, params, texts), 1, actions=1)
        names = " and ".join(text.rpartition(":")[2] for text in texts)
        yield race(f"{task.rpartition(':')[2]} with {names}", ours, theirs, 1)
    lake, texts = program("c", source=ROOT / "sdks/c/examples/frozenlake.c"), ["FlattenObservation"]
    theirs = async_copies(partial(_wrapped, "FrozenLake-v1", {}, texts), 1, actions=1)
    yield race(
        "FrozenLake in C with FlattenObservation", episodes(AGENT, lake, wrappers=texts), theirs, 1
    )

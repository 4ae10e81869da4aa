"""Steps a second of the learning agents, through separate processes."""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from torch import nn

from .commands import GLUE, seconds
from .idle import TASK, observation_kind
from .peers import IdleGym, async_vector_env
from .plain_c51 import perceptron, plain_c51
from .stepping import episodes
from .timing import Contender, Peer, Row, race

# One update a step, on the same network as the peer's.
_SAME_WORK = {"hidden": [64, 64], "per_action": False, "biases": True, "episode_updates": 0}


def _as_floats(kind: str) -> gymnasium.Env[Any, Any]:
    env = IdleGym(kind)
    space, value = observation_kind(kind)
    flat = np.asarray(gymnasium.spaces.flatten(space, value), np.float32)
    env.observation = flat.reshape(space.shape or -1)
    return env


def _c51(kind: str, steps: int = 200, warm_up: int = 0, params: Any = _SAME_WORK) -> Contender:
    return episodes(
        "c51-intrinsic", TASK, steps=steps, warm_up=warm_up, params=params, observations=kind
    )


def _plain(kind: str, *trunk: nn.Module) -> Peer:
    return Peer("plain C51", plain_c51(_as_floats(kind), nn.Sequential(*trunk), 2))


def _room(agent: str, warm_up: int, **task: Any) -> Contender:
    return episodes(agent, "playroom", warm_up=warm_up, **task)


def measure() -> Iterator[Row]:
    for kind, inputs in (("100 states", 100), ("vector", 8)):
        yield race(f"c51-intrinsic, {kind}", _c51(kind), _plain(kind, perceptron(inputs, 102)), 5)
    ours = _c51("100 states", params={"hidden": [64, 64]})
    theirs = _plain("100 states", perceptron(100, 102))
    yield race("100 states, a network for each action", ours, theirs, 5)
    convolutions = [nn.Conv2d(4, 16, 8, 4), nn.ReLU(), nn.Conv2d(16, 32, 4, 2), nn.ReLU()]
    theirs = _plain("4x84x84 image", *convolutions, nn.Flatten(), perceptron(2592, 102))
    yield race("c51-intrinsic, 4x84x84 image", _c51("4x84x84 image", 20), theirs, None)
    full = _c51("100 states", warm_up=25_000, params=_SAME_WORK | {"memory": 20_000})
    empty = _c51("100 states", params=_SAME_WORK | {"memory": 10**6})
    yield race("c51-intrinsic, replay full", full, Peer("nearly empty", empty), None)

    yield race("smdp-options, Playroom", _room("smdp-options", 500_000), async_vector_env(), 2)
    for agent, warm_up in (("smdp-options", 300_000), ("smdp-planner", 60_000)):
        large, usual = _room(agent, warm_up, observation="positions"), _room(agent, warm_up)
        yield race(f"{agent}, many more states", large, Peer("usual room", usual), None)
    run = f"{GLUE} run smdp-planner playroom skills -x goal_count=0"
    yield Row("smdp-planner learns the monkey", seconds(run, 3), "s", target=15)

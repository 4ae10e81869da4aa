"""Steps a second of the learning agents, through separate processes."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium
import numpy as np
from torch import nn

import glue

from .footprint import seconds
from .idle import observation_kind
from .peers import IdleGym, async_vector_env
from .plain_c51 import perceptron, plain_c51
from .stepping import ASYNC, TASK
from .timing import Burst, Contender, Row, race

PLAIN = "plain C51"
# One update a step, on the same network as the peer's.
_SAME_WORK = {"hidden": [64, 64], "per_action": False, "biases": True, "episode_updates": 0}


@contextmanager
def learning(
    agent: str, env: str, steps: int, warm_up: int = 0, params: Any = None, **task: Any
) -> Iterator[Burst]:
    with (
        tempfile.TemporaryDirectory() as out,
        glue.launch(agent, env, agent_params=params, env_params=task, out=out) as session,
    ):
        session.rl_init()
        session.rl_episodes(warm_up, step_budget=warm_up)
        yield lambda: sum(session.rl_episodes(steps, step_budget=steps).steps)


def _as_floats(kind: str) -> gymnasium.Env[Any, Any]:
    env = IdleGym(kind)
    space, value = observation_kind(kind)
    flat = np.asarray(gymnasium.spaces.flatten(space, value), np.float32)
    env.observation = flat.reshape(space.shape or -1)
    return env


def _c51(kind: str, trunk: nn.Module, target: float | None, steps: int = 200) -> Row:
    ours = learning("c51-intrinsic", TASK, steps, params=_SAME_WORK, observations=kind)
    return race(
        f"c51-intrinsic, {kind}", ours, PLAIN, plain_c51(_as_floats(kind), trunk, 2), target
    )


def measure() -> Iterator[Row]:
    yield _c51("100 states", perceptron(100, 102), 5)
    yield _c51("vector", perceptron(8, 102), 5)
    convolutions = [nn.Conv2d(4, 16, 8, 4), nn.ReLU(), nn.Conv2d(16, 32, 4, 2), nn.ReLU()]
    yield _c51(
        "4x84x84 image", nn.Sequential(*convolutions, nn.Flatten(), perceptron(2592, 102)), None, 20
    )
    full = learning(
        "c51", TASK, 200, 25_000, _SAME_WORK | {"memory": 20_000}, observations="100 states"
    )
    empty = learning("c51", TASK, 200, 0, _SAME_WORK | {"memory": 10**6}, observations="100 states")
    yield race("c51, replay full", full, "nearly empty", empty, None)

    yield race(
        "smdp-options, Playroom", _room("smdp-options", 500_000), ASYNC, async_vector_env(), 2
    )
    for agent, warm_up in (("smdp-options", 300_000), ("smdp-planner", 60_000)):
        large = _room(agent, warm_up, observation="positions")
        yield race(f"{agent}, many more states", large, "usual room", _room(agent, warm_up), None)
    run = ("run", "smdp-planner", "playroom", "skills", "-x", "goal_count=0")
    yield Row("smdp-planner learns the monkey", seconds(*run, repeats=3), "s", target=15)


def _room(agent: str, warm_up: int, **task: Any) -> Contender:
    return learning(agent, "playroom", 2000, warm_up, **task)

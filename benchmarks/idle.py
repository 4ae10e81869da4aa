"""An agent and an environment that do nothing, written as a user would write them."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, Space, Text

import glue

AGENT, TASK = f"{__name__}:IdleAgent", f"{__name__}:IdleTask"

_ARRAYS: dict[str, Any] = {
    "frames": ((210, 160, 3), np.uint8),
    "4x84x84 image": ((4, 84, 84), np.uint8),
    "vector": ((8,), np.float32),
    "1 KB": ((1 << 8,), np.float32),
    "1 MB": ((1 << 18,), np.float32),
    "10 MB": ((10 << 18,), np.float32),
    "64 MB": ((1 << 24,), np.float32),
}


def observation_kind(kind: str) -> tuple[Space[Any], Any]:
    """A space, and the value that the task always shows."""
    if kind in _ARRAYS:
        shape, dtype = _ARRAYS[kind]
        return Box(0, 255, shape, dtype), np.ones(shape, dtype)
    if kind == "Text":
        return Text(200), "word" * 25
    if kind == "Dict":
        parts = {name: observation_kind(name) for name in ("discrete", "vector", "1 KB")}
        return Dict({k: v[0] for k, v in parts.items()}), {k: v[1] for k, v in parts.items()}
    return Discrete(100 if kind == "100 states" else 2), 0


def burst_steps(kind: str) -> int:
    """Few enough for a turn, and enough to make little of the start, which is not counted."""
    return {"1 MB": 200, "10 MB": 100, "64 MB": 30}.get(kind, 1000)


class IdleTask(glue.Environment):
    def __init__(
        self, observations: str = "discrete", actions: str = "discrete", length: int = 1000
    ) -> None:
        self.actions = observation_kind(actions)[0]
        self.space, self.observation = observation_kind(observations)
        self.length = length

    def env_init(self, seed: int) -> glue.TaskSpec:
        return glue.TaskSpec(observations=self.space, actions=self.actions)

    def env_start(self) -> Any:
        self.steps = 0
        return self.observation

    def env_step(self, action: Any) -> glue.Step:
        self.steps += 1
        return glue.Step(0.0, self.observation, self.steps == self.length)


class LoneTask(IdleTask):
    batch = False


class IdleAgent(glue.Agent):
    def agent_init(self, spec: glue.TaskSpec, seed: int) -> None:
        self.action = 0 if isinstance(spec.actions, Discrete) else spec.actions.sample()

    def agent_start(self, observation: Any) -> Any:
        return self.action

    def agent_step(self, reward: float, observation: Any) -> Any:
        return self.action


class IdleTrainer(glue.Trainer):
    def train(self, env: Any, seed: int, steps: int | None) -> None:
        action, is_single = env.action_space.sample(), not hasattr(env, "num_envs")
        env.reset()
        while True:
            _, _, terminal, truncated, _ = env.step(action)
            if is_single and (terminal or truncated):
                env.reset()


class Hoarder(IdleAgent):
    """Its state is a replay of nine tenths of `megabytes`, and a hundred small layers."""

    def __init__(self, megabytes: int) -> None:
        unit = (megabytes << 20) // 4000
        self.arrays = [np.ones(size, np.float32) for size in (900 * unit, *[unit] * 100)]

    def agent_save(self) -> Any:
        return self.arrays

    def agent_load(self, state: Any) -> None:
        self.arrays = state

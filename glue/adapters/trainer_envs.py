"""The environments that a trainer is given. Each call waits for glue's loop to answer it."""

from collections.abc import Callable
from typing import Any, Literal

import gymnasium
from gymnasium.vector import AutoresetMode

from ..core.attributes import Use
from ..core.errors import OrderError, UnsupportedError
from ..core.interfaces import Info
from ..core.spec import TaskSpec
from .batched_env import BatchedEnv, BatchStart, BatchStep, Seeds

Call = Literal["reset", "step"]
Wait = Callable[[Call, Any], Any]
"""Hands a call and its action to the loop, and returns the loop's answer."""


class TrainerEnv(gymnasium.Env[Any, Any]):
    """The run seeds the task, so a seed given to `reset` reaches only `np_random`."""

    def __init__(self, spec: TaskSpec, wait: Wait) -> None:
        self.task_spec, self._wait = spec, wait
        self.observation_space, self.action_space = spec.observations, spec.actions
        self._unused_start: Any = None
        self._is_playing = False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> Any:
        super().reset(seed=seed)
        _refuse(options)
        self._unused_start = self._unused_start or self._wait("reset", None)
        self._is_playing = True
        return self._unused_start

    def step(self, action: Any) -> Any:
        if not self._is_playing:
            raise OrderError("env.reset must come before env.step, and after each episode's end")
        self._unused_start = None
        result = self._wait("step", action)
        self._is_playing = not (result[2] or result[3])
        return result


class TrainerVectorEnv(BatchedEnv):
    """The run seeds its `copies`, so a seed given to `reset` is not used."""

    def __init__(self, spec: TaskSpec, copies: BatchedEnv, wait: Wait, seed: int) -> None:
        mode = copies.metadata["autoreset_mode"]
        super().__init__(spec.observations, spec.actions, copies.num_envs, mode)
        self.action_space.seed(seed)
        self.task_spec, self._copies, self._wait = spec, copies, wait
        self._has_started = False

    def start_copies(self, seed: Seeds = None, options: Info | None = None) -> BatchStart:
        _refuse(options)
        self._has_started = True
        start: BatchStart = self._wait("reset", None)
        return start

    def step_copies(self, actions: Any) -> BatchStep:
        if not self._has_started:
            raise OrderError("env.reset must come before env.step")
        step: BatchStep = self._wait("step", actions)
        return step

    def use_attribute(self, name: str, use: Use, requests: list[Any]) -> list[Any]:
        return self._copies.use_attribute(name, use, requests)

    def restart_at_once(self) -> None:
        self._copies.restart_at_once()
        self.metadata["autoreset_mode"] = AutoresetMode.SAME_STEP

    def use_copies(self, copies: BatchedEnv) -> None:
        """Carry on with others, as after a swap."""
        if self.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP:
            copies.restart_at_once()
        self._copies = copies


def _refuse(options: Info | None) -> None:
    if options:
        raise UnsupportedError("the experiment starts each episode, so env.reset takes no options")

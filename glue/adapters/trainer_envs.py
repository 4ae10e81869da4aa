"""The environments that a trainer is given. Each call waits for glue's loop to answer it."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from ..core.attributes import Use, result_of
from ..core.errors import OrderError, UnsupportedError
from ..core.interfaces import Info, Start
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


class OneCopy(BatchedEnv):
    """A trainer's plain environment as a vector of one. `reach` uses the task's attributes."""

    def __init__(
        self, env: TrainerEnv, mode: AutoresetMode, reach: Callable[..., Any], seed: int
    ) -> None:
        super().__init__(env.observation_space, env.action_space, 1, mode)
        self.action_space.seed(seed)
        self.task_spec, self._env, self._reach = env.task_spec, env, reach
        self._has_ended = False

    def start_copies(self, seed: Seeds = None, options: Info | None = None) -> BatchStart:
        observation, info = self._env.reset(options=options)
        self._has_ended = False
        return self._batched(observation, info)

    def step_copies(self, actions: Any) -> BatchStep:
        reward, terminal, truncated = 0.0, False, False
        finals: list[Start | None] | None = None
        if self._has_ended:
            seen = self.start_copies()
        else:
            [action] = iterate(self.action_space, actions)
            observation, reward, terminal, truncated, info = self._env.step(action)
            self._has_ended = terminal or truncated
            if self._has_ended and self.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP:
                seen, finals = self.start_copies(), [Start(observation, info)]
            else:
                seen = self._batched(observation, info)
        rewards, ends, cut_offs = (np.array([value]) for value in (reward, terminal, truncated))
        return BatchStep(seen.observations, seen.infos, rewards, ends, cut_offs, finals)

    def use_attribute(self, name: str, use: Use, requests: list[Any]) -> list[Any]:
        if name == "render_mode":
            return [None]
        return [result_of(use, partial(self._reach, name, use, given)) for given in requests]

    def restart_at_once(self) -> None:
        self.metadata["autoreset_mode"] = AutoresetMode.SAME_STEP

    def _batched(self, observation: Any, info: Info) -> BatchStart:
        space = self.single_observation_space
        out: Any = create_empty_array(space, 1)
        return BatchStart(concatenate(space, [observation], out), [info])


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

"""Many copies of an environment as a `gymnasium.vector.VectorEnv`."""

from typing import Any

import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode

from ..adapters.batched_env import BatchStart, BatchStep, Seeds
from ..core.errors import ParameterError
from ..core.interfaces import Info
from ..vector.copies import Copies
from ..vector.workers import start_workers
from .handles import MODES, HandleGroup
from .single import usable_options


class GlueVectorEnv(Copies):
    """Copies of one task, whose layout `task_seed` fixes, spread over `workers` processes."""

    def __init__(
        self,
        component: Any,
        num_envs: int = 1,
        *,
        workers: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        task_seed: int | None = None,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **keywords: Any,
    ) -> None:
        self.closed = True  # until there is something to close
        if num_envs < 1 or (workers is not None and workers < 1):
            raise ParameterError("num_envs and workers must be at least 1")
        offered = {"render_mode": render_mode, "max_episode_steps": max_episode_steps}
        self._group = group = HandleGroup(component, task_seed or 0, offered, **keywords)
        try:
            started = start_workers(group, num_envs, workers, ["render"] if render_mode else [])
            spec, *_ = [worker.init(task_seed or 0) for worker in started]
            super().__init__(started, group.in_key_order(spec), AutoresetMode(autoreset_mode))
            self._limit = None if "max_episode_steps" in group.taken else max_episode_steps
            if self._limit is not None and self._limit < 1:
                raise ParameterError("max_episode_steps must be at least 1")
        except BaseException:
            group.close()
            raise
        self.keep_task, self.render_mode, self.closed = task_seed is not None, render_mode, False
        self.metadata |= {"render_modes": list(MODES), "render_fps": 5}
        self._steps = np.zeros(num_envs, int)  # -1 for a copy that starts in place of its next

    def start_copies(self, seed: Seeds = None, options: Info | None = None) -> BatchStart:
        own = {name: value for name, value in (options or {}).items() if name == "reset_mask"}
        rest = {name: value for name, value in (options or {}).items() if name not in own}
        start = super().start_copies(seed, own | usable_options(rest, self.capabilities))
        self._steps[np.asarray(own["reset_mask"], bool) if own else slice(None)] = 0
        if isinstance(seed, int):
            self._np_random, self._np_random_seed = seeding.np_random(seed)
        return start

    def step_copies(self, actions: Any) -> BatchStep:
        step = self.step_each(self.split(actions))
        if self._limit:
            self._steps += 1
            at_limit = self._steps >= self._limit
            self.cut_off(step, at_limit)
            step.truncations = step.truncations | at_limit  # even with a terminal, as TimeLimit has
            self._steps[step.terminals | step.truncations] = 0 if self.restarts else -1
        return step

    def render(self) -> tuple[Any, ...] | None:
        """A view of each copy, in the `render_mode` that it was made with."""
        if self.render_mode is None:
            return None
        return tuple(self.call_each("render", [[MODES[self.render_mode]]] * self.num_envs))

    def close_extras(self, **keywords: Any) -> None:
        super().close_extras()
        self._group.close()


def make_vec(component: Any, num_envs: int = 1, **keywords: Any) -> GlueVectorEnv:
    """A `gymnasium.vector.VectorEnv` of `num_envs` copies of a component.

    Keywords are its parameters, but for `workers`, `autoreset_mode`, `max_episode_steps`,
    `render_mode`, `task_seed`, `transport`, `call_timeout`, `trace_calls` and `component_log`.
    """
    return GlueVectorEnv(component, num_envs, **keywords)

"""One copy of an environment as a `gymnasium.Env`."""

import warnings
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from ..adapters.gym_task import GlueTaskAsEnv
from ..core.attributes import Use, request, result_of
from ..core.batch import begin
from ..core.checked import CheckedEnvironment
from ..core.interfaces import Info
from ..vector.copies import fresh_seed
from .handles import MODES, HandleGroup


class GlueEnv(GlueTaskAsEnv):
    """`task_seed` fixes the task, such as a chain's layout; `reset(seed=)` only its episodes.

    One that is in this process can be copied or pickled, if its task can.
    """

    metadata: dict[str, Any] = {"render_modes": list(MODES), "render_fps": 5}  # noqa: RUF012

    def __init__(
        self,
        component: Any,
        *,
        render_mode: str | None = None,
        task_seed: int | None = None,
        **keywords: Any,
    ) -> None:
        self.render_mode, self._seeded = render_mode, False
        offered = {"render_mode": render_mode}
        self._group = group = HandleGroup(component, task_seed or 0, offered, **keywords)
        self._has_task_seed = task_seed is not None
        try:
            self._env = (here := group.open_here()) or group.open_processes(1)[0].checked
            self._init(task_seed or 0)
        except BaseException:
            group.close()
            raise
        self._is_here = here is not None
        if "render" not in self._env.capabilities:
            self.metadata = {"render_modes": []}
        if {"wrappers", "attributes"} <= {*self._env.capabilities}:  # a task from Gymnasium
            with suppress(AttributeError, KeyError, TypeError):
                self.metadata = self.metadata | {"render_fps": self._use("metadata")["render_fps"]}

    def init_task(self, seed: int) -> None:
        if not self._has_task_seed:
            self._env.cleanup()
            self._init(seed)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        env, keep_task = self._env, self._has_task_seed or seed is None
        # A program that takes no seed at a start has only `task_seed` for its episodes too.
        can_differ = "seed" in env.capabilities or env.randomness.visible or not self._has_task_seed
        if seed is None and not self._seeded and can_differ:
            seed = fresh_seed()
        self._seeded = True
        start = begin(env, seed, usable_options(options, env.capabilities), keep_task)
        return start.observation, start.info or {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        step = self._env.step(self._env.conform_action(action))
        return step.observation, step.reward, step.terminal, step.truncated, step.info or {}

    def render(self) -> Any:
        return self._env.render(MODES[self.render_mode]) if self.render_mode else None

    def close(self) -> None:
        self._group.close()

    def has_wrapper_attr(self, name: str) -> bool:
        return hasattr(self, name) or self._task_has(name)

    def get_wrapper_attr(self, name: str) -> Any:
        """Its own, or else a Python task's. A method comes as a function that calls it."""
        if hasattr(self, name) or not self._task_has(name):
            return getattr(self, name)
        if not self._use(name, "is_method"):
            return self._use(name)
        return lambda *arguments, **keywords: self._use(name, "call", request(arguments, keywords))

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        if hasattr(self, name) or not self._task_has(name):
            return super().set_wrapper_attr(name, value, force=force)
        self._use(name, "set", request([value]))
        return True

    def __getstate__(self) -> dict[str, Any]:
        if not self._is_here:
            raise TypeError('a task in another process cannot be copied; use transport="inprocess"')
        return {name: value for name, value in vars(self).items() if name != "_group"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _group=_Alone(state["_env"]))

    def _init(self, seed: int) -> None:
        self.task_spec = self._group.in_key_order(self._env.init(seed))
        self.observation_space = self.task_spec.observations
        self.action_space = self.task_spec.actions
        self._env.observe_as(self.observation_space)

    def _task_has(self, name: str) -> bool:
        return "attributes" in self._env.capabilities and bool(self._use(name, "has"))

    def _use(self, name: str, use: Use = "get", given: Any = None) -> Any:
        return result_of(use, lambda: self._env.attribute(name, use, given or request()))


class _Alone:
    """Closes a copy that was made of an environment, and that no handle owns."""

    def __init__(self, env: CheckedEnvironment) -> None:
        self._env = env

    def close(self) -> None:
        if self._env.state != "new":
            self._env.cleanup()


def usable_options(options: Info | None, capabilities: Collection[str]) -> Info:
    """Gymnasium lets a task ignore options that it does not know."""
    if options and "options" not in capabilities:
        warnings.warn("this task takes no options, so they are ignored", stacklevel=3)
        return {}
    return options or {}


def make(component: Any, **keywords: Any) -> GlueEnv:
    """A `gymnasium.Env` for a component, given as to `glue.launch`.

    Keywords are its parameters, but for `render_mode`, `task_seed`, `transport`, `call_timeout`,
    `trace_calls` and `component_log`.
    """
    return GlueEnv(component, **keywords)

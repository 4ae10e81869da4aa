"""One copy of an environment as a `gymnasium.Env`."""

from typing import Any

import gymnasium

from ..components.refs import form_of
from ..core.batch import begin
from ..core.errors import ParameterError
from .workers import HandleGroup, fresh_seed

_MODES = {"ansi": "text", "rgb_array": "picture"}


class GlueEnv(gymnasium.Env[Any, Any]):
    """`task_seed` fixes the task, such as a chain's layout; `reset(seed=)` only its episodes."""

    metadata: dict[str, Any] = {"render_modes": list(_MODES), "render_fps": 5}  # noqa: RUF012

    def __init__(
        self,
        component: str | type,
        *,
        render_mode: str | None = None,
        task_seed: int | None = None,
        **keywords: Any,
    ) -> None:
        if render_mode not in (None, *_MODES):
            raise ParameterError(f"render_mode must be ansi or rgb_array, not {render_mode!r}")
        if render_mode and form_of(str(component)) == "gym":
            keywords["render_mode"] = render_mode
        self.render_mode, self._seeded = render_mode, False
        self._group = group = HandleGroup(component, task_seed or 0, **keywords)
        try:
            self._env = group.open_here() or group.open_processes(1)[0].checked
            self.task_spec = group.in_key_order(self._env.init(task_seed or 0))
        except BaseException:
            group.close()
            raise
        self.observation_space = self.task_spec.observations
        self.action_space = self.task_spec.actions
        self._env.observe_as(self.observation_space)
        self._has_task_seed = task_seed is not None
        if "render" not in self._env.capabilities:
            self.metadata = {"render_modes": []}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        env, keep_task = self._env, self._has_task_seed or seed is None
        # A program that takes no seed at a start has only `task_seed` for its episodes too.
        can_differ = "seed" in env.capabilities or env.randomness.visible or not self._has_task_seed
        if seed is None and not self._seeded and can_differ:
            seed = fresh_seed()
        self._seeded = True
        start = begin(env, seed, options, keep_task)
        return start.observation, start.info or {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        step = self._env.step(self._env.conform_action(action))
        return step.observation, step.reward, step.terminal, step.truncated, step.info or {}

    def render(self) -> Any:
        return self._env.render(_MODES[self.render_mode]) if self.render_mode else None

    def close(self) -> None:
        self._group.close()


def make(component: str | type, **keywords: Any) -> GlueEnv:
    """A `gymnasium.Env` for a component, named as on the command line.

    Keywords are its parameters, but for `render_mode`, `task_seed`, `transport`, `call_timeout`,
    `trace_calls` and `component_log`.
    """
    return GlueEnv(component, **keywords)

"""One copy of an environment as a `gymnasium.Env`."""

from contextlib import suppress
from typing import Any

import gymnasium

from ..core.copies import Copies, begin
from ..core.errors import GlueError, ParameterError
from ..runs.plan import Transport
from .hosting import Hosting, fresh_seed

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
        transport: Transport = "auto",
        **params: Any,
    ) -> None:
        if render_mode not in (None, *_MODES):
            raise ParameterError(f"render_mode must be ansi or rgb_array, not {render_mode!r}")
        if render_mode and str(component).startswith("gym:"):
            params["render_mode"] = render_mode
        self.render_mode, self._seeded = render_mode, False
        self._hosting = hosting = Hosting(component, params, transport, task_seed or 0)
        try:
            self._slot = hosting.here() or hosting.summon(1)[0].open_environment(hosting.params, {})
            self.task_spec = hosting.shown(self._slot.init(task_seed or 0))
        except GlueError as error:
            raise self._closed_by(error) from error.__cause__
        self.observation_space = self.task_spec.observations
        self.action_space = self.task_spec.actions
        self._slot.observe_as(self.observation_space)
        self._has_task_seed = task_seed is not None
        if "render" not in self._slot.capabilities:
            self.metadata = {"render_modes": []}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        slot, keep_task = self._slot, self._has_task_seed or seed is None
        # A program that takes no seed at a start has only `task_seed` for its episodes too.
        can_differ = (
            "seed" in slot.capabilities or slot.randomness.visible or not self._has_task_seed
        )
        if seed is None and not self._seeded and can_differ:
            seed = fresh_seed()
        self._seeded = True
        try:
            start = begin(slot, seed, options, keep_task)
        except GlueError as error:
            raise self._explained(error) from error.__cause__
        return start.observation, start.info or {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        slot = self._slot
        try:
            step = slot.step(slot.conform_action(action))
        except GlueError as error:
            raise self._explained(error) from error.__cause__
        return step.observation, step.reward, step.terminal, step.truncated, step.info or {}

    def render(self) -> Any:
        return self._slot.render(_MODES[self.render_mode]) if self.render_mode else None

    def close(self) -> None:
        try:
            with suppress(GlueError):  # a process that has died has nothing to clean up
                Copies([self._slot]).cleanup()
        finally:
            self._hosting.close()

    def _explained(self, error: GlueError) -> GlueError:
        return self._hosting.guests[0].why(error) if self._hosting.guests else error

    def _closed_by(self, error: GlueError) -> GlueError:
        error = self._explained(error)
        self._hosting.close()
        return error


def make(component: str | type, **keywords: Any) -> GlueEnv:
    """A `gymnasium.Env` for a component, named as on the command line.

    Keywords are its parameters, but for `render_mode`, `task_seed` and `transport`.
    """
    return GlueEnv(component, **keywords)

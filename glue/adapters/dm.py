"""A `dm_env.Environment` as an environment."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from ..core.interfaces import Environment, Step, takes
from ..core.signatures import hints_of
from ..core.spaces import widest_bounds
from ..core.spec import TaskSpec

_SEED_NAMES = ("seed", "mapping_seed", "random")  # the last is dm_control's


class DmEnvironment(Environment):
    original: ClassVar[type]
    keep_task = True  # `reset(seed=)` under `glue.gym` is never to draw it a new layout

    def __init__(self, **params: Any) -> None:
        self._params = params

    def env_init(self, seed: int) -> TaskSpec:
        # dm_env takes seeds only at construction. bsuite has a second one for its layouts.
        named = [name for name in _SEED_NAMES if name in hints_of(self.original)]
        names = named or ["seed"] * takes(self.original, "seed")
        self._inner = self.original(**dict.fromkeys(names, seed) | self._params)
        return TaskSpec(_space(self._inner.observation_spec()), _space(self._inner.action_spec()))

    def env_start(self) -> Any:
        return self._inner.reset().observation

    def env_step(self, action: Any) -> Step:
        step = self._inner.step(action)
        terminal = bool(step.last() and step.discount == 0)
        info = (
            None if terminal or step.discount in (1, None) else {"discount": float(step.discount)}
        )
        return Step(
            step.reward or 0.0, step.observation, terminal, step.last() and not terminal, info
        )

    def env_cleanup(self) -> None:
        self._inner.close()


def _space(spec: Any) -> spaces.Space[Any]:
    if isinstance(spec, Mapping):
        return spaces.Dict([(key, _space(part)) for key, part in spec.items()])
    if isinstance(spec, list | tuple):
        return spaces.Tuple(map(_space, spec))
    if hasattr(spec, "num_values"):
        return spaces.Discrete(spec.num_values)
    low, high = widest_bounds(np.dtype(spec.dtype))
    bounds = (getattr(spec, "minimum", low), getattr(spec, "maximum", high))
    low, high = (np.broadcast_to(bound, spec.shape).astype(spec.dtype) for bound in bounds)
    return spaces.Box(low, high, dtype=spec.dtype)

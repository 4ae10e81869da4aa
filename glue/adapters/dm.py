"""A `dm_env.Environment`, or a function that makes one, as an environment."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from ..core.attributes import Use, use_attribute
from ..core.generators import seed_own_generators
from ..core.interfaces import Environment, Step, takes
from ..core.signatures import hints_of
from ..core.spaces import widest_bounds
from ..core.spec import TaskSpec
from .gym_values import FREE_TEXT

_SEED_NAMES = ("seed", "mapping_seed", "random")  # the last is dm_control's


class DmEnvironment(Environment):
    """`made` is an instance that `original` has given already."""

    original: ClassVar[Any]
    is_borrowed: ClassVar[bool] = False  # there is one instance, which is the user's to close
    keep_task = True  # `reset(seed=)` under `glue.gym` is never to draw it a new layout

    def __init__(self, made: Any = None, /, **params: Any) -> None:
        self._params, self._inner = params, made

    def env_init(self, seed: int) -> TaskSpec:
        # dm_env takes seeds only at construction. bsuite has a second one for its layouts.
        names = [name for name in _SEED_NAMES if name in hints_of(self.original)]
        if not names and isinstance(self.original, type) and takes(self.original, "seed"):
            names = ["seed"]
        self.env_cleanup()
        self._inner = inner = self.original(**dict.fromkeys(names, seed) | self._params)
        if not (names or _names_a_seed(self._params)):
            seed_own_generators(inner, seed)
        self._actions, seen = inner.action_spec(), inner.observation_spec()
        self._observations = None if _is_all_arrays(seen) else seen
        return TaskSpec(_space(seen), _action_space(self._actions))

    def env_start(self) -> Any:
        return self._seen(self._inner.reset().observation)

    def env_step(self, action: Any) -> Step:
        step = self._inner.step(_as_specified(action, self._actions))
        terminal = bool(step.last() and step.discount == 0)
        info = (
            None if terminal or step.discount in (1, None) else {"discount": float(step.discount)}
        )
        reward, seen = 0.0 if step.reward is None else step.reward, self._seen(step.observation)
        return Step(reward, seen, terminal, step.last() and not terminal, info)

    def env_attribute(self, name: str, use: Use, given: Any) -> Any:
        return use_attribute(self._inner, name, use, given)

    def env_cleanup(self) -> None:
        inner, self._inner = self._inner, None
        if inner is not None and not self.is_borrowed:
            inner.close()

    def _seen(self, observation: Any) -> Any:
        if self._observations is None:
            return observation
        return _with_strings(observation, self._observations)


def _names_a_seed(params: Mapping[str, Any]) -> bool:
    inner = (value for value in params.values() if isinstance(value, Mapping))
    return any(name in params for name in _SEED_NAMES) or any(map(_names_a_seed, inner))


def _space(spec: Any) -> spaces.Space[Any]:
    if isinstance(spec, Mapping):
        return spaces.Dict([(key, _space(part)) for key, part in spec.items()])
    if isinstance(spec, list | tuple):
        return spaces.Tuple(map(_space, spec))
    if _is_text(spec):
        return spaces.Tuple([FREE_TEXT] * int(np.prod(spec.shape))) if spec.shape else FREE_TEXT
    if hasattr(spec, "num_values"):
        return spaces.Discrete(spec.num_values)
    low, high = widest_bounds(np.dtype(spec.dtype))
    bounds = (getattr(spec, "minimum", low), getattr(spec, "maximum", high))
    low, high = (np.broadcast_to(bound, spec.shape).astype(spec.dtype) for bound in bounds)
    return spaces.Box(low, high, dtype=spec.dtype)


def _action_space(spec: Any) -> spaces.Space[Any]:
    """One bounded integer is a choice among actions, though it is not a DiscreteArray."""
    if hasattr(spec, "minimum") and not spec.shape and np.dtype(spec.dtype).kind in "iu":
        return spaces.Discrete(int(spec.maximum) - int(spec.minimum) + 1, start=int(spec.minimum))
    return _space(spec)


def _as_specified(action: Any, spec: Any) -> Any:
    """In the dtype that the spec's own `validate` asks for."""
    if isinstance(spec, Mapping):
        return {key: _as_specified(action[key], part) for key, part in spec.items()}
    if isinstance(spec, list | tuple):
        parts = list(map(_as_specified, action, spec))
        return type(spec)(*parts) if hasattr(spec, "_fields") else type(spec)(parts)
    return spec.dtype.type(action) if type(action) is int else action


def _is_text(spec: Any) -> bool:
    return hasattr(spec, "string_type")


def _is_all_arrays(spec: Any) -> bool:
    if isinstance(spec, Mapping | list | tuple):
        return all(map(_is_all_arrays, spec.values() if isinstance(spec, Mapping) else spec))
    return not _is_text(spec)


def _with_strings(value: Any, spec: Any) -> Any:
    if isinstance(spec, Mapping):
        return {key: _with_strings(value[key], part) for key, part in spec.items()}
    if isinstance(spec, list | tuple):
        return list(map(_with_strings, value, spec))
    if not _is_text(spec):
        return value
    texts = [t.decode() if isinstance(t, bytes) else t for t in np.asarray(value, object).flat]
    return texts if spec.shape else texts[0]

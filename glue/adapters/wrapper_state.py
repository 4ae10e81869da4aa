"""What Gymnasium wrappers have learned, such as running means, and how it is frozen.

A wrapper's state is those of its attributes that are data, and have changed since it was made.
"""

import sys
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

import gymnasium
import numpy as np

from ..core.errors import IncompatibleError
from ..core.generators import ids_held_by
from ..core.python_values import attributes_of, set_attributes
from ..core.values import as_bytes
from .gym_forms import Env, Layer, OtherEnv, has_base_named
from .wrapper_kinds import changed_by

States = dict[str, Any]
"""By each wrapper's name: its `attributes`, and whether it `observes`, or changes what is seen.

That is None where its class does not tell.
"""

_SWITCH = "update_running_mean"  # by which Gymnasium's normalisers are frozen
_LIBRARIES = ("gym", "gymnasium", "stable_baselines3")
_WRAPPERS_OWN = ("_saved_kwargs", "_cached_spec", "_metadata")


class WrapperState:
    """That of all the wrappers in `env`, which must not have been used yet."""

    def __init__(self, env: Env) -> None:
        *layers, self._task = _layers(env)
        counts: Counter[str] = Counter()
        self._wrappers: dict[str, Any] = {}
        for wrapper in filter(_may_learn, reversed(layers)):
            counts[name := type(wrapper).__name__] += 1
            self._wrappers[name if counts[name] == 1 else f"{name} {counts[name]}"] = wrapper
        self.names, self._at_first = self._wrappers.keys(), self._attributes()
        self._switches = {n: getattr(w, _SWITCH) for n, w in self._wrappers.items() if _switched(w)}
        self._frozen: States | None = None

    def save(self) -> States:
        if self._frozen is not None:
            return self._frozen
        states = {}
        for name, now in self._attributes().items():
            first = {key: as_bytes(data) for key, data in self._at_first[name].items()}
            if changed := {k: data for k, data in now.items() if first.get(k) != as_bytes(data)}:
                states[name] = {"attributes": changed, "observes": _observes(self._wrappers[name])}
        return states

    def load(self, states: States, frozen: bool) -> None:
        refuse_missing_wrappers(states, self.names)
        self._restore(self.names, states)
        for name, is_on in self._switches.items():
            setattr(self._wrappers[name], _SWITCH, is_on and not frozen)
        self._frozen = states if frozen else None

    def before_episode(self) -> None:
        """A wrapper with no switch goes on learning while frozen, so each episode undoes that."""
        if self._frozen is not None and (names := self.names - self._switches.keys()):
            self._restore(names, self._frozen)

    def _restore(self, names: Collection[str], states: States) -> None:
        of_the_task = self._held_by_task()
        for name in names:
            changed = states[name]["attributes"] if name in states else {}
            set_attributes(self._wrappers[name], self._at_first[name] | changed, of_the_task)

    def _attributes(self) -> dict[str, dict[str, Any]]:
        of_the_task = self._held_by_task()
        return {name: _state_of(each, of_the_task) for name, each in self._wrappers.items()}

    def _held_by_task(self) -> set[int]:
        """A wrapper may keep a part of its task at hand, and that is not its own to save or set."""
        return ids_held_by(self._task) if self._wrappers else set()


def refuse_missing_wrappers(states: States, present: Collection[str] = ()) -> None:
    """An agent is of no use without the statistics that shaped its observations."""
    for name in states.keys() - present:
        lacks = f"the wrapper {name}, which this task lacks"
        if states[name]["observes"]:
            raise IncompatibleError(f"it learned on observations from {lacks}", role="agent")
        if states[name]["observes"] is None:
            print(f"glue: the agent learned through {lacks}", file=sys.stderr)


def _layers(env: Any) -> Iterator[Any]:
    """Each wrapper from the outside in, be it Gymnasium's or Gym's, and last the task."""
    while True:
        env = env.original if isinstance(env, OtherEnv) else env
        yield env
        if not has_base_named(type(env), "Wrapper"):
            return
        env = env.env


def _is_from_a_library(cls: type) -> bool:
    return cls.__module__.partition(".")[0] in _LIBRARIES


def _may_learn(wrapper: Any) -> bool:
    """The libraries' other wrappers keep only logs, and the frames of an episode."""
    if _is_from_a_library(type(wrapper)):
        return type(wrapper).__name__.startswith(("Normalize", "Transform"))
    return not isinstance(wrapper, Layer)


def _switched(wrapper: Any) -> bool:
    return hasattr(type(wrapper), _SWITCH) or _SWITCH in vars(wrapper)


def _observes(wrapper: Any) -> bool | None:
    if isinstance(wrapper, gymnasium.ObservationWrapper):
        return True
    return None if "observations" in changed_by(type(wrapper)) else False


def _state_of(wrapper: Any, of_the_task: Collection[int]) -> dict[str, Any]:
    # Flags that go with a `reset` describe this instance's episode, as whether a game is over.
    own_classes = (cls for cls in type(wrapper).__mro__ if not _is_from_a_library(cls))
    has_reset = any("reset" in vars(cls) for cls in own_classes)
    return {
        name: data
        for name, data in attributes_of(wrapper, of_the_task).items()
        if name not in _WRAPPERS_OWN
        and not name.endswith(_SWITCH)
        and not (has_reset and isinstance(vars(wrapper).get(name), bool | np.bool_))
    }

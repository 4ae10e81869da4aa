"""What Gymnasium wrappers have learned, such as running means, and how it is frozen.

A wrapper's state is those of its attributes that are data, and have changed since it was made.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import gymnasium

from ..core.errors import IncompatibleError
from ..core.interfaces import overrides
from ..core.python_values import attributes_of, set_attributes
from ..core.values import as_bytes
from .gym_forms import Env, Layer

States = dict[str, Any]
"""By each wrapper's name: its `attributes`, and whether it `observes`, or changes what is seen."""

_SWITCH = "update_running_mean"  # by which Gymnasium's normalisers are frozen
_LIBRARIES = ("gymnasium.", "stable_baselines3.")  # whose other wrappers only keep logs and frames
_WRAPPERS_OWN = ("_saved_kwargs", "_cached_spec", "_metadata")


class WrapperState:
    """That of all the wrappers in `env`, which must not have been used yet."""

    def __init__(self, env: Env) -> None:
        counts: Counter[str] = Counter()
        self._wrappers: dict[str, Any] = {}
        for wrapper in reversed(list(_learning_wrappers(env))):
            counts[name := type(wrapper).__name__] += 1
            self._wrappers[name + f" {counts[name]}" * (counts[name] > 1)] = wrapper
        self._at_first = {name: _attributes(each) for name, each in self._wrappers.items()}
        self._switches = {n: getattr(w, _SWITCH) for n, w in self._wrappers.items() if _switched(w)}
        self._frozen: States | None = None

    def save(self) -> States:
        if self._frozen is not None:
            return self._frozen
        states = {}
        for name, wrapper in self._wrappers.items():
            first = {key: as_bytes(data) for key, data in self._at_first[name].items()}
            now = _attributes(wrapper).items()
            if changed := {key: data for key, data in now if first.get(key) != as_bytes(data)}:
                observes = isinstance(wrapper, gymnasium.ObservationWrapper)
                states[name] = {"attributes": changed, "observes": observes}
        return states

    def load(self, states: States, frozen: bool) -> None:
        require_homes(states, self._wrappers)
        for name, wrapper in self._wrappers.items():
            self._restore(name, states)
            if name in self._switches:
                setattr(wrapper, _SWITCH, self._switches[name] and not frozen)
        self._frozen = states if frozen else None

    def before_episode(self) -> None:
        """A wrapper with no switch goes on learning while frozen, so each episode undoes that."""
        if self._frozen is not None:
            for name in self._wrappers.keys() - self._switches.keys():
                self._restore(name, self._frozen)

    def _restore(self, name: str, states: States) -> None:
        changed = states[name]["attributes"] if name in states else {}
        set_attributes(self._wrappers[name], self._at_first[name] | changed)


def require_homes(states: States, wrappers: Any = ()) -> None:
    """Refuse states that shaped an agent's observations, if their wrappers are not there."""
    for name, state in states.items():
        if state["observes"] and name not in wrappers:
            raise IncompatibleError(
                f"it learned on observations from the wrapper {name}, which this task lacks",
                role="agent",
            )


def _learning_wrappers(env: Any) -> Iterator[Any]:
    while isinstance(env, gymnasium.Wrapper):
        is_library = type(env).__module__.startswith(_LIBRARIES)
        if not isinstance(env, Layer) and (_switched(env) or not is_library):
            yield env
        env = env.env


def _switched(wrapper: Any) -> bool:
    return hasattr(type(wrapper), _SWITCH) or _SWITCH in vars(wrapper)


def _attributes(wrapper: Any) -> dict[str, Any]:
    # Flags that go with a `reset` tell of this instance's episode, as whether a game is over.
    bases = (gymnasium.Wrapper, gymnasium.ObservationWrapper)
    has_reset = all(overrides(type(wrapper), base, "reset") for base in bases)
    return {
        name: data
        for name, data in attributes_of(wrapper).items()
        if name not in _WRAPPERS_OWN
        and not name.endswith(_SWITCH)
        and not (has_reset and type(vars(wrapper)[name]).__name__ == "bool")
    }

"""The task spec: all that an agent is told about a task."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import msgspec
import numpy as np
from gymnasium.spaces import Space

from . import spaces
from .errors import BadValueError, IncompatibleError
from .values import brief, plain, structured


@dataclass(frozen=True)
class Event:
    """A salient event: it fires when `part` of the observation changes to `value`.

    `part` is a path of keys and indices into the observation; the empty path is all of it.
    """

    name: str
    part: tuple[int | str, ...]
    value: Any

    def pick(self, observation: Any) -> Any:
        for key in self.part:
            observation = observation[key]
        return observation

    def holds(self, observation: Any) -> bool:
        part = self.pick(observation)
        return bool(part == self.value if type(part) is int else np.array_equal(part, self.value))


@dataclass(frozen=True)
class TaskSpec:
    """What `env_init` returns.

    Attributes:
        discount: the discount that the task is posed with; 1 leaves it to the agent.
        episodic: whether the task has terminal states.
        returns: the least and the greatest return of an episode, where known.
        success: the return from which an episode counts as a success, where there is one.
        repeatable: whether the same seed and actions give the same trajectory.
        action_names: a word for each discrete action, for a person who plays the task.
        mean_return: the mean return over 100 episodes from which the task counts as solved, for
            a task that is judged so, and not by `success`.
    """

    observations: Space[Any]
    actions: Space[Any]
    discount: float = 1.0
    episodic: bool = True
    returns: tuple[float, float] | None = None
    success: float | None = None
    repeatable: bool = True
    events: Sequence[Event] = ()
    action_names: Sequence[str] = ()
    mean_return: float | None = None

    def as_data(self) -> dict[str, Any]:
        data: dict[str, Any] = plain(
            {
                **vars(self),
                "observations": spaces.describe(self.observations),
                "actions": spaces.describe(self.actions),
                "events": [vars(event) for event in self.events],
            }
        )
        return data

    @classmethod
    def from_data(cls, data: Any) -> Self:
        fields = msgspec.structs.asdict(structured(data, _Fields, "the task spec"))
        for key in ("observations", "actions"):
            fields[key] = spaces.build(fields[key])
        spec = cls(**fields)
        spec._check()
        return spec

    def _check(self) -> None:
        if self.returns and not self.returns[0] <= self.returns[1]:
            raise BadValueError(f"returns must be (least, greatest), not {self.returns}")
        sample = self.observations.sample() if self.events else None
        for event in self.events:
            try:
                event.pick(sample)
            except (LookupError, TypeError):
                raise BadValueError(
                    f"event {event.name!r} names part {brief(event.part)}, "
                    f"which {self.observations} lacks"
                ) from None

    def same_spaces(self, other: "TaskSpec") -> bool:
        pairs = (self.observations, other.observations), (self.actions, other.actions)
        return all(spaces.alike(*pair) for pair in pairs)

    def with_sorted_keys(self) -> Self:
        """A map has no order in most languages, so the order of its keys must decide nothing."""
        seen, done = map(spaces.with_sorted_keys, (self.observations, self.actions))
        return replace(self, observations=seen, actions=done)

    def require_fit(self, task: "TaskSpec", learner: str, capabilities: Collection[str]) -> None:
        """Refuse `task` to one that has learned with this spec, unless that carries over."""
        if not self.same_spaces(task):
            both = f"{self.name_spaces()}, but this task has {task.name_spaces()}"
        elif "events" in capabilities and self._events() != task._events():
            ours, theirs = (", ".join(spec._events()) or "none" for spec in (self, task))
            both = f"the events {ours}, but this task has {theirs}"
        else:
            return
        raise IncompatibleError(f"{learner} learned with {both}", role="agent")

    def _events(self) -> list[str]:
        return [
            f"{e.name} ({'.'.join(map(str, e.part)) or 'all'}={np.asarray(e.value).tolist()})"
            for e in self.events
        ]

    def name_spaces(self) -> str:
        return " ".join(f"observations {self.observations} and actions {self.actions}".split())


class _Fields(msgspec.Struct):
    observations: dict[str, Any]
    actions: dict[str, Any]
    discount: Annotated[float, msgspec.Meta(ge=0, le=1)] = 1.0
    episodic: bool = True
    returns: tuple[float, float] | None = None
    success: float | None = None
    repeatable: bool = True
    events: tuple[Event, ...] = ()
    action_names: tuple[str, ...] = ()
    mean_return: float | None = None

"""Which framework a class was written for, told by its methods, and the adapter for that."""

import functools
from collections.abc import Callable
from typing import Any

from ..core.errors import ParameterError
from ..core.interfaces import Agent, Environment, Trainer
from ..core.values import brief
from .course import CourseAgent, CourseEnvironment, optional_methods, refuse_codec_class
from .dm import DmEnvironment
from .gym_task import GymTask
from .trainer import TrainerAgent

_SIGNS: dict[type, tuple[str, ...]] = {
    CourseEnvironment: ("env_start", "env_step"),
    CourseAgent: ("agent_start", "agent_step"),
    DmEnvironment: ("reset", "step", "observation_spec", "action_spec"),
    GymTask: ("reset", "step"),
}


def adapter_for(cls: type) -> type | None:
    """None for one of glue's own agents and environments, and for a class of no known kind."""
    if issubclass(cls, Agent | Environment):
        return TrainerAgent if issubclass(cls, Trainer) else None
    fitting = (a for a, names in _SIGNS.items() if all(callable(getattr(cls, n, 0)) for n in names))
    return next(fitting, None)


def adapted(cls: type, make: Callable[..., Any] | None = None, **members: Any) -> type:
    """An agent or environment that wraps `cls`; or `cls` itself, if none is needed or known.

    It gets its instances of `cls` from `make`, if that is given.
    """
    if (adapter := adapter_for(cls)) is None:
        return cls
    members |= {"original": staticmethod(make or cls), "__doc__": cls.__doc__}
    members["__module__"] = cls.__module__
    if issubclass(adapter, CourseAgent | CourseEnvironment):
        refuse_codec_class(cls)
        members |= optional_methods(cls, adapter)
    else:
        members["__wrapped__"] = make or cls  # whose parameters it passes on
    if adapter is TrainerAgent:
        members |= TrainerAgent.members_for(cls)
    return type(cls.__name__, (adapter,), members)


def adapted_function(function: Callable[..., Any]) -> Callable[..., Environment]:
    """A function with the same parameters, which adapts whatever task `function` returns."""

    @functools.wraps(function)
    def make(**params: Any) -> Any:
        made = function(**params)
        # A function that makes a function is how copies are made for a vector environment.
        return made() if callable(made) and not hasattr(made, "step") else made

    @functools.wraps(function)
    def make_adapted(**params: Any) -> Environment:
        made = make(**params)
        task = made if isinstance(made, Environment) else None
        if adapter_for(type(made)) in (GymTask, DmEnvironment, CourseEnvironment):
            task = adapted(type(made), make)(made, **params)
        if task is None:
            raise ParameterError(f"it returned {brief(made)}, which is not an environment")
        return task

    return make_adapted


def adapted_instance(instance: object) -> tuple[type, Callable[[], Any]]:
    """The class by which to introduce the user's own object, and what gives the component."""
    cls = adapted(type(instance), lambda: instance, is_borrowed=True)
    return cls, (lambda: instance) if cls is type(instance) else cls

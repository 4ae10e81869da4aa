"""Which framework a class was written for, told by its methods."""

from ..core.interfaces import Agent, Environment
from .course import CourseAgent, CourseEnvironment
from .dm import DmEnvironment

_SIGNS: dict[type, tuple[str, ...]] = {
    CourseEnvironment: ("env_start", "env_step"),
    CourseAgent: ("agent_start", "agent_step"),
    DmEnvironment: ("reset", "step", "observation_spec", "action_spec"),
}


def adapted(cls: type) -> type:
    """An agent or environment that wraps `cls`; or `cls` itself, if none is needed or known."""
    if issubclass(cls, Agent | Environment):
        return cls
    for adapter, methods in _SIGNS.items():
        if all(callable(getattr(cls, method, None)) for method in methods):
            members = {"original": cls, "__doc__": cls.__doc__, "__module__": cls.__module__}
            if adapter is DmEnvironment:
                members["__wrapped__"] = cls  # whose parameters it passes on
            return type(cls.__name__, (adapter,), members)
    return cls

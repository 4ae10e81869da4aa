"""Classes in the form that RL courses use: info dictionaries, tuples, and no task spec."""

import ast
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from ..core.errors import BadValueError, ParameterError
from ..core.interfaces import Agent, Environment, Step, takes
from ..core.spaces import Undeclared
from ..core.spec import TaskSpec
from ..core.values import brief

_SPACES = ("Discrete", "MultiDiscrete", "MultiBinary", "Box", "Text", "Tuple", "Dict")


class _Course:
    original: ClassVar[type]

    def __init__(self, **info: Any) -> None:
        self._info, self._inner = info, self.original()

    def _init(self, method: str, seed: int, known: dict[str, Any]) -> None:
        seeds = {"seed": seed, "random_seed": seed}  # courses use one name or the other
        if init := getattr(self._inner, method, None):
            init(*[{**seeds, **known, **self._info}] * takes(init))

    def _optional(self, method: str, *arguments: Any) -> Any:
        found = getattr(self._inner, method, None)
        return found(*arguments) if found else None


class CourseEnvironment(_Course, Environment):
    batch = False  # copies would share the global random streams

    def __init__(
        self, observation_space: str | None = None, action_space: str | None = None, **info: Any
    ) -> None:
        super().__init__(**info)
        self._spec = TaskSpec(read_space(observation_space), read_space(action_space))

    def env_init(self, seed: int) -> TaskSpec:
        self._init("env_init", seed, {})
        return self._spec

    def env_start(self) -> Any:
        self._last = self._inner.env_start()
        return self._last

    def env_step(self, action: Any) -> Step:
        result = self._inner.env_step(action)
        if not (isinstance(result, tuple | list) and len(result) == 3):
            raise BadValueError(
                f"it must return (reward, observation, terminal), not {brief(result)}"
            )
        reward, observation, terminal = result
        if not terminal or observation is not None:  # many give no last observation
            self._last = observation
        return Step(reward, self._last, terminal)

    def env_message(self, message: Any) -> Any:
        return self._optional("env_message", message)

    def env_cleanup(self) -> None:
        self._optional("env_cleanup")


class CourseAgent(_Course, Agent):
    def agent_init(self, spec: TaskSpec, seed: int) -> None:
        sizes = {"num_states": spec.observations, "num_actions": spec.actions}
        known = {
            k: int(space.n) for k, space in sizes.items() if isinstance(space, spaces.Discrete)
        }
        self._init("agent_init", seed, known)

    def agent_start(self, observation: Any) -> Any:
        return self._inner.agent_start(observation)

    def agent_step(self, reward: float, observation: Any) -> Any:
        return self._inner.agent_step(reward, observation)

    def agent_end(self, reward: float, observation: Any, terminal: bool) -> None:
        if terminal:
            self._optional("agent_end", reward)
        else:  # to such an agent, agent_end means that nothing can follow
            self._inner.agent_step(reward, observation)

    def agent_message(self, message: Any) -> Any:
        return self._optional("agent_message", message)

    def agent_cleanup(self) -> None:
        self._optional("agent_cleanup")


def read_space(text: str | None) -> spaces.Space[Any]:
    """A space written as in Python, such as Discrete(4). It is parsed, and never run."""
    if text is None:
        return Undeclared()
    try:
        space = _evaluate(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError, TypeError, AssertionError):
        space = None
    if not isinstance(space, spaces.Space):
        raise ParameterError(f"{text!r} is not a space such as Discrete(4) or Box(-1, 1, (2,))")
    return space


def _evaluate(node: ast.expr) -> Any:
    match node:
        case ast.Call(ast.Name(name), arguments, keywords) if name in _SPACES:
            named = {str(keyword.arg): _evaluate(keyword.value) for keyword in keywords}
            values = [_evaluate(argument) for argument in arguments]
            if name == "Box":
                values[:2] = (
                    np.array(v, np.float32) if isinstance(v, list) else v for v in values[:2]
                )
            return getattr(spaces, name)(*values, **named)
        case ast.List(items):
            return [_evaluate(item) for item in items]
        case ast.Tuple(items):
            return tuple(map(_evaluate, items))
    return ast.literal_eval(node)

"""Classes in the form that RL courses use: info dictionaries, tuples, and no task spec."""

import ast
import inspect
import re
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from ..core.attributes import Use, use_attribute
from ..core.errors import BadValueError, ParameterError, nearest
from ..core.interfaces import Agent, Environment, Step, takes
from ..core.spaces import Undeclared
from ..core.spec import TaskSpec
from ..core.values import brief

_SPACES = ("Discrete", "MultiDiscrete", "MultiBinary", "Box", "Text", "Tuple", "Dict")
_OPTIONAL = ("metrics", "render", "freeze", "save", "load")
_CODEC_SIGNS = re.compile(r"\.(intArray|doubleArray)\b|VERSION RL-Glue-3|\brlglue\.types\b")


def optional_methods(cls: type, adapter: type) -> dict[str, Any]:
    """Methods for an adapter, which call those of glue's optional ones that `cls` defines."""

    def forwarding(name: str) -> Callable[..., Any]:
        return lambda self, *arguments: getattr(self.inner, name)(*arguments)

    names = (f"{'agent' if issubclass(adapter, Agent) else 'env'}_{verb}" for verb in _OPTIONAL)
    return {name: forwarding(name) for name in names if callable(getattr(cls, name, None))}


def refuse_codec_class(cls: type) -> None:
    with suppress(OSError, TypeError):  # it has no source to read
        refuse_codec_source(inspect.getsource(cls), cls.__name__)


def refuse_codec_source(source: str, name: str) -> None:
    if _CODEC_SIGNS.search(source):
        raise ParameterError(
            f"{name} is written for RL-Glue 3's Python codec. To port it, subclass "
            "glue.Environment or glue.Agent, use glue.TaskSpec for the spec string and glue.Step "
            "for a step, and pass plain numbers or arrays in place of intArray and doubleArray"
        )


class _Settings(dict[str, Any]):
    """An info dictionary that notes in `read` each key that is asked for."""

    def __init__(self, values: dict[str, Any], read: set[str]) -> None:
        super().__init__(values)
        self._read = read

    def __reduce__(self) -> Any:
        return dict, (self.copy(),)


def _noting(name: str, reads_all: bool) -> Callable[..., Any]:
    def method(self: _Settings, *arguments: Any) -> Any:
        self._read.update(dict.keys(self) if reads_all else arguments[:1])
        return getattr(dict, name)(self, *arguments)

    return method


for _name in ("__getitem__", "__contains__", "get", "pop", "setdefault"):
    setattr(_Settings, _name, _noting(_name, reads_all=False))
for _name in ("__iter__", "items", "values", "keys", "copy", "__or__", "__ror__"):
    setattr(_Settings, _name, _noting(_name, reads_all=True))


class _Course:
    """`made` is an instance that a function has given already, for these same parameters."""

    original: ClassVar[Any]

    def __init__(self, made: Any = None, /, **info: Any) -> None:
        named = info if made is not None else inspect.signature(self.original).parameters
        keywords = {name: value for name, value in info.items() if name in named}
        self.inner = self.original(**keywords) if made is None else made
        self._info, self._read = info, set(keywords)

    def _init(self, method: str, seed: int, known: dict[str, Any]) -> None:
        seeds = {"seed": seed, "random_seed": seed}  # courses use one name or the other
        settings = _Settings({**seeds, **known, **self._info}, self._read)
        if init := getattr(self.inner, method, None):
            init(*[settings] * takes(init))
        kept = weakref.ref(settings)
        del settings
        if kept() is None:  # one that it keeps may yet be read, up to its cleanup
            self._tell_of_unread_keys()

    def _optional(self, method: str, *arguments: Any) -> Any:
        found = getattr(self.inner, method, None)
        return found(*arguments) if found else None

    def _tell_of_unread_keys(self) -> None:
        asked = {key for key in self._read if isinstance(key, str)} - self._info.keys()
        for key in sorted(self._info.keys() - self._read):
            advice = f"; {nearest(key, asked)}" if asked else ""
            print(f"glue: {type(self).__name__} never read {key!r}{advice}", file=sys.stderr)
            self._read.add(key)


class CourseEnvironment(_Course, Environment):
    batch = False  # copies would share the global random streams
    _has_told_of_fields = False

    def __init__(
        self,
        made: Any = None,
        /,
        observation_space: str | None = None,
        action_space: str | None = None,
        **info: Any,
    ) -> None:
        super().__init__(made, **info)
        self._spec = TaskSpec(read_space(observation_space), read_space(action_space))

    def env_init(self, seed: int) -> TaskSpec:
        self._init("env_init", seed, {})
        return self._spec

    def env_start(self) -> Any:
        self._last = first = self.inner.env_start()
        if hasattr(first, "_fields") and not self._has_told_of_fields:
            self._has_told_of_fields = True
            print(
                f"glue: a {type(first).__name__} reaches the agent without the names of its "
                "fields. Read it by position, or return a dictionary.",
                file=sys.stderr,
            )
        return first

    def env_step(self, action: Any) -> Step:
        result = self.inner.env_step(action)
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
        self._tell_of_unread_keys()

    def env_attribute(self, name: str, use: Use, given: Any) -> Any:
        return use_attribute(self.inner, name, use, given)


class CourseAgent(_Course, Agent):
    def agent_init(self, spec: TaskSpec, seed: int) -> None:
        sizes = {"num_states": spec.observations, "num_actions": spec.actions}
        known = {
            k: int(space.n) for k, space in sizes.items() if isinstance(space, spaces.Discrete)
        }
        self._init("agent_init", seed, known)

    def agent_start(self, observation: Any) -> Any:
        return self.inner.agent_start(observation)

    def agent_step(self, reward: float, observation: Any) -> Any:
        return self.inner.agent_step(reward, observation)

    def agent_end(self, reward: float, observation: Any, terminal: bool) -> None:
        if terminal:
            self._optional("agent_end", reward)
        else:  # to such an agent, agent_end means that nothing can follow
            self.inner.agent_step(reward, observation)

    def agent_message(self, message: Any) -> Any:
        return self._optional("agent_message", message)

    def agent_cleanup(self) -> None:
        self._optional("agent_cleanup")
        self._tell_of_unread_keys()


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

"""`gym:ID`: a Gymnasium task as an environment."""

import importlib
import inspect
import keyword
import string
from contextlib import suppress
from types import NoneType
from typing import Any, ClassVar, Literal, get_origin

import gymnasium
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec, load_env_creator
from msgspec import UNSET

from ..core.errors import BadValueError, IncompatibleError, ParameterError, nearest
from ..core.interfaces import Environment, Info, Start, Step
from ..core.signatures import hints_of, kinds_of
from ..core.spaces import describe
from ..core.spec import TaskSpec
from ..core.values import plain

# Packages that register their tasks only when imported, by how those tasks' names begin.
_HOMES = {
    "ALE/": ("ale_py", "ale-py"),
    "MiniGrid-": ("minigrid",) * 2,
    "BabyAI-": ("minigrid",) * 2,
}
_RENDER_MODES = {"picture": "rgb_array", "text": "ansi"}
_FREE_TEXT = spaces.Text(4096, min_length=0, charset=string.printable)


class GymTask(Environment):
    task_id: ClassVar[str]

    def __init__(self, **keywords: Any) -> None:
        try:
            self._env = gymnasium.make(self.task_id, **keywords)
            if "render_mode" not in keywords and "rgb_array" in self._env.metadata["render_modes"]:
                self._env.close()
                self._env = gymnasium.make(self.task_id, **keywords, render_mode="rgb_array")
        except (gymnasium.error.DependencyNotInstalled, ImportError) as error:
            raise ParameterError(f"{self.task_id} needs a missing package: {error}") from None
        except TypeError as error:
            # Only a keyword that it does not name can be one that it does not take.
            if keywords.keys() <= keywords_of(gymnasium.spec(self.task_id)).keys():
                raise
            raise ParameterError(str(error).partition(" was raised from")[0]) from None
        self._seed: int | None = None

    def env_init(self, seed: int) -> TaskSpec:
        self._seed, registered = seed, gymnasium.spec(self.task_id)
        return TaskSpec(
            _carried(self._env.observation_space),
            _carried(self._env.action_space),
            mean_return=registered.reward_threshold,
            repeatable=not registered.nondeterministic,
        )

    def env_start(self, seed: int | None = None, options: Info | None = None) -> Start:
        seed, self._seed = self._seed if seed is None else seed, None
        observation, info = self._env.reset(seed=seed, options=options)
        return Start(observation, sendable(info))

    def env_step(self, action: Any) -> Step:
        observation, reward, terminal, truncated, info = self._env.step(action)
        return Step(reward, observation, terminal, truncated, sendable(info))

    def env_render(self, mode: str) -> Any:
        return self._env.render() if self._env.render_mode == _RENDER_MODES[mode] else None

    def env_cleanup(self) -> None:
        self._env.close()


def gym_task(name: str) -> type[GymTask]:
    """`name` is an id, or `module:id` for a task that importing the module registers."""
    module, _, task_id = name.rpartition(":")
    package = module
    for prefix, home in _HOMES.items():
        if not module and task_id.startswith(prefix):
            module, package = home
    try:
        if module:
            importlib.import_module(module)
        gymnasium.spec(task_id)
    except ModuleNotFoundError as error:
        missing = package if error.name == module else error.name
        raise ParameterError(
            f"{task_id} needs the package {missing}, which is not installed"
        ) from None
    except gymnasium.error.Error:
        advice = nearest(task_id, gymnasium.registry)
        raise ParameterError(f"Gymnasium has no task {task_id!r}; {advice[:200]}") from None
    doc = f"Gymnasium's {task_id}. Its parameters are the keywords of gymnasium.make."
    signature = keyword_signature(spec := gymnasium.spec(task_id))
    members = {"task_id": task_id, "__doc__": doc, "__signature__": signature}
    members["original"] = staticmethod(creator_of(spec))
    return type(task_id, (GymTask,), members)


def sendable(info: Info) -> Info | None:
    """The entries that are data. Tasks also put live objects there."""
    kept = {}
    for key, value in info.items():
        with suppress(BadValueError):
            kept.update(plain({key: value}))
    return kept or None


def _carried(space: spaces.Space[Any]) -> spaces.Space[Any]:
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, _carried(part)) for key, part in space.items()])
    if isinstance(space, spaces.Tuple):
        return spaces.Tuple(map(_carried, space))
    try:
        describe(space)
    except BadValueError:
        # A space of sentences, such as MiniGrid's missions.
        if space.dtype is not None and space.dtype.kind == "U":
            return _FREE_TEXT
        raise IncompatibleError(f"glue cannot carry its space {type(space).__name__}") from None
    return space


def creator_of(spec: EnvSpec) -> Any:
    """The class or function that makes the task; None if `gymnasium.make` is to report a fault."""
    with suppress(Exception):
        entry: Any = spec.entry_point
        return load_env_creator(entry) if isinstance(entry, str) else entry
    return None


def keywords_of(spec: EnvSpec) -> dict[str, Any]:
    """The hint of each keyword that the task, or `gymnasium.make`, can be seen to take."""
    hints: dict[str, Any] = dict.fromkeys(spec.kwargs, Any)
    with suppress(Exception):  # such as a compiled class, which shows no signature
        hints |= hints_of(creator_of(spec))
    hints |= hints_of(gymnasium.make)
    del hints["id"]
    return hints


def keyword_signature(spec: EnvSpec) -> inspect.Signature:
    """A signature that names those keywords, states no defaults, and takes any others."""
    arguments = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=UNSET, annotation=declared)
        for name, hint in keywords_of(spec).items()
        if (declared := _declared(hint, spec.kwargs.get(name))) and _can_be_named(name)
    ]
    return inspect.Signature([*arguments, inspect.Parameter("_", inspect.Parameter.VAR_KEYWORD)])


def _declared(hint: Any, registered: Any) -> Any:
    """The annotation to declare, if any. A union with `object` refuses no value."""
    kinds = (kinds_of(hint) | {type(registered)}) - {Any, NoneType}
    if bool in kinds:
        return bool | None if kinds == {bool} else bool | object
    if kinds == {str} and hint == str | None:
        return hint
    if kinds == kinds_of(hint) == {str} and get_origin(hint) is Literal:
        return str
    # Nothing holds a task to a bare `str`: FrozenLake's `map_name: str` also takes None.
    return str | object if str in kinds else None


def _can_be_named(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)

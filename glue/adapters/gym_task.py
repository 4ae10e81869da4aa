"""`gym:ID`: a Gymnasium task as an environment."""

import importlib
import string
from contextlib import suppress
from typing import Any, ClassVar

import gymnasium
from gymnasium import spaces

from ..core.errors import BadValueError, IncompatibleError, ParameterError, nearest
from ..core.interfaces import Environment, Info, Start, Step
from ..core.spaces import describe
from ..core.spec import TaskSpec
from ..core.values import plain
from .gym_keywords import creator_of, keyword_signature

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
            if "unexpected keyword" not in str(error):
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

"""`gym:ID`: a task from Gymnasium's registry."""

import copy
import importlib
import inspect
import keyword
import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial
from types import NoneType
from typing import Any, ClassVar, Literal, get_origin

import gymnasium
from gymnasium.envs.registration import EnvSpec, find_highest_version, load_env_creator
from gymnasium.envs.registration import get_env_id as join_id
from gymnasium.envs.registration import parse_env_id as split_id
from msgspec import UNSET

from ..core.errors import ParameterError, nearest
from ..core.signatures import hints_of, kinds_of
from .gym_forms import Env, current_form
from .gym_task import GymTask

# Packages that register their tasks only when imported, by how those tasks' names begin.
_REGISTRARS = {
    "ALE/": ("ale_py", "ale-py"),
    "MiniGrid-": ("minigrid",) * 2,
    "BabyAI-": ("minigrid",) * 2,
}


class RegisteredTask(GymTask):
    registered: ClassVar[EnvSpec]

    def create(self, **keywords: Any) -> Env:
        spec = self.registered

        def creator(**given: Any) -> Env:
            return current_form(self.original(**given))

        if isinstance(metadata := getattr(self.original, "metadata", None), dict):
            creator.metadata = metadata  # type: ignore[attr-defined]
        try:
            # Glue has checks of its own, and Gymnasium's would refuse values that those accept.
            keywords = {"disable_env_checker": True} | keywords
            return gymnasium.make(replace(spec, entry_point=creator), **keywords)
        except (gymnasium.error.DependencyNotInstalled, ImportError) as error:
            raise _missing_package(spec.id, error) from None
        except TypeError as error:
            # Only a keyword that it does not name can be one that it does not take.
            if keywords.keys() <= _keywords_of(spec, self.original).keys():
                raise
            raise ParameterError(str(error).partition(" was raised from")[0]) from None

    def _has_unset_seed(self) -> bool:
        return "seed" not in self.registered.kwargs and super()._has_unset_seed()


def registrar_of(task_id: str) -> tuple[str, str] | None:
    """The module that registers it, and the package to install, if glue knows them."""
    return next((pair for prefix, pair in _REGISTRARS.items() if task_id.startswith(prefix)), None)


def import_registrar(task_id: str, module: str, package: str) -> None:
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        missing = package if error.name == module else error.name
        raise ParameterError(
            f"{task_id} needs the package {missing}, which is not installed"
        ) from None


def find_spec(task_id: str) -> EnvSpec | None:
    """As `gymnasium.make` finds it, or else from the registry of Gym, if that is in use."""
    if task_id in gymnasium.registry:
        return gymnasium.registry[task_id]
    with suppress(gymnasium.error.Error):
        namespace, name, version = split_id(task_id)
        if version is None and (latest := find_highest_version(namespace, name)) is not None:
            return gymnasium.registry[join_id(namespace, name, latest)]
    with suppress(Exception):
        old = sys.modules["gym"].spec(task_id)
        kept = ("entry_point", "reward_threshold", "nondeterministic", "max_episode_steps")
        return EnvSpec(task_id, kwargs=old.kwargs, **{key: getattr(old, key) for key in kept})
    return None


def registered_task(task_id: str, spec: EnvSpec | None = None) -> type[GymTask]:
    if not (spec := spec or find_spec(task_id)):
        raise ParameterError(
            f"Gymnasium has no task {task_id!r}. If a module or a file registers it, write "
            f"gym:MODULE:{task_id}; otherwise, {nearest(task_id, gymnasium.registry)[:200]}"
        )
    entry: Any = spec.entry_point
    if entry is None:
        raise ParameterError(f"{task_id} is registered only as a vector environment")
    try:
        creator = load_env_creator(entry) if isinstance(entry, str) else entry
    except (gymnasium.error.DependencyNotInstalled, ImportError) as error:
        raise _missing_package(task_id, error) from None
    members = {
        "registered": copy.copy(spec),
        "original": staticmethod(creator),
        "__doc__": f"Gymnasium's {spec.id}. Its parameters are the keywords of gymnasium.make.",
        "__signature__": _signature(spec, creator),
    }
    return type(task_id, (RegisteredTask,), members)


def _missing_package(task_id: str, error: Exception) -> ParameterError:
    return ParameterError(f"{task_id} needs a missing package: {error}")


def _keywords_of(spec: EnvSpec, creator: Any) -> dict[str, Any]:
    """The hint of each keyword that the task, or `gymnasium.make`, can be seen to take."""
    hints: dict[str, Any] = dict.fromkeys(spec.kwargs, Any)
    with suppress(Exception):  # such as a compiled class, which shows no signature
        hints |= hints_of(creator)
    hints |= hints_of(gymnasium.make)
    del hints["id"]
    return hints


def _signature(spec: EnvSpec, creator: Any) -> inspect.Signature:
    """One that names those keywords, states no defaults, and takes any others."""
    named = partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY, default=UNSET)
    arguments = [
        named(name, annotation=declared)
        for name, hint in _keywords_of(spec, creator).items()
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

"""An environment in any form of Gym's interface, as a `gymnasium.Env` of today."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
from gymnasium import spaces

from ..core.errors import BadValueError, IncompatibleError
from ..core.generators import seed_own_generators
from ..core.interfaces import Info, takes
from ..core.values import brief, flag

Env = gymnasium.Env[Any, Any]


class Layer(gymnasium.Wrapper[Any, Any, Any, Any]):
    """A wrapper of glue's own, which a user's wrapper can take for the environment inside it."""

    def __init__(self, env: Env, **own: Any) -> None:
        super().__init__(env)
        vars(self).update(own, _is_made=True)

    @property
    def spec(self) -> Any:  # type: ignore[override]
        return self.env.spec

    def has_wrapper_attr(self, name: str) -> bool:
        return self.env.has_wrapper_attr(name)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        return self.env.set_wrapper_attr(name, value, force=force)

    def __getattr__(self, name: str) -> Any:
        return forwarded(self, "env", name)

    def __setattr__(self, name: str, value: Any) -> None:
        if "_is_made" in vars(self):
            setattr(self.env, name, value)
        else:
            super().__setattr__(name, value)


class CurrentCalls(Layer):
    """Gives `reset` its seed and its info, and `step` its five values, where they are lacking."""

    def __init__(self, env: Env) -> None:
        keywords = {name for name in ("seed", "options") if takes(env.reset, name)}
        super().__init__(env, _reset_takes=keywords)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        if options and "options" not in self._reset_takes:
            raise BadValueError("its reset takes no options")
        if seed is not None:
            self._seed(seed)
        given: Info = {"seed": seed, "options": options}
        result = self.env.reset(**{name: given[name] for name in self._reset_takes})
        if not (type(result) is tuple and len(result) == 2 and isinstance(result[1], dict | None)):
            return result, {}
        match self.observation_space:
            case spaces.Tuple(spaces=(_, spaces.Dict())) as space if result in space:
                return result, {}
        return result[0], result[1] or {}

    def step(self, action: Any) -> Any:
        result: Any = self.env.step(action)
        if (count := len(result) if isinstance(result, tuple | list) else 0) == 5:
            return result
        if count != 4:
            raise BadValueError(
                "its step must return (observation, reward, terminated, truncated, info), "
                f"not {brief(result)}"
            )
        observation, reward, done, info = result
        done, info = flag(done, "done"), info or {}
        truncated = done and bool(info.get("TimeLimit.truncated"))
        return observation, reward, done and not truncated, truncated, info

    def _seed(self, seed: int) -> None:
        task = self.unwrapped
        if task._np_random is None:  # many never pass the seed on to `super().reset`
            gymnasium.Env.reset(task, seed=seed)
        if "seed" in self._reset_takes:
            return
        if isinstance(task, OtherEnv):
            getattr(task.original, "np_random", None)  # Gym makes it on first use
        seed_own_generators(self.env, seed)
        if callable(method := getattr(self.env, "seed", None)):
            method(seed)


class OtherEnv(Env):
    """An object with Gym's methods that is not Gymnasium's, such as a `gym.Env`."""

    def __init__(self, original: Any) -> None:
        vars(self).update(
            original=original,
            reset=original.reset,
            step=original.step,
            render=getattr(original, "render", lambda: None),
            close=getattr(original, "close", lambda: None),
            metadata=getattr(original, "metadata", None) or {},
            render_mode=getattr(original, "render_mode", None),
        )
        for name in ("observation_space", "action_space"):
            if hasattr(original, name):
                vars(self)[name] = _current_space(getattr(original, name))

    def __getattr__(self, name: str) -> Any:
        return forwarded(self, "original", name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "spec" or name.startswith("_np_random"):
            vars(self)[name] = value
        else:
            setattr(self.original, name, value)


def current_form(env: Any) -> Env:
    made = CurrentCalls(env if isinstance(env, gymnasium.Env) else OtherEnv(env))
    for name in ("observation_space", "action_space"):
        if not isinstance(getattr(made.env, name, None), spaces.Space):
            raise IncompatibleError(f"its constructor must set {name} to one of Gymnasium's spaces")
    return made


def render_modes(owner: Any) -> list[str]:
    """Those that an environment or its class lists, under either spelling of the key."""
    metadata = getattr(owner, "metadata", None)
    if not isinstance(metadata, dict):
        return []
    return list(metadata.get("render_modes") or metadata.get("render.modes") or ())


def renderer(env: Env, mode: str) -> Callable[[], Any] | None:
    """What draws it in this mode, if anything does."""
    if env.render_mode == mode:
        return env.render
    if env.render_mode is not None or mode not in render_modes(env):
        return None
    render: Any = env.unwrapped.render
    if "mode" in inspect.signature(render).parameters:
        return partial(render, mode=mode)
    return env.render if len(render_modes(env)) == 1 else None


def has_base_named(cls: Any, name: str) -> bool:
    """By name, since Gym's classes must be known without importing Gym."""
    return any(base.__name__ == name for base in getattr(cls, "__mro__", ()))


def forwarded(owner: object, inner: str, name: str) -> Any:
    """For a `__getattr__`: the attribute of what `owner` holds under the name `inner`."""
    if name.startswith("__") or inner not in vars(owner):  # as while it is being copied
        raise AttributeError(name)
    return getattr(vars(owner)[inner], name)


def _current_space(space: Any) -> Any:
    """Gymnasium's like of one of Gym's spaces, which are told by their names."""
    kinds = () if isinstance(space, spaces.Space) else type(space).__mro__
    for kind in kinds:
        match kind.__name__:
            case "Box":
                return spaces.Box(space.low, space.high, space.shape, space.dtype)
            case "Discrete":
                return spaces.Discrete(space.n, start=getattr(space, "start", 0))
            case "MultiDiscrete":
                return spaces.MultiDiscrete(space.nvec, space.dtype)
            case "MultiBinary":
                return spaces.MultiBinary(space.n)
            case "Tuple":
                return spaces.Tuple(map(_current_space, space.spaces))
            case "Dict":
                return spaces.Dict([(k, _current_space(s)) for k, s in space.spaces.items()])
    return space

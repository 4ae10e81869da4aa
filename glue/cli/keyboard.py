"""A person at the keyboard, in the agent's place."""

import sys
from contextlib import suppress
from typing import Any

import click
from gymnasium.spaces import Discrete

from ..core.errors import IncompatibleError, ParameterError, UnsupportedError
from ..core.slots import EnvironmentSlot
from ..core.values import brief

_KEYS = "0123456789abcdefghijklmnop"
_ARROWS = {
    "A": ("north", "up"),
    "B": ("south", "down"),
    "C": ("east", "right"),
    "D": ("west", "left"),
}


def play_by_hand(env: EnvironmentSlot) -> None:
    if not isinstance(actions := env.spec.actions, Discrete):
        raise IncompatibleError(f"a keyboard needs Discrete actions, and the task has {actions}")
    if not sys.stdin.isatty():
        raise ParameterError("glue play needs a terminal")
    keys, legend = _keys(int(actions.n), list(env.spec.action_names))
    key, status = "r", ""
    while key != "q":
        if key == "r" or (key in keys and env.state != "playing"):
            observation, steps, total = env.start().observation, 0, 0.0
            status = "step 0"
        elif key in keys or key == ":":
            action = (
                keys[key]
                if key in keys
                else click.prompt("action", type=click.IntRange(0, int(actions.n) - 1))
            )
            if env.state == "playing":
                step = env.step(int(actions.start) + action)
                observation, steps, total = step.observation, steps + 1, total + step.reward
                ending = ": the end" if step.terminal else ": cut off" if step.truncated else ""
                status = f"step {steps}, reward {step.reward:.4g}, return {total:.4g}{ending}"
        click.clear()
        click.echo(f"{_view(env, observation)}\n\n{status}\n\n{legend}")
        try:
            key = click.getchar()
        except EOFError:
            return


def _keys(count: int, names: list[str]) -> tuple[dict[str, int], str]:
    keys = {key: action for action, key in enumerate(_KEYS[:count])}
    lines = [f"{key} {name}" for key, name in zip(keys, names, strict=False)]
    lines = lines or [f"{' '.join(keys)}: the actions"]
    for code, words in _ARROWS.items():
        for action in (names.index(word) for word in words if word in names):
            keys[f"\x1b[{code}"] = keys[f"\x1bO{code}"] = action
    extras = ["arrows work too"] * (len(keys) > min(count, len(_KEYS)))
    extras += [": takes any action's number"] * (count > len(_KEYS))
    return keys, "\n".join([*lines, ", ".join([*extras, "r restarts", "q quits"])])


def _view(env: EnvironmentSlot, observation: Any) -> str:
    view = None
    with suppress(UnsupportedError):
        view = env.render("text")
    return f"{view or ''}\n\nobservation {brief(observation)}".lstrip("\n")

"""A task on the screen: an agent's frames as they come or as a GIF, or played from the keyboard."""

import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from gymnasium.spaces import Discrete
from rich.live import Live
from rich.text import Text

from ..core.checked import CheckedEnvironment
from ..core.errors import BadValueError, IncompatibleError, ParameterError, UnsupportedError
from ..core.values import brief
from ..results.files import replacing
from ..runs.playback import Frame
from .display import console

_LAST_FRAME_MS = 1500

_KEYS = "0123456789abcdefghijklmnop"
_ARROWS = {
    "A": ("north", "up"),
    "B": ("south", "down"),
    "C": ("east", "right"),
    "D": ("west", "left"),
}


def animate(frames: Iterable[Frame], fps: float) -> None:
    out = console()
    with Live(console=out, auto_refresh=False) as live:
        for frame in frames:
            status = f"episode {frame.episode}, step {frame.step}, return {frame.total:.4g}"
            if out.is_terminal:
                live.update(Text.from_ansi(f"{frame.view}\n\n{status}"), refresh=True)
                time.sleep(1 / fps)
            else:
                out.print(f"{frame.view}\n{status}\n", soft_wrap=True)


def save_gif(pictures: Iterable[Any], path: Path, fps: float) -> None:
    from PIL import Image

    try:
        first, *rest = (Image.fromarray(picture).quantize() for picture in pictures)
    except (AttributeError, TypeError) as error:
        raise BadValueError(
            f"its picture is not a uint8 image: {error}", role="environment"
        ) from None
    durations = [round(1000 / fps)] * len(rest) + [_LAST_FRAME_MS]
    with replacing(path) as file:
        first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)


def play_by_hand(env: CheckedEnvironment) -> None:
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
            numbers = click.IntRange(0, int(actions.n) - 1)
            action = keys[key] if key in keys else click.prompt("action", type=numbers)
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


def _view(env: CheckedEnvironment, observation: Any) -> str:
    view = None
    with suppress(UnsupportedError):
        view = env.render("text")
    return f"{view or ''}\n\nobservation {brief(observation)}".lstrip("\n")

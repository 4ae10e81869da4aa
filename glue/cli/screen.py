"""Frames in a terminal, or in a GIF."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rich.live import Live
from rich.text import Text

from ..core.errors import BadValueError
from ..results.files import replacing
from ..runs.replay import Frame
from .display import console

_LAST_FRAME_MS = 1500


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

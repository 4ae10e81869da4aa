"""Observations as a network takes them: an index, a vector or an image."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from gymnasium import spaces

_SMALLEST_IMAGE = 5
_MOST_CHANNELS = 32


class Inputs(NamedTuple):
    """`size` is how many indices there are, or how long the vector is, or the image's channels."""

    kind: Literal["index", "vector", "image"]
    size: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    encode: Callable[[Any], Any]


def inputs_for(space: spaces.Space[Any]) -> Inputs:
    """Images come out with their channels first, and keep a uint8 dtype to save memory."""
    if isinstance(space, spaces.Discrete):
        first = int(space.start)
        return Inputs("index", int(space.n), (), np.dtype(np.int64), lambda state: state - first)
    if isinstance(space, spaces.Box) and (arrange := _image_layout(space)):
        shape = arrange(space.low).shape
        dtype = np.dtype(np.uint8 if space.dtype == np.uint8 else np.float32)
        return Inputs("image", shape[0], shape, dtype, arrange)
    size = spaces.flatdim(space)
    encode: Callable[[Any], Any] = partial(spaces.flatten, space)
    if isinstance(space, spaces.Box):
        encode = (lambda bytes_: bytes_.ravel() / 255) if space.dtype == np.uint8 else np.ravel
    return Inputs("vector", size, (size,), np.dtype(np.float32), encode)


def _image_layout(space: spaces.Box) -> Callable[[Any], Any] | None:
    if len(space.shape) == 2 and space.dtype == np.uint8 and min(space.shape) >= _SMALLEST_IMAGE:
        return lambda image: image[None]
    if len(space.shape) != 3:
        return None
    channels, *sides = sorted(space.shape)
    if channels > _MOST_CHANNELS or min(sides) < _SMALLEST_IMAGE:
        return None
    if space.shape[2] == channels:
        return lambda image: image.transpose(2, 0, 1)
    return (lambda image: image) if space.shape[0] == channels else None

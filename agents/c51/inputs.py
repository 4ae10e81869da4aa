"""Observations as a network takes them: an index, a vector or an image."""

import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from gymnasium import spaces

import glue

from .finite import checked_observation

_WORD_BUCKETS = 64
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
    if isinstance(space, glue.Undeclared):
        raise glue.IncompatibleError("it needs to know the observations")
    if isinstance(space, spaces.Discrete):
        first = int(space.start)
        return Inputs("index", int(space.n), (), np.dtype(np.int64), lambda state: state - first)
    if isinstance(space, spaces.Box) and (arrange := _image_layout(space)):
        shape = arrange(space.low).shape
        dtype = np.dtype(np.uint8 if space.dtype == np.uint8 else np.float32)
        return Inputs("image", shape[0], shape, dtype, _checking(space, "observation", arrange))
    size, encode = _vector(space, "observation")
    return Inputs("vector", size, (size,), np.dtype(np.float32), encode)


def _vector(space: spaces.Space[Any], name: str) -> tuple[int, Callable[[Any], Any]]:
    """Discrete parts are one-hot, bytes are scaled to [0, 1], and text is a bag of words."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        keys: list[Any] = list(space) if isinstance(space, spaces.Dict) else [*range(len(space))]
        sizes, encoders = zip(
            *(_vector(space[key], f"{name}[{key!r}]") for key in keys), strict=True
        )
        parts = list(zip(keys, encoders, strict=True))
        return sum(sizes), lambda value: np.concatenate([encode(value[k]) for k, encode in parts])
    if isinstance(space, spaces.Text):
        return _WORD_BUCKETS, _bag_of_words
    if isinstance(space, spaces.Discrete):
        states = np.arange(space.n) + space.start
        return len(states), states.__eq__
    if isinstance(space, spaces.Box):
        if space.dtype == np.uint8:
            return spaces.flatdim(space), lambda bytes_: bytes_.ravel() / 255
        return spaces.flatdim(space), _checking(space, name, np.ravel)
    return spaces.flatdim(space), partial(spaces.flatten, space)


def _checking(space: spaces.Box, name: str, encode: Callable[[Any], Any]) -> Callable[[Any], Any]:
    if np.dtype(space.dtype).kind != "f":
        return encode
    return lambda values: encode(checked_observation(values, name))


def _bag_of_words(text: str) -> Any:
    buckets = [zlib.crc32(word.encode()) % _WORD_BUCKETS for word in text.split()]
    return np.bincount(np.array(buckets, int), minlength=_WORD_BUCKETS)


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

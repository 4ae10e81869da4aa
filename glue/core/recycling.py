"""Copies of very large arrays, made in memory that an earlier copy no longer needs."""

import weakref
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

# From here up malloc asks the kernel for fresh pages each time, which costs as much as the copy.
VERY_LARGE = 32 << 20


class Recycler:
    """Copies arrays of one size."""

    def __init__(self) -> None:
        self._spare: deque[memoryview] = deque(maxlen=1)

    def __call__(self, array: NDArray[Any]) -> NDArray[Any]:
        memory = self._spare.pop() if self._spare else np.empty(array.nbytes, np.uint8).data
        # Every view of the copy keeps `flat` alive, since it is the last array among their bases.
        flat = np.frombuffer(memory, array.dtype)
        weakref.finalize(flat, self._spare.append, memory)
        copy = flat.reshape(array.shape)
        copy[...] = array
        return copy

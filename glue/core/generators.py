"""The random generators of Python, numpy and torch behind one interface, and how to find them."""

import ctypes
import json
import random
import sys
from collections import deque
from collections.abc import Iterable
from functools import cache
from types import FunctionType, ModuleType
from typing import Any, Protocol

import numpy as np

from .seeds import derive

GLOBAL_NAMES = ("random", "numpy.random", "torch")

_TWISTER_WORDS = 624
_BLANK_KEY = [0] * _TWISTER_WORDS
# A search passes over long containers, such as a replay memory, so that it stays quick.
_LONGEST_CONTAINER = 256
_MOST_OBJECTS = 20_000
_LEAVES = (str, bytes, int, float, np.ndarray, type, ModuleType, FunctionType)


class Generator(Protocol):
    def get(self) -> Any:
        """Its state, as plain data."""

    def set(self, state: Any, /) -> None: ...
    def seed(self, seed: int, /) -> None: ...


class _Python:
    def __init__(self, generator: Any) -> None:
        self.get, self.seed, self._set = generator.getstate, generator.seed, generator.setstate

    def set(self, state: Any) -> None:
        version, words, gaussian = state
        self._set((version, tuple(words), gaussian))


class _Numpy:
    """Its state goes as JSON, since its integers are wider than 64 bits."""

    def __init__(self, generator: np.random.Generator) -> None:
        self._bits = generator.bit_generator

    def get(self) -> Any:
        return json.dumps(self._bits.state, default=np.ndarray.tolist)

    def set(self, state: Any) -> None:
        self._bits.state = json.loads(state)

    def seed(self, seed: int) -> None:
        self._bits.state = type(self._bits)(seed).state


class _LegacyNumpy:
    def __init__(self, generator: Any) -> None:
        self._generator, self.seed = generator, generator.seed

    def get(self) -> Any:
        return json.dumps(self._generator.get_state(legacy=False), default=np.ndarray.tolist)

    def set(self, state: Any) -> None:
        self._generator.set_state(json.loads(state))


class _GlobalNumpy:
    """Reads the Mersenne Twister's words in place, since `get_state` costs 25 times as much."""

    def __init__(self, bits: np.random.MT19937) -> None:
        words_and_position = ctypes.c_uint32 * (_TWISTER_WORDS + 1)
        memory = words_and_position.from_address(bits.ctypes.state_address)
        self._bits, self._memory = bits, memoryview(memory).cast("B")

    def get(self) -> Any:
        words = self._memory.tobytes()
        # Normal values are made in pairs. One that costs no words was the spare of a pair.
        normal = np.random.standard_normal()
        state = words, normal if self._memory.tobytes() == words else None
        self.set(state)
        return state

    def set(self, state: Any) -> None:
        words, spare = state
        np.random.set_state(("MT19937", _BLANK_KEY, 0, spare is not None, spare or 0.0))  # type: ignore[arg-type]
        self._memory[:] = words

    def seed(self, seed: int) -> None:
        np.random.seed(seed)


class _Torch:
    def __init__(self, generator: Any) -> None:
        self._generator, self.seed = generator, generator.manual_seed

    def get(self) -> Any:
        return self._generator.get_state().numpy().tobytes()

    def set(self, state: Any) -> None:
        torch = sys.modules["torch"]
        self._generator.set_state(torch.frombuffer(bytearray(state), dtype=torch.uint8))


def global_generators() -> dict[str, Generator]:
    """Those behind `random.random`, `numpy.random.rand` and, once imported, `torch.rand`."""
    torch = getattr(sys.modules.get("torch"), "default_generator", None)
    return _globals(np.random.mtrand.get_bit_generator(), torch)


@cache
def _globals(bits: np.random.BitGenerator, torch: Any) -> dict[str, Generator]:
    numpy = _GlobalNumpy(bits) if type(bits) is np.random.MT19937 else _LegacyNumpy(np.random)
    found: list[Generator] = [_Python(random), numpy, *([_Torch(torch)] if torch else [])]
    return dict(zip(GLOBAL_NAMES, found, strict=False))


def own_generators(owner: object) -> dict[str, Generator]:
    """The generators that an object holds, however deep, by their paths: `.env.np_random`."""
    found: dict[str, Generator] = {}
    waiting, seen = deque([("", owner)]), {id(owner)}
    while waiting and len(seen) < _MOST_OBJECTS:
        path, item = waiting.popleft()
        if generator := _as_generator(item):
            found[path] = generator
            continue
        for key, part in _parts(item):
            if not issubclass(type(part), _LEAVES) and id(part) not in seen:
                seen.add(id(part))
                waiting.append((f"{path}.{key}", part))
    return found


def ids_held_by(owner: object) -> set[int]:
    """Those of the arrays, containers and objects that it holds, however deep."""
    waiting, seen = deque([owner]), {id(owner)}
    while waiting and len(seen) < _MOST_OBJECTS:
        for _, part in _parts(waiting.popleft()):
            is_array = type(part) is np.ndarray
            if id(part) not in seen and (is_array or not issubclass(type(part), _LEAVES)):
                seen.add(id(part))
                waiting.extend(() if is_array else [part])
    return seen


def seed_own_generators(owner: object, seed: int) -> bool:
    """Give each a stream of its own, and say whether there were any."""
    found = own_generators(owner)
    for index, generator in enumerate(found.values()):
        generator.seed(derive(seed, "own generator", index))
    return bool(found)


def shares_a_generator(maker: Any) -> bool:
    """Whether a class, or the module of a class or function, holds one for all its instances."""
    classes = getattr(maker, "__mro__", [maker])
    modules = (sys.modules.get(getattr(each, "__module__", "")) for each in classes)
    owners = [*classes, *modules]
    return any(
        _as_generator(item) for each in owners for item in getattr(each, "__dict__", {}).values()
    )


def _as_generator(item: Any) -> Generator | None:
    kind = type(item)  # a proxy may pass isinstance off as the object that it stands for
    if issubclass(kind, random.Random) and not issubclass(kind, random.SystemRandom):
        return _Python(item)
    if issubclass(kind, np.random.Generator):
        return _Numpy(item)
    if issubclass(kind, np.random.RandomState):
        return _LegacyNumpy(item)
    return _Torch(item) if kind is getattr(sys.modules.get("torch"), "Generator", None) else None


def _parts(item: Any) -> Iterable[tuple[Any, Any]]:
    if type(item) in (dict, list, tuple):
        pairs = item.items() if type(item) is dict else enumerate(item)
        return list(pairs) if len(item) <= _LONGEST_CONTAINER else ()
    try:
        state = object.__getstate__(item)  # its __dict__ and its slots, with none of its own code
    except TypeError:
        return ()
    groups: Any = state if type(state) is tuple else [state]
    return [pair for group in groups if group for pair in group.items()]

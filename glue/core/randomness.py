"""A component's random generators, as glue seeds, saves and restores them."""

import sys
from collections.abc import Callable, Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, Protocol

from .generators import (
    GLOBAL_NAMES,
    Generator,
    global_generators,
    own_generators,
    seed_own_generators,
)
from .seeds import derive
from .values import plain

States = dict[str, Any]

_CALLS_WATCHED = 2000
_LEAST_CALLS_WATCHED = 20


class Holder(Protocol):
    component: Any


class Randomness:
    """That of a program whose generators glue cannot see. Subclasses are for Python components."""

    visible = False

    def seed_globals(self, seed: int) -> None:
        """Seed the global generators of Python, numpy and torch."""

    def reseed(self, seed: int, own: bool = True) -> bool:
        """Seed the global generators, wherever the component is, and with `own` those it holds.

        Returns whether it holds any, or has drawn on a global one since that was last seeded.
        """
        return False

    def save(self) -> States:
        return {}

    def save_globals(self) -> States:
        return {}

    def load(self, states: States) -> None:
        """Restore each generator that `save` found, and that is still there."""

    def isolate(self, holder: Holder) -> None:
        """See that no other component's draws disturb the one in `holder`."""


class OwnProcess(Randomness):
    """That of a component which has the process to itself. Its code runs in a `with` block."""

    visible = True
    component: object = None
    _seed = 0

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        pass

    def seed_globals(self, seed: int) -> None:
        self._seed = seed
        _TORCH_SEEDER.expect(seed)
        for name, generator in global_generators().items():
            generator.seed(_global_seed(seed, name))
        if (torch := sys.modules.get("torch")) and self._has_gpu(torch):
            torch.manual_seed(_global_seed(seed, "torch"))

    def reseed(self, seed: int, own: bool = True) -> bool:
        before = self.save_globals()
        self.seed_globals(self._seed)
        has_drawn = before != self.save_globals()
        self.seed_globals(seed)
        return (own and seed_own_generators(self.component, seed)) or has_drawn

    def save(self) -> States:
        return self.save_globals() | _states(own_generators(self.component))

    def save_globals(self) -> States:
        with self:
            return _states(self._globals())

    def load(self, states: States) -> None:
        own = own_generators(self.component) if states.keys() - {*GLOBAL_NAMES} else {}
        with self:
            for name, generator in (self._globals() | own).items():
                if name in states:
                    generator.set(states[name])

    @staticmethod
    def _has_gpu(torch: ModuleType) -> bool:
        """`torch.manual_seed` reaches every device, at 100 times the cost of the CPU's alone."""
        return bool(torch.version.cuda or torch.version.hip or torch.backends.mps.is_built())

    def _globals(self) -> dict[str, Generator]:
        return global_generators()


class SharedProcess(OwnProcess):
    """That of a component which shares its process, and yet has global generators of its own.

    They are swapped in for each call. That costs as much as many light steps, so it stops if the
    first calls of the component, and of its other `copies`, draw on none of them.
    """

    def __init__(self, copies: "CopyGroup | None" = None) -> None:
        self._group = copies or CopyGroup()
        # Each copy is watched for half as long as the one before, which bounds the cost.
        self._calls_left = _LEAST_CALLS_WATCHED + (_CALLS_WATCHED >> len(self._group.members))
        self._group.members.append(self)
        self._states: States = {}
        self._holder: Holder | None = None

    @property
    def swaps(self) -> bool:
        return self._calls_left > 0 or bool(self._group.drawn_on)

    def __enter__(self) -> None:
        self._outer = {}
        for name, generator in self._globals().items():
            self._outer[name] = generator.get()
            if name in self._states:
                generator.set(self._states[name])
            else:
                generator.seed(_global_seed(self._seed, name))
                self._states[name] = generator.get()
        self._outer_seed = _TORCH_SEEDER.expect(self._seed)

    def __exit__(self, *_: object) -> None:
        for name, generator in self._globals().items():
            state = generator.get()
            if state != self._states.get(name, state):
                self._group.notice(name)
            self._states[name] = state
            if name in self._outer:
                generator.set(self._outer[name])
        self._calls_left -= 1
        _TORCH_SEEDER.expect(self._outer_seed)

    def seed_globals(self, seed: int) -> None:
        self._seed, self._states = seed, {}

    def isolate(self, holder: Holder | None = None) -> None:
        self._holder = holder = holder or self._holder
        if holder and type(holder.component) is not _Isolated:
            holder.component = _Isolated(holder, self)

    def _globals(self) -> dict[str, Generator]:
        every = global_generators()
        group = self._group
        if self._calls_left > 0 or (group.drawn_on and not group.notices_late_draws):
            return every
        return {name: every[name] for name in group.drawn_on}


class CopyGroup:
    """Copies of one component in one process, and the global generators that they draw on."""

    def __init__(self) -> None:
        self.members: list[SharedProcess] = []
        self.drawn_on: set[str] = set()
        self._untouched: States = {}

    @property
    def notices_late_draws(self) -> bool:
        return bool(self._untouched)

    def notice(self, name: str) -> None:
        if name not in self.drawn_on:
            self.drawn_on.add(name)
            for member in self.members:
                member.isolate()

    def seed_process(self, seed: int) -> None:
        """Seed and watch the process's own generators, which a copy that draws late will use.

        This is only for a worker, where nothing else draws on them.
        """
        OwnProcess().seed_globals(derive(seed, "later episodes"))
        self._untouched = _states(global_generators())

    def drew_late(self) -> bool:
        """Whether a copy has drawn on the process's own generators. If so, none does again."""
        if not self.notices_late_draws:
            return False
        before, self._untouched = self._untouched, _states(global_generators())
        late = [name for name, state in before.items() if state != self._untouched[name]]
        for name in late:
            self.notice(name)
        return bool(late)


class _Isolated:
    """Stands in for a component, for as long as its generators are swapped."""

    def __init__(self, holder: Holder, randomness: SharedProcess) -> None:
        self._holder, self._component, self._randomness = holder, holder.component, randomness

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # as while it is being copied
            raise AttributeError(name)
        found = getattr(self._component, name)
        if not self._randomness.swaps:
            self._holder.component = self._component
            return found

        def isolated(*arguments: Any, **keywords: Any) -> Any:
            with self._randomness:
                return found(*arguments, **keywords)

        isolated.__wrapped__ = found  # type: ignore[attr-defined]
        return isolated if callable(found) else found


def _states(generators: dict[str, Generator]) -> States:
    return {name: plain(generator.get()) for name, generator in generators.items()}


def _global_seed(seed: int, name: str) -> int:
    return derive(seed, "global generator", GLOBAL_NAMES.index(name))


class _TorchSeeder(MetaPathFinder):
    """Seeds torch at the moment of its import, which may come in the middle of any call."""

    _seed: int | None = None

    def expect(self, seed: int | None) -> int | None:
        """Returns the seed that this one replaces."""
        before, self._seed = self._seed, seed
        if "torch" not in sys.modules and self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        return before

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name) if name == "torch" else None
        if spec and spec.loader:
            spec.loader.exec_module = self._and_seed(spec.loader.exec_module)  # type: ignore[method-assign, assignment]
        return spec

    def _and_seed(self, execute: Callable[[ModuleType], None]) -> Callable[[ModuleType], None]:
        def execute_and_seed(torch: ModuleType) -> None:
            execute(torch)
            if self._seed is not None:
                torch.manual_seed(_global_seed(self._seed, "torch"))

        return execute_and_seed


_TORCH_SEEDER = _TorchSeeder()

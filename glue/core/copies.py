"""Many copies of one environment, started and stepped together."""

from array import array
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from .errors import BadValueError, IncompatibleError
from .interfaces import Info, Start, Step
from .random_play import follows_seed
from .slots import EnvironmentSlot
from .spaces import value_bytes
from .spec import TaskSpec
from .values import plain

# Below this, one stacked array is cheaper than many; above it, stacking is just one more copy.
LARGE_OBSERVATION = 1 << 15


class Starts(msgspec.Struct, omit_defaults=True):
    observations: Any
    infos: list[Info | None] | None = None


class Steps(msgspec.Struct, omit_defaults=True):
    """Rewards are little-endian float64, and each flag is one byte."""

    observations: Any
    rewards: bytearray
    terminals: bytearray
    truncations: bytearray
    infos: list[Info | None] | None = None
    finals: list[Start | None] | None = None


def begin(slot: EnvironmentSlot, seed: int | None, options: Info | None, keep_task: bool) -> Start:
    """Start an episode. A task that takes no seed there is initialised with it instead.

    That also draws a new layout. With `keep_task`, a Python task keeps its layout and has its
    generators seeded, unless its episodes come from a stream that glue cannot find.
    """
    if seed is not None and "seed" not in slot.capabilities:
        keep_task = keep_task or "keep_task" in slot.capabilities
        if not (keep_task and slot.randomness.visible and _reseed(slot, seed)):
            _init_again(slot, seed)
        seed = None
    elif seed is not None and slot.randomness.visible:
        if keep_task and not slot.has_started:
            slot.start()  # a task may lay itself out at its first start, from the seed of its init
        slot.randomness.reseed(seed)  # many take a seed, and then draw from another generator
    return slot.start(seed, options or None)


def _reseed(slot: EnvironmentSlot, seed: int) -> bool:
    if slot.can_be_reseeded is None:
        slot.can_be_reseeded = slot.randomness.reseed(seed) or follows_seed(slot)
    if slot.can_be_reseeded:
        _init_again(slot, slot.seed)
        slot.randomness.reseed(seed)
    return slot.can_be_reseeded


def _init_again(slot: EnvironmentSlot, seed: int) -> None:
    before = slot.spec
    slot.cleanup()
    if not slot.init(seed).same_spaces(before):
        raise IncompatibleError("its spaces change with its seed", role="environment")


class Copies:
    def __init__(self, slots: Sequence[EnvironmentSlot]) -> None:
        self.slots = slots

    def init(self, seed: int) -> TaskSpec:
        spec, *_ = [slot.init(seed, copy=False) for slot in self.slots]
        space = spec.observations
        self._stacks = bool(space.shape) and value_bytes(space) < LARGE_OBSERVATION
        return spec

    def start(
        self,
        seeds: Sequence[int | None] | None,
        options: Info | None,
        mask: Sequence[bool] | None,
        keep_task: bool,
    ) -> Starts:
        seeds, mask = self._each(seeds or [None] * len(self.slots)), mask and self._each(mask)
        starts = [
            begin(slot, seeds[number], options, keep_task)
            if not mask or mask[number]
            else Start(None)
            for number, slot in enumerate(self.slots)
        ]
        return Starts([start.observation for start in starts], [start.info for start in starts])

    def step(self, actions: Sequence[Any], restart: bool) -> Steps:
        """A copy whose episode has ended starts again: at once, or in place of its next step."""
        observations, infos = [], []
        rewards, terminals, truncations = array("d"), bytearray(), bytearray()
        finals: list[Start | None] = []
        for slot, action in zip(self.slots, self._each(actions), strict=True):
            step = (
                slot.step(slot.conform_action(action)) if slot.state == "playing" else _first(slot)
            )
            rewards.append(step.reward)
            terminals.append(step.terminal)
            truncations.append(step.truncated)
            if restart:
                ended = step.terminal or step.truncated
                finals.append(Start(plain(step.observation), step.info) if ended else None)
                step = _first(slot) if ended else step
            observations.append(step.observation)
            infos.append(step.info)
        return Steps(
            np.array(observations) if self._stacks else observations,
            bytearray(rewards),
            terminals,
            truncations,
            infos if any(infos) else None,
            finals or None,
        )

    def cleanup(self) -> None:
        for slot in self.slots:
            if slot.state != "new" and not slot.in_call:
                slot.cleanup()

    def _each(self, values: Sequence[Any]) -> Sequence[Any]:
        if len(values) != len(self.slots):
            raise BadValueError(f"{len(values)} values came for {len(self.slots)} copies")
        return values


def _first(slot: EnvironmentSlot) -> Step:
    start = slot.start()
    return Step(0.0, start.observation, False, False, start.info)

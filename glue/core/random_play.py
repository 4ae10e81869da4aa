"""Unrecorded play with random actions: to test a task's seeds, or to use up part of its stream."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
import numpy as np
from gymnasium.spaces import Discrete

from .errors import BadValueError, FailedError, UsageError
from .interfaces import Start, Step
from .slots import EnvironmentSlot
from .spaces import Undeclared

OWN_FAULTS = (FailedError, BadValueError, UsageError)  # after which a task's process lives on

_STEPS_COMPARED = 32

Tick = Callable[[], None]
"""Called before each step. It ends the play by raising."""


def follows_seed(slot: EnvironmentSlot, tick: Tick = lambda: None) -> bool:
    """Whether one seed gives the same short trial twice, so that seeding it brings new episodes.

    A task fails this if it ignores its seed, or has a stream or a counter that glue cannot see.
    One whose spec says that it never repeats is not played at all.
    """
    return not slot.spec.repeatable or trial(slot, 1, tick) == trial(slot, 1, tick)


def seed_draws_a_layout(slot: EnvironmentSlot, tick: Tick) -> bool:
    """Whether a start's seed changes more than the task's generators. If so, this changes it too.

    A Gymnasium task has only that one seed, and may well draw its layout from it.
    """
    if not ("seed" in slot.capabilities and slot.randomness.visible and slot.spec.repeatable):
        return False
    before = trial(slot, 1, tick, at_start=False)
    if trial(slot, 1, tick, at_start=False) != before:
        return False  # it has a stream of its own, which only that seed reaches
    slot.start(2)
    return trial(slot, 1, tick, at_start=False) != before


def trial(slot: EnvironmentSlot, seed: int, tick: Tick, at_start: bool = True) -> bytes:
    """What a few random steps show, once its generators and, if it may be, its start are seeded."""
    slot.randomness.reseed(seed)
    first = slot.start(seed if at_start and "seed" in slot.capabilities else None)
    steps = itertools.islice(_play(slot, first, tick), _STEPS_COMPARED)
    seen = [(getattr(each, "reward", 0), _encoded(each.observation)) for each in steps]
    slot.abandon()
    return _encoded(seen)


def skip(slot: EnvironmentSlot, episodes: int, steps: int, tick: Tick) -> None:
    """Make at least this many starts and steps, which carries a random stream about as far."""
    made = {Start: 0, Step: 0}
    for event in _play(slot, slot.start(), tick):
        made[type(event)] += 1
        if max(made.values()) >= steps:
            break
    for _ in range(episodes - made[Start]):
        tick()
        slot.start()
    slot.abandon()


def _play(slot: EnvironmentSlot, latest: Start | Step, tick: Tick) -> Iterator[Start | Step]:
    """Each start and step from `latest` on. With no actions declared, there are only starts."""
    slot.spec.actions.seed(0)
    while True:
        yield latest
        tick()
        if slot.state != "playing" or isinstance(slot.spec.actions, Undeclared):
            latest = slot.start()
            continue
        try:
            latest = slot.step(_random_action(slot, latest.info or {}))
        except OWN_FAULTS:  # a task may refuse a move that no sound agent would make
            latest = slot.start()


def _random_action(slot: EnvironmentSlot, info: dict[str, Any]) -> Any:
    actions, mask = slot.spec.actions, info.get("action_mask", ())
    if isinstance(actions, Discrete) and np.shape(mask) == (actions.n,):
        return int(actions.sample(np.asarray(mask, bool).astype(np.int8)))
    return slot.conform_action(actions.sample())


def _encoded(value: Any) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=lambda array: np.asarray(array).tobytes())

"""Many copies of one environment, started and stepped together."""

from array import array
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np

from .checked import CheckedEnvironment
from .errors import BadValueError, IncompatibleError, UnsupportedError
from .interfaces import Info, Start, Step, Unwrapped
from .random_play import LONGEST_STAGGER, follows_seed, skip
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
    unwrapped: list[Unwrapped | None] | None = None
    metrics: list[dict[str, float] | None] | None = None


def begin(
    env: CheckedEnvironment, seed: int | None, options: Info | None, keep_task: bool
) -> Start:
    """Start an episode. A task that takes no seed there is initialised with it instead.

    That also draws a new layout. With `keep_task`, a Python task keeps its layout and has its
    generators seeded, unless its episodes come from a stream that glue cannot find.
    """
    if seed is not None and "seed" not in env.capabilities:
        keep_task = keep_task or "keep_task" in env.capabilities
        if not (keep_task and env.randomness.visible and _reseed(env, seed)):
            _init_again(env, seed)
        seed = None
    elif seed is not None and env.randomness.visible:
        if keep_task and not env.has_started:
            env.start()  # a task may lay itself out at its first start, from the seed of its init
        env.randomness.reseed(seed)  # many take a seed, and then draw from another generator
    return env.start(seed, options or None)


def _reseed(env: CheckedEnvironment, seed: int) -> bool:
    if env.can_be_reseeded is None:
        env.can_be_reseeded = env.randomness.reseed(seed) or follows_seed(env)
    if env.can_be_reseeded:
        _init_again(env, env.seed)
        env.randomness.reseed(seed)
    return env.can_be_reseeded


def _init_again(env: CheckedEnvironment, seed: int) -> None:
    before = env.spec
    env.cleanup()
    if not env.init(seed).same_spaces(before):
        raise IncompatibleError("its spaces change with its seed", role="environment")


def diverge(env: CheckedEnvironment, seed: int) -> None:
    """Give a copy episodes of its own, with no seed at a start, and with its layout kept."""
    env.start()  # a task may lay itself out at its first start
    if not (env.randomness.visible and follows_seed(env)):
        skip(env, seed % LONGEST_STAGGER, seed % LONGEST_STAGGER, lambda: None)
    env.randomness.reseed(seed)
    env.abandon()


# What may be done to the copies of a batch, besides starting and stepping them.
CALLS: dict[str, Callable[..., Any]] = {
    "attribute": CheckedEnvironment.attribute,
    "diverge": diverge,
    "load": CheckedEnvironment.load,
    "load_wrappers": CheckedEnvironment.load_wrappers,
    "message": CheckedEnvironment.message,
    "metrics": CheckedEnvironment.metrics,
    "render": CheckedEnvironment.render,
    "save": CheckedEnvironment.save,
    "save_wrappers": CheckedEnvironment.save_wrappers,
}


class EnvironmentBatch:
    def __init__(self, copies: Sequence[CheckedEnvironment]) -> None:
        self.copies = copies

    def init(self, seed: int) -> TaskSpec:
        spec, *_ = [env.init(seed, copy=False) for env in self.copies]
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
        seeds, mask = self._each(seeds or [None] * len(self.copies)), mask and self._each(mask)
        starts = [
            begin(env, seeds[number], options, keep_task)
            if not mask or mask[number]
            else Start(None)
            for number, env in enumerate(self.copies)
        ]
        return Starts([start.observation for start in starts], [start.info for start in starts])

    def step(
        self, actions: Sequence[Any], restart: bool, metrics: bool, abandon: Sequence[int]
    ) -> Steps:
        """A copy whose episode has ended starts again: at once, or in place of its next step.

        So does each that is numbered in `abandon`. With `metrics`, an end brings those too.
        """
        for number in abandon:
            self.copies[number % len(self.copies)].abandon()
        observations, infos = [], []
        unwrapped: list[Unwrapped | None] = []
        measured: list[dict[str, float] | None] = []
        rewards, terminals, truncations = array("d"), bytearray(), bytearray()
        finals: list[Start | None] = []
        for env, action in zip(self.copies, self._each(actions), strict=True):
            step = env.step(env.conform_action(action)) if env.state == "playing" else _first(env)
            rewards.append(step.reward)
            terminals.append(step.terminal)
            truncations.append(step.truncated)
            unwrapped.append(step.unwrapped)
            if metrics:
                measured.append(env.metrics() if step.terminal or step.truncated else None)
            if restart:
                ended = step.terminal or step.truncated
                finals.append(Start(plain(step.observation), step.info) if ended else None)
                step = _first(env) if ended else step
            observations.append(step.observation)
            infos.append(step.info)
        return Steps(
            np.array(observations) if self._stacks else observations,
            bytearray(rewards),
            terminals,
            truncations,
            infos if any(infos) else None,
            finals if any(finals) else None,
            unwrapped if any(unwrapped) else None,
            measured if any(measured) else None,
        )

    def call(self, call: str, arguments: Sequence[Sequence[Any] | None]) -> list[Any]:
        """Make one of CALLS on each copy that has arguments."""
        if call not in CALLS:
            raise UnsupportedError(f"a batch has no call {call[:80]!r}")
        pairs = zip(self.copies, self._each(arguments), strict=True)
        return [None if given is None else CALLS[call](env, *given) for env, given in pairs]

    def cleanup(self) -> None:
        for env in self.copies:
            if env.state != "new" and not env.in_call:
                env.cleanup()

    def _each(self, values: Sequence[Any]) -> Sequence[Any]:
        if len(values) != len(self.copies):
            raise BadValueError(f"{len(values)} values came for {len(self.copies)} copies")
        return values


def _first(env: CheckedEnvironment) -> Step:
    start = env.start()
    return Step(0.0, start.observation, False, False, start.info)

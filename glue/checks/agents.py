"""The checks on an agent, on a made-up task in the first spaces that it accepts."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from ..core.errors import IncompatibleError, UnsupportedError
from ..core.interfaces import Info
from ..core.slots import AgentSlot
from ..core.spec import TaskSpec
from .bench import (
    Bench,
    Check,
    NotExercisedError,
    clean_exit,
    require,
    require_refusals,
    require_same,
    speed,
)

_EPISODE = 7
_TASKS = (
    TaskSpec(Discrete(6), Discrete(3)),
    TaskSpec(Box(-1, 1, (4,)), Discrete(3)),
    TaskSpec(Box(-1, 1, (4,)), Box(-1, 1, (2,))),
    TaskSpec(Box(0, 255, (84, 84, 3), np.uint8), Discrete(3)),
)


def _init(slot: AgentSlot) -> AgentSlot:
    for task in _TASKS:
        with suppress(IncompatibleError):
            slot.init(task, 1)
            return slot
    raise NotExercisedError("it refused every task that was offered")


@contextmanager
def _agent(bench: Bench, lane: bool = False) -> Iterator[AgentSlot]:
    with bench.guest(lane) as guest:
        yield _init(guest.agent())


def _play(
    slot: AgentSlot, episodes: int = 20, terminal: bool = True, info: Info | None = None
) -> list[Any]:
    """Its actions, for the same observations and rewards each time."""
    space, rng, actions = slot.spec.observations, np.random.default_rng(0), []
    space.seed(0)
    for _ in range(episodes):
        first, *middle, last = (
            slot.conform_observation(space.sample()) for _ in range(_EPISODE + 1)
        )
        actions.append(slot.start(first, info))
        actions += [slot.step(float(rng.normal()), observation, info) for observation in middle]
        slot.end(float(rng.normal()), last, terminal, info)
    return actions


def _values(bench: Bench) -> str:
    with _agent(bench) as slot:
        for action in _play(slot):
            require(action in slot.spec.actions, f"action {action} is outside {slot.spec.actions}")
        return slot.spec.name_spaces()


def _same_seed(bench: Bench) -> None:
    plays = []
    for _ in range(2):
        with _agent(bench) as slot:
            plays.append(_play(slot))
    require_same(plays[0], plays[1], "two processes with one seed")


def _cut_off(bench: Bench) -> None:
    with _agent(bench) as slot:
        _play(slot, terminal=False)
        slot.start(slot.conform_observation(slot.spec.observations.sample()), None)
        _play(slot, 1)


def _init_again(bench: Bench) -> None:
    with _agent(bench) as slot:
        first = _play(slot)
        require_same(first, _play(_init(slot)), "the first init and a later one, with one seed")
        slot.cleanup()
        require_same(first, _play(_init(slot)), "the first init and one after a cleanup")


def _refusals(bench: Bench) -> None:
    with bench.guest() as guest:
        slot = _init(guest.agent())
        require_refusals(
            guest, "agent_step", {"reward": 0.0, "observation": slot.spec.observations.sample()}
        )
        _play(slot, 1)


def _info(bench: Bench) -> None:
    bench.need("info")
    with _agent(bench) as slot:
        _play(slot, 2, info={"a key that it does not know": [1]})


def _message(bench: Bench) -> None:
    bench.need("message")
    with _agent(bench) as slot, suppress(UnsupportedError):
        slot.message("a message that it does not know")


def _metrics(bench: Bench) -> str:
    bench.need("metrics")
    with _agent(bench) as slot:
        _play(slot, 1)
        return ", ".join(slot.metrics())


def _freeze(bench: Bench) -> None:
    bench.need("freeze")
    plays = []
    for frozen_episodes in (0, 20):
        with _agent(bench) as slot:
            _play(slot)
            slot.freeze(True)
            _play(slot, frozen_episodes)
            slot.freeze(False)
            plays.append(_play(slot))
    require_same(plays[0], plays[1], "training with and without frozen episodes")


def _save(bench: Bench) -> None:
    bench.need("save")
    with _agent(bench) as slot:
        _play(slot)
        state, expected = slot.save(), _play(slot)
    with _agent(bench) as slot:
        slot.load(state)
        require_same(expected, _play(slot), "the original and a loaded copy")


def _lane(bench: Bench) -> None:
    bench.need("lane")
    with bench.guest(lane=True) as guest:
        _play(_init(guest.agent()))
        require(guest.connection.link.has_lane, "it refused the lane")


def _speed(bench: Bench) -> str:
    with _agent(bench, lane=True) as slot:
        observation = slot.conform_observation(slot.spec.observations.sample())
        slot.start(observation, None)
        return speed(lambda count: [slot.step(0.0, observation, None) for _ in range(count)])


CHECKS = (
    Check(
        "values",
        _values,
        "Return actions in the spec's space, or refuse the task as 'incompatible'.",
    ),
    Check("same seed", _same_seed, "Draw every random number from agent_init's seed."),
    Check(
        "cut-off", _cut_off, "Accept an end that is not terminal, and a start during an episode."
    ),
    Check(
        "init again",
        _init_again,
        "Let agent_init forget everything, with or without a cleanup first.",
    ),
    Check(
        "refusals",
        _refusals,
        "Answer an unknown call with 'unsupported', and a step before a start with 'order'.",
    ),
    Check("clean exit", clean_exit, "Reply to bye, and then exit with status 0."),
    Check("info", _info, "Ignore keys of info that it does not know."),
    Check(
        "message",
        _message,
        "Answer a message that it does not know with nil, or with 'unsupported'.",
    ),
    Check("metrics", _metrics, "Return a map from names to numbers."),
    Check(
        "freeze", _freeze, "While frozen, learn nothing, and leave training's random streams alone."
    ),
    Check("save", _save, "Save everything that it has learned, random streams included."),
    Check("lane", _lane, "Follow protocol.md on the lane, or do not announce it."),
    Check("speed", _speed, "Mend the failure above."),
)

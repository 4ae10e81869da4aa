"""The checks on an environment."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from gymnasium import spaces

from ..core.copies import Starts, Steps
from ..core.errors import UnsupportedError
from ..core.interfaces import Step
from ..core.slots import EnvironmentSlot
from ..core.spaces import Undeclared
from ..core.spec import TaskSpec
from ..core.values import brief
from ..protocol.caller import reply_decoder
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

_STEPS, _LONGEST_EPISODE = 500, 100_000


@contextmanager
def _task(bench: Bench, lane: bool = False) -> Iterator[EnvironmentSlot]:
    with bench.guest(lane) as guest:
        slot = guest.environment()
        if isinstance(slot.init(1).actions, Undeclared):
            raise NotExercisedError("it declares no actions; add -p action_space=...")
        yield slot


def _walk(slot: EnvironmentSlot, steps: int = _STEPS, seed: int | None = None) -> list[Step]:
    """Random play, the same each time. A start appears as a step with no reward."""
    slot.spec.actions.seed(0)
    seen = [Step(0.0, slot.start(seed).observation, False)]
    while len(seen) < steps:
        if slot.state == "playing":
            step = slot.step(slot.conform_action(slot.spec.actions.sample()))
            seen.append(Step(step.reward, step.observation, step.terminal, step.truncated))
        else:
            seen.append(Step(0.0, slot.start().observation, False))
    return seen


def _repeatable(slot: EnvironmentSlot) -> EnvironmentSlot:
    if not slot.spec.repeatable:
        raise NotExercisedError("its spec says that a seed does not repeat it")
    return slot


def _values(bench: Bench) -> None:
    with _task(bench) as slot:
        total, (low, high) = 0.0, slot.spec.returns or (-np.inf, np.inf)
        for step in _walk(slot):
            space = slot.spec.observations
            require(
                step.observation in space,
                f"observation {brief(step.observation)} is outside {space}",
            )
            total += step.reward
            if step.terminal or step.truncated:
                require(
                    low - 1e-9 <= total <= high + 1e-9,
                    f"a return of {total} is outside {low} to {high}",
                )
                total = 0.0


def _same_seed(bench: Bench) -> None:
    walks = []
    for _ in range(2):
        with _task(bench) as slot:
            walks.append(_walk(_repeatable(slot)))
    require_same(walks[0], walks[1], "two processes with one seed")


def _episodes_end(bench: Bench) -> str:
    with _task(bench) as slot:
        slot.start()
        for steps in range(1, _LONGEST_EPISODE + 1):
            slot.step(slot.conform_action(slot.spec.actions.sample()))
            if slot.state != "playing":
                return f"after {steps:,} random steps"
        if not slot.spec.episodic:
            raise NotExercisedError("its spec says that it is not episodic")
    require(False, f"no end in {_LONGEST_EPISODE:,} random steps")
    return ""


def _cut_off(bench: Bench) -> None:
    with _task(bench) as slot:
        firsts, lasts = [], []
        for _ in range(30):
            first, *_, last = _walk(slot, 3)
            firsts.append(brief(first.observation))
            lasts.append(brief(last.observation))
        stuck = firsts[1:] == lasts[:-1] and firsts != lasts
        require(not stuck, "a start during an episode carried on from where that had got to")


def _init_again(bench: Bench) -> None:
    with _task(bench) as slot:
        first, spec = _walk(slot), slot.spec
        for tidy in (False, True):
            if tidy:
                slot.cleanup()
            require(slot.init(1).same_spaces(spec), "its spaces changed")
            again = _walk(slot)
            if spec.repeatable:
                require_same(first, again, "the first init and a later one, with one seed")


def _refusals(bench: Bench) -> None:
    with bench.guest() as guest:
        slot = guest.environment()
        actions = slot.init(1).actions
        require_refusals(
            guest,
            "env_step",
            {"action": 0 if isinstance(actions, Undeclared) else actions.sample()},
        )
        slot.start()


def _episode_seed(bench: Bench) -> None:
    bench.need("seed")
    with _task(bench) as slot:
        require_same(
            _walk(_repeatable(slot), seed=5), _walk(slot, seed=5), "two starts with one seed"
        )


def _options(bench: Bench) -> None:
    bench.need("options")
    with _task(bench) as slot:
        slot.start(options={})


def _message(bench: Bench) -> None:
    bench.need("message")
    with _task(bench) as slot, suppress(UnsupportedError):
        slot.message("a message that it does not know")


def _metrics(bench: Bench) -> str:
    bench.need("metrics")
    with _task(bench) as slot:
        _walk(slot, 20)
        return ", ".join(slot.metrics())


def _render(bench: Bench) -> None:
    bench.need("render")
    with _task(bench) as slot:
        slot.start()
        text, picture = slot.render("text"), slot.render("picture")
    if text is None and picture is None:
        raise NotExercisedError("it drew nothing")
    require(text is None or isinstance(text, str), f"its text is {brief(text)}")
    is_image = getattr(picture, "dtype", None) == np.uint8 and picture.shape[2:] == (3,)
    require(picture is None or is_image, f"its picture is {brief(picture)}")


def _save(bench: Bench) -> None:
    bench.need("save")
    with _task(bench) as slot:
        _walk(_repeatable(slot))
        state, expected = slot.save(), _walk(slot)
    with _task(bench) as slot:
        slot.load(state)
        require_same(expected, _walk(slot), "the original and a loaded copy")


def _lane(bench: Bench) -> None:
    bench.need("lane")
    with _task(bench) as slot:
        expected = _walk(slot)
    with bench.guest(lane=True) as guest:
        slot = guest.environment()
        slot.init(1)
        require(guest.connection.link.has_lane, "it refused the lane")
        found = _walk(slot)
    if slot.spec.repeatable:
        require_same(expected, found, "ZeroMQ and the lane")


def _batch(bench: Bench) -> None:
    bench.need("batch")
    with _task(bench) as slot:
        expected = _walk(_repeatable(slot))
    with bench.guest() as guest:
        call = guest.connection.caller.call
        actions: spaces.Space[Any] = TaskSpec.from_data(
            call("batch_init", {"seed": 1, "count": 2})["spec"]
        ).actions
        actions.seed(0)
        started = call("batch_start", {}, reply_decoder(Starts)).observations
        walks = [[Step(0.0, slot.conform_observation(first), False)] for first in started]
        action = None
        for last in expected[:-1]:
            action = action if last.terminal or last.truncated else actions.sample()
            steps = call("batch_step", {"actions": [action] * 2}, reply_decoder(Steps))
            for copy, walk in enumerate(walks):
                observation = slot.conform_observation(steps.observations[copy])
                flags = bool(steps.terminals[copy]), bool(steps.truncations[copy])
                walk.append(Step(float(np.frombuffer(steps.rewards)[copy]), observation, *flags))
    for walk in walks:
        require_same(expected, walk, "one copy alone and one in a batch")


def _speed(bench: Bench) -> str:
    with _task(bench, lane=True) as slot:
        actions = [slot.conform_action(slot.spec.actions.sample()) for _ in range(100)]
        return speed(
            lambda count: [
                slot.step(actions[n % 100]) if slot.state == "playing" else slot.start()
                for n in range(count)
            ]
        )


CHECKS = (
    Check(
        "values",
        _values,
        "Keep observations and returns within what env_init declares, or widen that.",
    ),
    Check(
        "same seed",
        _same_seed,
        "Draw every random number from env_init's seed, or set repeatable to false.",
    ),
    Check(
        "episodes end",
        _episodes_end,
        "Truncate episodes at a step limit, or set episodic to false.",
    ),
    Check("cut-off", _cut_off, "Reset everything in env_start, even when an episode is under way."),
    Check(
        "init again",
        _init_again,
        "Let env_init start afresh each time, with or without a cleanup first.",
    ),
    Check(
        "refusals",
        _refusals,
        "Answer an unknown call with 'unsupported', and a step before a start with 'order'.",
    ),
    Check("clean exit", clean_exit, "Reply to bye, and then exit with status 0."),
    Check(
        "seed", _episode_seed, "Seed every random stream from env_start's seed, when there is one."
    ),
    Check("options", _options, "Accept a map of options in env_start, even an empty one."),
    Check(
        "message",
        _message,
        "Answer a message that it does not know with nil, or with 'unsupported'.",
    ),
    Check("metrics", _metrics, "Return a map from names to numbers."),
    Check(
        "render",
        _render,
        "Return a string for text, and a height x width x 3 uint8 array for picture.",
    ),
    Check("save", _save, "Save everything that later episodes depend on, random streams included."),
    Check("lane", _lane, "Follow protocol.md on the lane, or do not announce it."),
    Check(
        "batch", _batch, "Keep each copy's state apart from the others', or do not announce batch."
    ),
    Check("speed", _speed, "Mend the failure above."),
)

"""The checks on an environment."""

import dataclasses
import itertools
from collections.abc import Callable
from difflib import get_close_matches
from typing import Any

import numpy as np

from ..core.copies import Starts, Steps
from ..core.interfaces import Step
from ..core.slots import EnvironmentSlot
from ..core.spaces import Undeclared
from ..core.spec import TaskSpec
from ..core.values import brief
from ..processes.guest import Guest
from ..protocol.caller import reply_decoder
from .bench import CheckFailedError, NotExercisedError, check, require, require_same
from .common import Suite

_STEPS, _LONGEST_EPISODE = 500, 100_000


def _sample(slot: EnvironmentSlot) -> Any:
    return slot.conform_action(slot.spec.actions.sample())


class EnvironmentSuite(Suite[EnvironmentSlot]):
    def slot_of(self, guest: Guest) -> EnvironmentSlot:
        return guest.environment()

    def init(self, slot: EnvironmentSlot) -> EnvironmentSlot:
        if isinstance(slot.init(1).actions, Undeclared):
            raise NotExercisedError("it declares no actions; add -p action_space=...")
        return slot

    def play(
        self, slot: EnvironmentSlot, steps: int = _STEPS, seed: int | None = None
    ) -> list[Step]:
        """A start appears as a step with no reward."""
        slot.spec.actions.seed(0)
        seen = [Step(0.0, slot.start(seed).observation, False)]
        while len(seen) < steps:
            if slot.state == "playing":
                step = slot.step(_sample(slot))
                seen.append(Step(step.reward, step.observation, step.terminal, step.truncated))
            else:
                seen.append(Step(0.0, slot.start().observation, False))
        return seen

    def early_step(self, slot: EnvironmentSlot) -> tuple[str, dict[str, Any]]:
        return "env_step", {"action": _sample(slot)}

    def stepper(self, slot: EnvironmentSlot) -> Callable[[], object]:
        actions = itertools.cycle([_sample(slot) for _ in range(100)])
        return lambda: slot.step(next(actions)) if slot.state == "playing" else slot.start()

    @check("spelling", "Correct the key: glue ignores any that it does not know.")
    def spelling(self) -> None:
        with self.bench.guest() as guest:
            given = guest.connection.caller.fetch("env_init", {"seed": 1}, "spec").keys()
        known = {field.name for field in dataclasses.fields(TaskSpec)}
        for key in given - known:
            for meant in get_close_matches(key, known - given, n=1, cutoff=0.8):
                raise CheckFailedError(f"its spec has the key {key!r}; did you mean {meant!r}?")

    @check("values", "Keep observations and returns within what env_init declares, or widen that.")
    def values(self) -> None:
        with self.fresh() as slot:
            space, total = slot.spec.observations, 0.0
            low, high = slot.spec.returns or (-np.inf, np.inf)
            for step in self.play(slot):
                seen, total = step.observation, total + step.reward
                require(seen in space, f"observation {brief(seen)} is outside {space}")
                if step.terminal or step.truncated:
                    within = low - 1e-9 <= total <= high + 1e-9
                    require(within, f"a return of {total} is outside {low} to {high}")
                    total = 0.0

    @check("episodes end", "Truncate episodes at a step limit, or set episodic to false.")
    def episodes_end(self) -> str:
        with self.fresh() as slot:
            slot.start()
            for steps in range(1, _LONGEST_EPISODE + 1):
                slot.step(_sample(slot))
                if slot.state != "playing":
                    return f"after {steps:,} random steps"
        if not slot.spec.episodic:
            raise NotExercisedError("its spec says that it is not episodic")
        raise CheckFailedError(f"no end in {_LONGEST_EPISODE:,} random steps")

    @check("cut-off", "Reset everything in env_start, even when an episode is under way.")
    def cut_off(self) -> None:
        with self.fresh() as slot:
            walks = [self.play(slot, 3) for _ in range(30)]
        firsts, lasts = ([brief(walk[end].observation) for walk in walks] for end in (0, -1))
        stuck = firsts[1:] == lasts[:-1] and firsts != lasts
        require(not stuck, "a start during an episode carried on from where that had got to")

    @check("seed", "Let env_start reset everything, and seed every random stream.", needs="seed")
    def episode_seed(self) -> None:
        with self.fresh(repeatable=True) as slot:
            require_same(
                self.play(slot, seed=5), self.play(slot, seed=5), "two starts with one seed"
            )

    @check("options", "Accept a map of options in env_start, even an empty one.", needs="options")
    def options(self) -> None:
        with self.fresh() as slot:
            slot.start(options={})

    @check("render", "Return a string, or a height x width x 3 uint8 picture.", needs="render")
    def render(self) -> None:
        with self.fresh() as slot:
            slot.start()
            text, picture = slot.render("text"), slot.render("picture")
        if text is None and picture is None:
            raise NotExercisedError("it drew nothing")
        require(text is None or isinstance(text, str), f"its text is {brief(text)}")
        is_image = getattr(picture, "dtype", None) == np.uint8 and picture.shape[2:] == (3,)
        require(picture is None or is_image, f"its picture is {brief(picture)}")

    @check("batch", "Keep each copy's state to itself, or do not announce batch.", needs="batch")
    def batch(self) -> None:
        with self.fresh(repeatable=True) as slot:
            expected = self.play(slot)
        with self.bench.guest() as guest:
            call, conform = guest.connection.caller.call, slot.conform_observation
            call("batch_init", {"seed": 1, "count": 2})
            slot.spec.actions.seed(0)
            started = call("batch_start", {}, reply_decoder(Starts)).observations
            walks, action = [[Step(0.0, conform(first), False)] for first in started], None
            for last in expected[:-1]:
                action = action if last.terminal or last.truncated else _sample(slot)
                steps = call("batch_step", {"actions": [action] * 2}, reply_decoder(Steps))
                for copy, walk in enumerate(walks):
                    reward = float(np.frombuffer(steps.rewards)[copy])
                    flags = bool(steps.terminals[copy]), bool(steps.truncations[copy])
                    walk.append(Step(reward, conform(steps.observations[copy]), *flags))
        for walk in walks:
            require_same(expected, walk, "one copy alone and one in a batch")

"""The checks on an environment."""

import dataclasses
import itertools
from collections.abc import Callable
from difflib import get_close_matches
from typing import Any

import numpy as np

from ..core.batch import Starts, Steps
from ..core.checked import CheckedEnvironment
from ..core.interfaces import Step
from ..core.spaces import Undeclared
from ..core.spec import TaskSpec
from ..core.values import brief
from ..protocol.caller import reply_decoder
from .suite import CheckFailedError, NotExercisedError, Suite, check, require, require_same

_STEPS, _LONGEST_EPISODE = 500, 100_000


def _sample(env: CheckedEnvironment) -> Any:
    return env.conform_action(env.spec.actions.sample())


class EnvironmentSuite(Suite[CheckedEnvironment]):
    def init(self, env: CheckedEnvironment) -> CheckedEnvironment:
        if isinstance(env.init(1).actions, Undeclared):
            raise NotExercisedError("it declares no actions; add -p action_space=...")
        return env

    def play(
        self, env: CheckedEnvironment, steps: int = _STEPS, seed: int | None = None
    ) -> list[Step]:
        """A start appears as a step with no reward."""
        env.spec.actions.seed(0)
        seen = [Step(0.0, env.start(seed).observation, False)]
        while len(seen) < steps:
            if env.state == "playing":
                step = env.step(_sample(env))
                seen.append(Step(step.reward, step.observation, step.terminal, step.truncated))
            else:
                seen.append(Step(0.0, env.start().observation, False))
        return seen

    def early_step(self, env: CheckedEnvironment) -> tuple[str, dict[str, Any]]:
        return "env_step", {"action": _sample(env)}

    def stepper(self, env: CheckedEnvironment) -> Callable[[], object]:
        actions = itertools.cycle([_sample(env) for _ in range(100)])
        return lambda: env.step(next(actions)) if env.state == "playing" else env.start()

    @check("spelling", "Correct the key: glue ignores any that it does not know.")
    def spelling(self) -> None:
        with self.context.open() as handle:
            given = handle.caller.fetch("env_init", {"seed": 1}, "spec").keys()
        known = {field.name for field in dataclasses.fields(TaskSpec)}
        for key in given - known:
            for meant in get_close_matches(key, known - given, n=1, cutoff=0.8):
                raise CheckFailedError(f"its spec has the key {key!r}; did you mean {meant!r}?")

    @check("values", "Keep observations and returns within what env_init declares, or widen that.")
    def values(self) -> None:
        with self.fresh() as env:
            space, total = env.spec.observations, 0.0
            low, high = env.spec.returns or (-np.inf, np.inf)
            for step in self.play(env):
                seen, total = step.observation, total + step.reward
                require(seen in space, f"observation {brief(seen)} is outside {space}")
                if step.terminal or step.truncated:
                    within = low - 1e-9 <= total <= high + 1e-9
                    require(within, f"a return of {total} is outside {low} to {high}")
                    total = 0.0

    @check("episodes end", "Truncate episodes at a step limit, or set episodic to false.")
    def episodes_end(self) -> str:
        with self.fresh() as env:
            env.start()
            for steps in range(1, _LONGEST_EPISODE + 1):
                env.step(_sample(env))
                if env.state != "playing":
                    return f"after {steps:,} random steps"
        if not env.spec.episodic:
            raise NotExercisedError("its spec says that it is not episodic")
        raise CheckFailedError(f"no end in {_LONGEST_EPISODE:,} random steps")

    @check("cut-off", "Reset everything in env_start, even when an episode is under way.")
    def cut_off(self) -> None:
        with self.fresh() as env:
            walks = [self.play(env, 3) for _ in range(30)]
        firsts, lasts = ([brief(walk[end].observation) for walk in walks] for end in (0, -1))
        stuck = firsts[1:] == lasts[:-1] and firsts != lasts
        require(not stuck, "a start during an episode carried on from where that had got to")

    @check("seed", "Let env_start reset everything, and seed every random stream.", needs="seed")
    def episode_seed(self) -> None:
        with self.fresh(repeatable=True) as env:
            require_same(self.play(env, seed=5), self.play(env, seed=5), "two starts with one seed")

    @check("options", "Accept a map of options in env_start, even an empty one.", needs="options")
    def options(self) -> None:
        with self.fresh() as env:
            env.start(options={})

    @check("render", "Return a string, or a height x width x 3 uint8 picture.", needs="render")
    def render(self) -> None:
        with self.fresh() as env:
            env.start()
            text, picture = env.render("text"), env.render("picture")
        if text is None and picture is None:
            raise NotExercisedError("it drew nothing")
        require(text is None or isinstance(text, str), f"its text is {brief(text)}")
        is_image = getattr(picture, "dtype", None) == np.uint8 and picture.shape[2:] == (3,)
        require(picture is None or is_image, f"its picture is {brief(picture)}")

    @check("batch", "Keep each copy's state to itself, or do not announce batch.", needs="batch")
    def batch(self) -> None:
        with self.fresh(repeatable=True) as env:
            expected = self.play(env)
        with self.context.open() as handle:
            call, conform = handle.caller.call, env.conform_observation
            call("batch_init", {"seed": 1, "count": 2})
            env.spec.actions.seed(0)
            started = call("batch_start", {}, reply_decoder(Starts)).observations
            walks, action = [[Step(0.0, conform(first), False)] for first in started], None
            for last in expected[:-1]:
                action = action if last.terminal or last.truncated else _sample(env)
                steps = call("batch_step", {"actions": [action] * 2}, reply_decoder(Steps))
                for copy, walk in enumerate(walks):
                    reward = float(np.frombuffer(steps.rewards)[copy])
                    flags = bool(steps.terminals[copy]), bool(steps.truncations[copy])
                    walk.append(Step(reward, conform(steps.observations[copy]), *flags))
        for walk in walks:
            require_same(expected, walk, "one copy alone and one in a batch")

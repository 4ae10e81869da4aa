"""The instance of the task on which a frozen agent is evaluated.

It must be the task as training has it, and play episodes that training has not seen. A second
instance can, and leaves training undisturbed, if the task saves or takes a seed for each episode.
Otherwise it would replay training, and so the training instance is used, between its episodes.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal, NamedTuple

from ..core.checked import CheckedEnvironment
from ..core.errors import GlueError
from ..core.random_play import OWN_FAULTS, Tick, follows_seed, seed_draws_a_layout, trial
from ..core.randomness import States
from ..protocol.codec import pack, unpack
from .components import RunComponents
from .training_task import EnvironmentHandle

# Past these, the calls that set the task up are no longer kept for a second instance.
_MOST_CALLS = 10_000
_MOST_BYTES = 64 << 20


class EvaluationTask(NamedTuple):
    env: CheckedEnvironment
    is_second: bool
    takes_seeds: bool


class _Call(NamedTuple):
    verb: Literal["init", "start", "message"]
    value: Any = None


class Evaluator:
    """Provides the instances for the run's current environment."""

    def __init__(self, components: RunComponents, tick: Tick) -> None:
        self._components, self._tick = components, tick
        self._env = env = components.env
        self._second: EnvironmentHandle | None = None
        self._history: list[_Call] = []
        self._bytes = self._repeated = 0
        self._started = self._began_alike = False
        self._generators_at_init: States = {}
        self._copied_at: tuple[int, int] | None = None
        capabilities = {*env.checked.capabilities}
        self._takes_seeds = "seed" in capabilities
        shares_process = env.ref.is_python and components.plan.transport == "inprocess"
        is_alone = env.ref.form == "served" or (shares_process and "batch" not in capabilities)
        self._needs_no_second = is_alone or not capabilities & {"save", "seed"}

    def note_init(self) -> None:
        self.close()
        if self._needs_no_second:
            return
        if self._history and self._history[-1].verb == "init":
            self._history.pop()
        self._history.append(_Call("init", self._env.checked.seed))
        self._started, self._generators_at_init = False, self._env.checked.randomness.save()

    def send_message(self, message: Any) -> Any:
        """Pass it to the training instance, and keep it for a second one."""
        env = self._env.checked
        if self._needs_no_second:
            return env.message(message)
        # A message may make the task draw, as for a new goal, and a second must draw the same.
        packed = pack((message, env.randomness.save()))
        answer = env.message(message)
        if not self._started and env.state != "new" and _has_started(env):
            self._history.append(_Call("start"))
            self._started = True
        self._history.append(_Call("message", packed))
        self._bytes += len(packed)
        if len(self._history) > _MOST_CALLS or self._bytes > _MOST_BYTES:
            self._do_without_second()
        return answer

    @contextmanager
    def instance(self, seed: int) -> Iterator[EvaluationTask]:
        env = self._env.checked
        if second := self._ready_second(seed):
            yield EvaluationTask(second, True, self._takes_seeds)
        elif self._env.ref.form == "served" and self._takes_seeds and env.randomness.visible:
            states = env.randomness.save()  # a server has one instance, so put that back as it was
            yield EvaluationTask(env, False, True)
            env.randomness.load(states)
        else:
            yield EvaluationTask(env, False, False)

    def close(self) -> None:
        second, self._second = self._second, None
        self._repeated, self._copied_at = 0, None
        if second:
            self._components.close_one(second)

    def _ready_second(self, seed: int) -> CheckedEnvironment | None:
        if self._needs_no_second:
            return None
        is_new, choice, first_seed = self._second is None, self._env.choice, self._env.options.seed
        if self._second is None:
            with self._components.opening(
                "environment", choice, first_seed, "evaluation"
            ) as second:
                self._second = second
        env = self._second.checked
        if "save" in env.capabilities:
            self._copy_state(env)
        elif not self._follows_training(env, is_new):
            self._do_without_second()
            return None
        env.randomness.reseed(seed)  # or it might play the episodes that training plays
        return env

    def _follows_training(self, env: CheckedEnvironment, is_new: bool) -> bool:
        with suppress(*OWN_FAULTS):
            self._repeat_calls(env)
            return not is_new or (self._began_alike and self._follows_seeds(env))
        return False

    def _copy_state(self, env: CheckedEnvironment) -> None:
        training = self._env.checked
        if (moment := (training.steps_played, len(self._history))) == self._copied_at:
            return  # it plays on from where it is, and so does not repeat the last evaluation
        if env.abandoned:  # a state cannot be loaded during an episode
            self._repeated = 0
        self._repeat_calls(env, lenient=True)
        if _has_started(training):
            env.load(training.save())
        self._copied_at = moment

    def _repeat_calls(self, env: CheckedEnvironment, lenient: bool = False) -> None:
        """With `lenient`, a saved state is to follow, which makes up for any call that fails."""
        for verb, value in self._history[self._repeated :]:
            if verb == "init":
                env.init(value)
                # A generator that was made with no seed has drawn another layout.
                ours, theirs = env.randomness.save(), self._generators_at_init
                self._began_alike = all(theirs.get(k, state) == state for k, state in ours.items())
            elif verb == "message":
                message, generators = unpack(value)
                env.randomness.load(generators)
                with suppress(*OWN_FAULTS if lenient else ()):
                    env.message(message)
            elif not lenient:
                env.start()
        self._repeated = len(self._history)
        env.abandon()

    def _follows_seeds(self, env: CheckedEnvironment) -> bool:
        def afresh(seed: int) -> bytes:
            self._begin_again(env)
            return trial(env, seed, self._tick)

        env.start()  # as training began, since a task may lay itself out at its first start
        if seed_draws_a_layout(env, self._tick):
            self._takes_seeds = False  # so its generators alone will be seeded
            self._begin_again(env)
            return True
        # A task may also carry something from one episode to the next, and still follow seeds.
        return follows_seed(env, self._tick) or afresh(1) == afresh(1) != afresh(2)

    def _begin_again(self, env: CheckedEnvironment) -> None:
        self._repeated = 0
        self._repeat_calls(env)
        env.start()
        env.abandon()

    def _do_without_second(self) -> None:
        self._needs_no_second = True
        self._history.clear()
        with suppress(GlueError):
            self.close()


def _has_started(env: CheckedEnvironment) -> bool:
    return env.has_started or env.episodes_played > 0

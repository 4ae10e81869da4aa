"""The copies of a run's task, on which a trainer learns.

The run's own instance of the task is then not trained on. It stands for the copies in evaluation
and in checkpoints, and so is brought up to date with the first of them.
"""

from collections.abc import Callable
from typing import Any, cast

from gymnasium.vector import AutoresetMode

from ..components.handle import ComponentHandle
from ..core import random_play
from ..core.checked import CheckedEnvironment
from ..core.interfaces import Info
from ..core.random_play import Tick
from ..core.randomness import CopyGroup, SharedProcess
from ..core.seeds import derive
from ..core.spec import TaskSpec
from ..system.processes import core_count
from ..vector.copies import Copies
from ..vector.workers import Handle, Worker, start_workers

EnvironmentHandle = ComponentHandle[CheckedEnvironment]
OpenCopy = Callable[[SharedProcess | None], EnvironmentHandle]

_USED = ("message", "metrics", "save")


class RunCopies:
    """Making one starts the processes. `open_copy` opens one here if it is given a randomness."""

    vector: Copies
    first_seeds: list[int | None]

    def __init__(self, own: EnvironmentHandle, count: int, is_here: bool, open_copy: OpenCopy):
        self._own, self._count, self._is_here, self._open = own, count, is_here, open_copy
        self.handles: list[EnvironmentHandle] = []
        self._group = CopyGroup()
        self._workers: list[Worker] = []
        self._spare: list[Handle] = []
        if not is_here:  # now, so that they start side by side with the agent
            self._spare = self.open_processes(min(count, core_count()))

    def open_here(self) -> CheckedEnvironment | None:
        if not self._is_here:
            return None
        self.handles.append(handle := self._open(SharedProcess(self._group)))
        return handle.checked

    def open_processes(self, count: int) -> list[Handle]:
        ready, self._spare = self._spare[:count], self._spare[count:]
        self.handles += (opened := [self._open(None) for _ in range(count - len(ready))])
        return [*ready, *cast(list[Handle], opened)]

    def test_seeds(self, tick: Tick) -> None:
        """Find out how its copies can get different episodes. Call it just after an init."""
        env = self._own.checked
        self._takes_seeds = "seed" in env.capabilities
        self._shares_a_stream = False
        if self._takes_seeds:
            self._takes_seeds = not random_play.seed_draws_a_layout(_started(env), tick)
        else:
            is_seeded = env.randomness.visible and random_play.follows_seed(env, tick)
            self._shares_a_stream = env.spec.repeatable and not is_seeded
        env.cleanup()
        env.init(env.seed)

    def init(self, seen_as: TaskSpec, seed: int, is_resumed: bool) -> None:
        """Make each copy the task as the run's own instance has it, with episodes from `seed`."""
        env = self._own.checked
        self._workers = self._workers or start_workers(self, self._count, None, _USED)
        for worker in self._workers:
            worker.init(env.seed)
        self.vector = Copies(self._workers, seen_as, AutoresetMode.NEXT_STEP)
        self.vector.keep_task, self.vector.wants_metrics = True, "metrics" in env.capabilities
        self._skipped = env.episodes_played, env.steps_played
        if is_resumed and "save" in env.capabilities:
            self._call_all("load", env.save())
        seeds = [derive(seed, "copies", number) for number in range(self._count)]
        self.first_seeds = [seed if self._takes_seeds else None for seed in seeds]
        if not self._takes_seeds:
            self.vector.call_each("diverge", [[seed] for seed in seeds])
        self.vector.start_copies(self.first_seeds)  # whose play the wrappers are then to forget
        if "wrappers" in env.capabilities:
            self._call_all("load_wrappers", env.save_wrappers())

    def message(self, message: Any) -> Any:
        """Send it to every copy, and return the answer of the first."""
        return self._call_all("message", message)[0]

    def save_wrappers(self) -> Info:
        return self._ask_first("save_wrappers") if "wrappers" in self.vector.capabilities else {}

    def update_own_instance(self) -> None:
        env = self._own.checked
        if "save" in env.capabilities:
            if env.abandoned:  # a state cannot be loaded during an episode
                played = env.episodes_played, env.steps_played
                env.init(env.seed)
                env.episodes_played, env.steps_played = played
            env.load(self._ask_first("save"))
        env.load_wrappers(self.save_wrappers())

    def skip_trained_episodes(self, tick: Tick) -> None:
        """If no seed reaches the task, evaluation would replay what the copies have played."""
        env = self._own.checked
        if self._shares_a_stream and "save" not in env.capabilities:
            played = env.episodes_played, env.steps_played
            since = zip(played, self._skipped, strict=True)
            episodes, steps = (
                random_play.LONGEST_STAGGER + (now - then) // self._count for now, then in since
            )
            random_play.skip(env, episodes, steps, tick)
            self._skipped = played

    def _call_all(self, call: str, *arguments: Any) -> list[Any]:
        return self.vector.call_each(call, [list(arguments)] * self._count)

    def _ask_first(self, call: str) -> Any:
        return self.vector.call_each(call, [[], *[None] * (self._count - 1)])[0]


def _started(env: CheckedEnvironment) -> CheckedEnvironment:
    env.start()  # a task may lay itself out at its first start
    return env

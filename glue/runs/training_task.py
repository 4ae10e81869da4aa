"""What an agent trains on: the run's own instance of the task, or a trainer's copies of it.

With copies, the run's own instance stands for them in evaluation and in checkpoints, and so is
brought up to date with the first of them.
"""

from collections.abc import Callable
from typing import Any, cast

from gymnasium.vector import AutoresetMode

from ..components.handle import ComponentHandle
from ..core import random_play
from ..core.checked import CheckedEnvironment
from ..core.errors import UnsupportedError
from ..core.interfaces import Info
from ..core.loop import Loop
from ..core.random_play import Tick
from ..core.randomness import CopyGroup, SharedProcess
from ..core.seeds import derive
from ..system.processes import core_count
from ..vector.copies import Copies
from ..vector.workers import Handle, Worker, start_workers
from .copies_loop import CopiesLoop

EnvironmentHandle = ComponentHandle[CheckedEnvironment]
OpenCopy = Callable[[SharedProcess | None], EnvironmentHandle]

_USED = ("message", "metrics", "save")
_WORTH_A_WORKER = 400e-6  # seconds of stepping


class TrainingTask:
    """The run's own instance. `handles` are any others that have been opened for training."""

    def __init__(self, own: EnvironmentHandle) -> None:
        self._own = own
        self.handles: list[EnvironmentHandle] = []

    def try_out(self, tick: Tick) -> None:
        """Find out what `start` must know of the task. Call it just after an init."""

    def start(self, loop: Loop, seed: int, is_resumed: bool) -> None:
        """Have `loop` train on the task as the run's own instance now has it."""

    def message(self, message: Any, send_to_own: Callable[[Any], Any]) -> Any:
        return send_to_own(message)

    def save_wrappers(self) -> Info:
        """What they have learned in training."""
        return self._own.checked.save_wrappers()

    def update_own_instance(self) -> None:
        """Call it before that is saved."""

    def before_evaluation(self, tick: Tick) -> None:
        pass


class TrainingCopies(TrainingTask):
    """`open_copy` opens one in this process if it is given a randomness, or else starts one."""

    _vector: Copies

    def __init__(self, own: EnvironmentHandle, count: int, is_here: bool, open_copy: OpenCopy):
        super().__init__(own)
        self._count, self._is_here, self._open = count, is_here, open_copy
        self._group = CopyGroup()
        self._workers: list[Worker] = []
        self._spare: list[Handle] = []
        if not is_here:  # now, so that it starts side by side with the agent
            self._spare = self.open_processes(1)

    def open_here(self) -> CheckedEnvironment | None:
        if not self._is_here:
            return None
        self.handles.append(handle := self._open(SharedProcess(self._group)))
        return handle.checked

    def open_processes(self, count: int) -> list[Handle]:
        ready, self._spare = self._spare[:count], self._spare[count:]
        self.handles += (opened := [self._open(None) for _ in range(count - len(ready))])
        return [*ready, *cast(list[Handle], opened)]

    def try_out(self, tick: Tick) -> None:
        env = self._own.checked
        self._takes_seeds = "seed" in env.capabilities
        self._shares_a_stream = False
        if self._takes_seeds:
            self._takes_seeds = not random_play.seed_draws_a_layout(_started(env), tick)
        else:
            is_seeded = env.randomness.visible and random_play.follows_seed(env, tick)
            self._shares_a_stream = env.spec.repeatable and not is_seeded
        self._processes = _useful_processes(env, self._count, tick)
        env.cleanup()
        env.init(env.seed)

    def start(self, loop: Loop, seed: int, is_resumed: bool) -> None:
        assert isinstance(loop, CopiesLoop)
        env = self._own.checked
        self._workers = self._workers or start_workers(self, self._count, self._processes, _USED)
        for worker in self._workers:
            worker.init(env.seed)
        self._vector = Copies(self._workers, loop.agent.spec, AutoresetMode.NEXT_STEP)
        self._vector.keep_task, self._vector.wants_metrics = True, "metrics" in env.capabilities
        self._skipped = env.episodes_played, env.steps_played
        if is_resumed and "save" in env.capabilities:
            self._call_all("load", env.save())
        seeds = [derive(seed, "copies", number) for number in range(self._count)]
        first_seeds = [seed if self._takes_seeds else None for seed in seeds]
        if not self._takes_seeds:
            self._vector.call_each("diverge", [[seed] for seed in seeds])
        self._vector.start_copies(first_seeds)  # whose play the wrappers are then to forget
        if "wrappers" in env.capabilities:
            self._call_all("load_wrappers", env.save_wrappers(), False, True)
        loop.use(self._vector)

    def message(self, message: Any, send_to_own: Callable[[Any], Any]) -> Any:
        if self._own.checked.state == "new":
            raise UnsupportedError("with copies, rl_init must come before a message to the task")
        send_to_own(message)
        return self._call_all("message", message)[0]

    def save_wrappers(self) -> Info:
        return self._ask_first("save_wrappers") if "wrappers" in self._vector.capabilities else {}

    def update_own_instance(self) -> None:
        env = self._own.checked
        if "save" in env.capabilities:
            if env.abandoned:  # a state cannot be loaded during an episode
                played = env.episodes_played, env.steps_played
                env.init(env.seed)
                env.episodes_played, env.steps_played = played
            env.load(self._ask_first("save"))
        env.load_wrappers(self.save_wrappers())

    def before_evaluation(self, tick: Tick) -> None:
        self._skip_trained_episodes(tick)
        self.update_own_instance()

    def _skip_trained_episodes(self, tick: Tick) -> None:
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
        return self._vector.call_each(call, [list(arguments)] * self._count)

    def _ask_first(self, call: str) -> Any:
        return self._vector.call_each(call, [[], *[None] * (self._count - 1)])[0]


def _useful_processes(env: CheckedEnvironment, copies: int, tick: Tick) -> int:
    """Waking a worker that has slept through the trainer's turn costs more than a light task."""
    if not env.spec.repeatable:  # and so is never played at random
        return core_count()
    work = copies * random_play.seconds_per_step(env, tick)
    return max(1, min(core_count(), int(work / _WORTH_A_WORKER)))


def _started(env: CheckedEnvironment) -> CheckedEnvironment:
    env.start()  # a task may lay itself out at its first start
    return env

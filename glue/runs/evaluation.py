"""The instance of the task on which a frozen agent is evaluated.

It must be the task as training has it, and play episodes that training has not seen. A second
instance can, and leaves training undisturbed, if the task saves or takes a seed for each episode.
Otherwise it would replay training, and so the training instance is used, between its episodes.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal, NamedTuple

from ..core.errors import GlueError
from ..core.random_play import OWN_FAULTS, Tick, follows_seed, seed_draws_a_layout, trial
from ..core.randomness import States
from ..core.slots import EnvironmentSlot
from ..protocol.codec import pack, unpack
from .seats import Seat

# Past these, the calls that set the task up are no longer kept for a second instance.
_MOST_CALLS = 10_000
_MOST_BYTES = 64 << 20


class Instance(NamedTuple):
    slot: EnvironmentSlot
    is_second: bool
    takes_seeds: bool


class _Call(NamedTuple):
    verb: Literal["init", "start", "message"]
    value: Any = None


class Evaluator:
    """Serves one environment. `open_second` starts another of it, and `dismiss` ends that."""

    def __init__(
        self,
        env: Seat[EnvironmentSlot],
        open_second: Callable[[], Seat[EnvironmentSlot]],
        dismiss: Callable[[Seat[EnvironmentSlot]], None],
        tick: Tick,
    ) -> None:
        self._env, self._open_second, self._dismiss, self._tick = env, open_second, dismiss, tick
        self._second: Seat[EnvironmentSlot] | None = None
        self._history: list[_Call] = []
        self._bytes = self._repeated = 0
        self._started = self._began_alike = False
        self._generators_at_init: States = {}
        self._copied_at: tuple[int, int] | None = None
        capabilities = {*env.slot.capabilities}
        self._takes_seeds = "seed" in capabilities
        is_alone = env.source.form == "served" or (
            env.shares_process and "batch" not in capabilities
        )
        self._needs_no_second = is_alone or not capabilities & {"save", "seed"}

    def note_init(self) -> None:
        self.close()
        if self._needs_no_second:
            return
        if self._history and self._history[-1].verb == "init":
            self._history.pop()
        self._history.append(_Call("init", self._env.slot.seed))
        self._started, self._generators_at_init = False, self._env.slot.randomness.save()

    def send_message(self, message: Any) -> Any:
        """Pass it to the training instance, and keep it for a second one."""
        slot = self._env.slot
        if self._needs_no_second:
            return slot.message(message)
        # A message may make the task draw, as for a new goal, and a second must draw the same.
        packed = pack((message, slot.randomness.save()))
        answer = slot.message(message)
        if not self._started and slot.state != "new" and _has_started(slot):
            self._history.append(_Call("start"))
            self._started = True
        self._history.append(_Call("message", packed))
        self._bytes += len(packed)
        if len(self._history) > _MOST_CALLS or self._bytes > _MOST_BYTES:
            self._do_without_second()
        return answer

    @contextmanager
    def instance(self, seed: int) -> Iterator[Instance]:
        slot = self._env.slot
        if second := self._ready_second(seed):
            yield Instance(second, True, self._takes_seeds)
        elif self._env.source.form == "served" and self._takes_seeds and slot.randomness.visible:
            states = slot.randomness.save()  # a server has one instance, so put that back as it was
            yield Instance(slot, False, True)
            slot.randomness.load(states)
        else:
            yield Instance(slot, False, False)

    def close(self) -> None:
        second, self._second = self._second, None
        self._repeated, self._copied_at = 0, None
        if second:
            self._dismiss(second)

    def _ready_second(self, seed: int) -> EnvironmentSlot | None:
        if self._needs_no_second:
            return None
        is_new = self._second is None
        self._second = self._second or self._open_second()
        slot = self._second.slot
        if "save" in slot.capabilities:
            self._copy_state(slot)
        elif not self._follows_training(slot, is_new):
            self._do_without_second()
            return None
        slot.randomness.reseed(seed)  # or it might play the episodes that training plays
        return slot

    def _follows_training(self, slot: EnvironmentSlot, is_new: bool) -> bool:
        with suppress(*OWN_FAULTS):
            self._repeat_calls(slot)
            return not is_new or (self._began_alike and self._follows_seeds(slot))
        return False

    def _copy_state(self, slot: EnvironmentSlot) -> None:
        training = self._env.slot
        if (moment := (training.steps_played, len(self._history))) == self._copied_at:
            return  # it plays on from where it is, and so does not repeat the last evaluation
        if slot.abandoned:  # a state cannot be loaded during an episode
            self._repeated = 0
        self._repeat_calls(slot, lenient=True)
        if _has_started(training):
            slot.load(training.save())
        self._copied_at = moment

    def _repeat_calls(self, slot: EnvironmentSlot, lenient: bool = False) -> None:
        """With `lenient`, a saved state is to follow, which makes up for any call that fails."""
        for verb, value in self._history[self._repeated :]:
            if verb == "init":
                slot.init(value)
                # A generator that was made with no seed has drawn another layout.
                ours, theirs = slot.randomness.save(), self._generators_at_init
                self._began_alike = all(theirs.get(k, state) == state for k, state in ours.items())
            elif verb == "message":
                message, generators = unpack(value)
                slot.randomness.load(generators)
                with suppress(*OWN_FAULTS if lenient else ()):
                    slot.message(message)
            elif not lenient:
                slot.start()
        self._repeated = len(self._history)
        slot.abandon()

    def _follows_seeds(self, slot: EnvironmentSlot) -> bool:
        def afresh(seed: int) -> bytes:
            self._begin_again(slot)
            return trial(slot, seed, self._tick)

        slot.start()  # as training began, since a task may lay itself out at its first start
        if seed_draws_a_layout(slot, self._tick):
            self._takes_seeds = False  # so its generators alone will be seeded
            self._begin_again(slot)
            return True
        # A task may also carry something from one episode to the next, and still follow seeds.
        return follows_seed(slot, self._tick) or afresh(1) == afresh(1) != afresh(2)

    def _begin_again(self, slot: EnvironmentSlot) -> None:
        self._repeated = 0
        self._repeat_calls(slot)
        slot.start()
        slot.abandon()

    def _do_without_second(self) -> None:
        self._needs_no_second = True
        self._history.clear()
        with suppress(GlueError):
            self.close()


def _has_started(slot: EnvironmentSlot) -> bool:
    return slot.has_started or slot.episodes_played > 0

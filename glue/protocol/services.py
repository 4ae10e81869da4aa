"""A Python agent or environment, answering the calls of the protocol."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Generic, TypeVar

import msgspec

from ..core.copies import Copies, Starts, Steps
from ..core.errors import OrderError
from ..core.interfaces import Start, Step
from ..core.randomness import CopyGroup, OwnProcess, SharedProcess
from ..core.slots import AgentSlot, EnvironmentSlot, Slot
from ..core.spec import TaskSpec
from ..core.values import finite_reward, plain_map
from .codec import pack, unpack
from .proxies import CHUNK_BYTES, Chunk

Count = Annotated[int, msgspec.Meta(ge=0)]
Map = dict[str, Any]

_STEPS_BETWEEN_LOOKS = 1000

_Slot = TypeVar("_Slot", bound=Slot)


class _Service(Generic[_Slot]):
    def __init__(self, slot: _Slot) -> None:
        self.slot = slot
        self._saved = b""
        self._loading = bytearray()

    def generators_seed(self, seed: Count, own: bool = True) -> Map:
        return {"found": self.slot.randomness.reseed(seed, own)}

    def generators_save(self) -> Map:
        return {"states": self.slot.randomness.save()}

    def generators_load(self, states: Map) -> None:
        self.slot.randomness.load(states)

    def _cleanup(self) -> None:
        self.slot.cleanup()

    def _message(self, message: Any = None) -> Map:
        return {"message": self.slot.message(message)}

    def _metrics(self) -> Map:
        return {"metrics": self.slot.metrics()}

    def _save(self, offset: Count) -> Chunk:
        if offset == 0:
            self._saved = pack(self.slot.save())
        if offset >= len(self._saved):
            raise OrderError(f"no saved state has a chunk at offset {offset}")
        end = offset + CHUNK_BYTES
        chunk = Chunk(self._saved[offset:end], last=end >= len(self._saved))
        if chunk.last:
            self._saved = b""
        return chunk

    def _load(self, offset: Count, data: bytes, last: bool) -> None:
        if offset == 0:
            self._loading = bytearray()
        if offset != len(self._loading):
            raise OrderError(f"the next chunk is at offset {len(self._loading)}, not {offset}")
        self._loading += data
        if last:
            whole, self._loading = self._loading, bytearray()
            self.slot.load(unpack(memoryview(whole)))


class EnvironmentService(_Service[EnvironmentSlot]):
    env_cleanup, env_message, env_metrics = _Service._cleanup, _Service._message, _Service._metrics
    env_save, env_load = _Service._save, _Service._load

    def env_init(self, seed: Count) -> Map:
        return {"spec": self.slot.init(seed, copy=False).as_data()}

    def env_start(self, seed: Count | None = None, options: Map | None = None) -> Start:
        return self.slot.start(seed, options)

    def env_step(self, action: Any) -> Step:
        slot = self.slot
        if slot.state != "playing":
            slot.admit("step")
        return slot.step(slot.conform_action(action))

    def env_render(self, mode: str) -> Map:
        return {"view": self.slot.render(mode)}


class BatchService:
    def __init__(self, new_slot: Callable[[OwnProcess], EnvironmentSlot]) -> None:
        self._new_slot = new_slot
        self.copies = Copies([])
        self._group, self._steps = CopyGroup(), 0

    def batch_init(self, seed: Count, count: Annotated[int, msgspec.Meta(ge=1, le=1 << 20)]) -> Map:
        self.copies.cleanup()
        self._group = CopyGroup()
        randomness = OwnProcess if count == 1 else partial(SharedProcess, self._group)
        self.copies = Copies([self._new_slot(randomness()) for _ in range(count)])
        return {"spec": self.copies.init(seed).as_data()}

    def batch_start(
        self,
        seeds: list[Count | None] | None = None,
        options: Map | None = None,
        mask: list[bool] | None = None,
        keep_task: bool = False,
    ) -> Starts:
        if self._group.members and seeds and seeds[0] is not None:
            self._look_for_late_draws()
            self._group.seed_process(seeds[0])
        return self._initialised().start(seeds, options, mask, keep_task)

    def batch_step(self, actions: list[Any], restart: bool = False) -> Steps:
        self._steps += 1
        if not self._steps % _STEPS_BETWEEN_LOOKS:
            self._look_for_late_draws()
        return self._initialised().step(actions, restart)

    def _look_for_late_draws(self) -> None:
        if self._group.drew_late():
            print(
                "glue: a copy has begun to draw on a global random generator, so from now on each "
                "has its own. Results may depend on `workers`, unless each copy has a worker.",
                file=sys.stderr,
            )

    def _initialised(self) -> Copies:
        if not self.copies.slots:
            raise OrderError("batch_init must come first")
        return self.copies


class AgentService(_Service[AgentSlot]):
    agent_cleanup, agent_message = _Service._cleanup, _Service._message
    agent_metrics, agent_save, agent_load = _Service._metrics, _Service._save, _Service._load

    def agent_init(self, spec: Map, seed: Count) -> Map:
        self.slot.init(TaskSpec.from_data(spec), seed)
        return {"params": self.slot.params_in_force}

    def agent_start(self, observation: Any, info: Map | None = None) -> Map:
        self.slot.admit("start")
        observation = self.slot.conform_observation(observation)
        return {"action": self.slot.start(observation, plain_map(info, "info"))}

    def agent_step(self, reward: float, observation: Any, info: Map | None = None) -> Map:
        slot = self.slot
        if slot.state != "playing":
            slot.admit("step")
        observation = slot.conform_observation(observation)
        return {"action": slot.step(finite_reward(reward), observation, plain_map(info, "info"))}

    def agent_end(
        self, reward: float, observation: Any, terminal: bool, info: Map | None = None
    ) -> None:
        self.slot.admit("end")
        observation = self.slot.conform_observation(observation)
        self.slot.end(finite_reward(reward), observation, terminal, plain_map(info, "info"))

    def agent_freeze(self, frozen: bool) -> None:
        self.slot.freeze(frozen)

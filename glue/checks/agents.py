"""The checks on an agent, on a made-up task in the first spaces that it accepts."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from ..core.errors import IncompatibleError
from ..core.interfaces import Info
from ..core.slots import AgentSlot
from ..core.spec import TaskSpec
from ..processes.guest import Guest
from .bench import NotExercisedError, check, require, require_same
from .common import Suite

_EPISODE = 7
_TASKS = (
    TaskSpec(Discrete(6), Discrete(3)),
    TaskSpec(Box(-1, 1, (4,)), Discrete(3)),
    TaskSpec(Box(-1, 1, (4,)), Box(-1, 1, (2,))),
    TaskSpec(Box(0, 255, (84, 84, 3), np.uint8), Discrete(3)),
)


def _sample(slot: AgentSlot) -> Any:
    return slot.conform_observation(slot.spec.observations.sample())


class AgentSuite(Suite[AgentSlot]):
    def slot_of(self, guest: Guest) -> AgentSlot:
        return guest.agent()

    def init(self, slot: AgentSlot) -> AgentSlot:
        for task in _TASKS:
            with suppress(IncompatibleError):
                slot.init(task, 1)
                return slot
        raise NotExercisedError("it refused every task that was offered")

    def play(
        self, slot: AgentSlot, episodes: int = 20, terminal: bool = True, info: Info | None = None
    ) -> list[Any]:
        rng, actions = np.random.default_rng(0), []
        slot.spec.observations.seed(0)
        for _ in range(episodes):
            first, *middle, last = (_sample(slot) for _ in range(_EPISODE + 1))
            actions.append(slot.start(first, info))
            actions += [slot.step(float(rng.normal()), observation, info) for observation in middle]
            slot.end(float(rng.normal()), last, terminal, info)
        return actions

    def early_step(self, slot: AgentSlot) -> tuple[str, dict[str, Any]]:
        return "agent_step", {"reward": 0.0, "observation": _sample(slot)}

    def stepper(self, slot: AgentSlot) -> Callable[[], object]:
        slot.start(observation := _sample(slot), None)
        return partial(slot.step, 0.0, observation, None)

    @check("values", "Return actions in the spec's space, or refuse the task as 'incompatible'.")
    def values(self) -> None:
        with self.fresh() as slot:
            space = slot.spec.actions
            for action in self.play(slot):
                require(action in space, f"action {action} is outside {space}")

    @check("cut-off", "Accept an end that is not terminal, and a start during an episode.")
    def cut_off(self) -> None:
        with self.fresh() as slot:
            self.play(slot, terminal=False)
            slot.start(_sample(slot), None)
            self.play(slot, 1)

    @check("info", "Ignore keys of info that it does not know.", needs="info")
    def info(self) -> None:
        with self.fresh() as slot:
            self.play(slot, 2, info={"a key that it does not know": [1]})

    @check("freeze", "While frozen, learn nothing, and draw on another random stream.", "freeze")
    def freeze(self) -> None:
        plays = []
        for frozen_episodes in (0, 20):
            with self.fresh() as slot:
                self.play(slot)
                slot.freeze(True)
                self.play(slot, frozen_episodes)
                slot.freeze(False)
                plays.append(self.play(slot))
        require_same(plays[0], plays[1], "training with and without frozen episodes")

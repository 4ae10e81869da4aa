from typing import Any

from gymnasium.spaces import Discrete

import glue

from .common import Info, Streams, allowed_actions


class RandomAgent(glue.Agent):
    """Acts at random, in any action space."""

    def agent_init(self, spec: glue.TaskSpec, seed: int) -> None:
        if isinstance(spec.actions, glue.Undeclared):
            raise glue.IncompatibleError("it needs to know the actions")
        self._actions = spec.actions
        self._streams = Streams(seed)

    def agent_start(self, observation: Any, info: Info = None) -> Any:
        actions, rng = self._actions, self._streams.rng
        if isinstance(actions, Discrete):
            return int(actions.start) + rng.choice(allowed_actions(info, int(actions.n)))
        actions.seed(rng.getrandbits(32))  # so that one stream holds all the state
        return actions.sample()

    def agent_step(self, reward: float, observation: Any, info: Info = None) -> Any:
        return self.agent_start(observation, info)

    def agent_freeze(self, frozen: bool) -> None:
        self._streams.freeze(frozen)

    def agent_save(self) -> Any:
        return {"rng": self._streams.save()}

    def agent_load(self, state: Any) -> None:
        self._streams.load(state["rng"])

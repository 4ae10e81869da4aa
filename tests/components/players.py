import os
from pathlib import Path

import numpy as np
from tasks import misbehave

import glue


class Diary(glue.Agent):
    """Always plays 1, and keeps all that it is given."""

    def __init__(self):
        self.entries = []

    def agent_init(self, spec, seed):
        self.seed = seed

    def agent_start(self, observation):
        self.entries.append(["start", observation])
        return 1

    def agent_step(self, reward, observation, info=None):
        self.entries.append(["step", reward, observation, *([info["array"]] if info else [])])
        return 1

    def agent_end(self, reward, observation, terminal):
        self.entries.append(["end", reward, observation, terminal])

    def agent_message(self, message):
        return {"entries": self.entries, "seed": self.seed, "pid": os.getpid()}

    def agent_cleanup(self):
        Path("agent-cleaned").touch()


class Strict(glue.Agent):
    """Insists on observations in their space's own form, and scribbles on them."""

    def agent_init(self, spec, seed):
        self.spec = spec

    def agent_start(self, observation):
        assert observation in self.spec.observations, observation
        assert type(observation) in (int, str, tuple, dict, np.ndarray)
        if isinstance(observation, np.ndarray):
            observation[...] = 1
        return self.spec.actions.sample()

    def agent_step(self, reward, observation):
        assert type(reward) is float
        return self.agent_start(observation)


class Broken(glue.Agent):
    def __init__(self, how: str, when: str = "step"):
        self.how, self.episodes = how, 0
        if when == "start-up":
            misbehave(how)

    def agent_start(self, observation):
        self.episodes += 1
        return 0

    def agent_step(self, reward, observation):
        if (self.episodes, observation) != (3, 2):
            return 0
        return 7 if self.how == "outside" else misbehave(self.how)


class Hoarder(Diary):
    """Has more state than fits in one message."""

    def agent_save(self):
        return {"hoard": np.arange(1 << 20)}

    def agent_load(self, state):
        self.entries = [int(state["hoard"].sum())]

"""For each check, a component with just the flaw that it looks for."""

import atexit
import os
import random
import time

import numpy as np
from gymnasium.spaces import Box, Discrete

import glue

SHARED = []


class Task(glue.Environment):
    def __init__(self, flaw: str):
        self.flaw, self.inits, self.position = flaw, 0, 0
        if flaw == "handshake":
            raise RuntimeError("no")
        if flaw == "clean exit":
            atexit.register(os._exit, 1)

    def env_init(self, seed):
        self.inits += self.flaw == "init again"
        self.rng = random.Random(None if self.flaw == "same seed" else seed + self.inits)
        SHARED.append(self)
        return glue.TaskSpec(Box(0, 1, (2,)), Discrete(2), repeatable=self.flaw != "disclaimed")

    def env_start(self, seed=None, options=None):
        if seed is not None and self.flaw != "seed":
            self.rng.seed(seed)
        if self.flaw == "options" and options is not None:
            options["required"]
        if self.flaw == "cut-off" and 0 < self.position < 100:
            return self.last
        self.position = 0
        return [0, 0]

    def env_step(self, action):
        self.position += 1
        assert self.flaw != "plays"
        if self.flaw == "hang":
            time.sleep(1000)
        rng = SHARED[0].rng if self.flaw == "batch" else self.rng
        self.last = [rng.random(), 1 + (self.flaw == "values")]
        return glue.Step(0, self.last, self.position == 100 and self.flaw != "episodes end")

    def env_message(self, message):
        return message["key"] if self.flaw == "message" else None

    def env_metrics(self):
        return {"a": "b" if self.flaw == "metrics" else 1}

    def env_render(self, mode):
        return (
            ""
            if mode == "text"
            else np.zeros((2, 2, 3), float if self.flaw == "render" else np.uint8)
        )

    def env_save(self):
        return self.rng.getstate()[1]

    def env_load(self, state):
        if self.flaw != "save":
            self.rng.setstate((3, tuple(state), None))


class Player(glue.Agent):
    def __init__(self, flaw: str):
        self.flaw, self.inits = flaw, 0
        if flaw == "clean exit":
            atexit.register(os._exit, 1)

    def agent_init(self, spec, seed):
        self.inits += self.flaw == "init again"
        self.rng = random.Random(None if self.flaw == "same seed" else seed + self.inits)
        self.frozen = False
        if self.flaw == "values" and not isinstance(spec.actions, Box):
            raise glue.IncompatibleError("it needs a Box")

    def agent_start(self, observation, info=None):
        if self.flaw == "values":
            return [0, 2]
        assert not (info and self.flaw == "info")
        return 0 if self.frozen else self.rng.randrange(3 + (self.flaw == "plays"))

    def agent_step(self, reward, observation):
        return self.agent_start(observation)

    def agent_end(self, reward, observation, terminal):
        assert terminal or self.flaw != "cut-off"

    def agent_freeze(self, frozen):
        self.frozen = frozen and self.flaw != "freeze"

    agent_message, agent_metrics = Task.env_message, Task.env_metrics
    agent_save, agent_load = Task.env_save, Task.env_load

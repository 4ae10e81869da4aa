import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from gymnasium import spaces

import glue

SPACES = {
    "discrete": spaces.Discrete(5, start=-2),
    "multi_discrete": spaces.MultiDiscrete([3, 4], start=[1, 0]),
    "multi_binary": spaces.MultiBinary([2, 3]),
    "box": spaces.Box(-1, 1, (2, 2), np.float64),
    "image": spaces.Box(0, 255, (16, 20, 3), np.uint8),
    "text": spaces.Text(6),
    "tuple": spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 1, (1,))]),
    "dict": spaces.Dict([("z", spaces.Discrete(2)), ("a", spaces.Tuple([spaces.Text(3)]))]),
}


def misbehave(how):
    if how == "raise":
        raise ValueError("my own mistake")
    if how == "exit":
        sys.exit(3)
    print("last words", file=sys.stderr, flush=True)
    if how == "vanish":
        os._exit(3)
    if how == "segfault":
        ctypes.string_at(0)
    if how == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if how == "hang":
        Path("hanging").touch()
        time.sleep(1000)


class Walk(glue.Environment):
    """Counts its steps, and pays the action."""

    def __init__(self, length: int = 3, label: str = ""):
        self.length, self.label = length, label

    def env_init(self, seed):
        self.seed = seed
        return glue.TaskSpec(spaces.Discrete(self.length + 1), spaces.Discrete(2))

    def env_start(self):
        self.position = 0
        return 0

    def env_step(self, action):
        self.position += 1
        return glue.Step(action, self.position, self.position == self.length)

    def env_message(self, message):
        return {"heard": message, "seed": getattr(self, "seed", None), "pid": os.getpid()}

    def env_cleanup(self):
        Path("environment-cleaned").touch()


class Broken(Walk):
    def __init__(self, how: str, when: str = "step"):
        super().__init__()
        self.how, self.episodes = how, 0
        if when == "start-up":
            misbehave(how)

    def env_start(self):
        self.episodes += 1
        return super().env_start()

    def env_step(self, action):
        if (self.episodes, self.position) != (3, 1):
            return super().env_step(action)
        wrong = {
            "nan": glue.Step(float("nan"), 0, False),
            "outside": glue.Step(0, 99, False),
            "shape": (0, 0.0, False, False, {}),
            "flag": glue.Step(0, 0, "no"),
            "deep": glue.Step(0, 0, False, info={"a": eval("[" * 40 + "]" * 40)}),
            "object": glue.Step(0, 0, False, info={"a": object()}),
            "huge": glue.Step(0, 0, False, info={"a": bytes(2 << 20)}),
        }
        return wrong[self.how] if self.how in wrong else misbehave(self.how)


class Sampler(glue.Environment):
    """Shows samples of a space, and insists on actions in that space's own form."""

    def __init__(self, observations: str, actions: str = "discrete"):
        self.observations, self.actions = SPACES[observations], SPACES[actions]

    def env_init(self, seed):
        self.observations.seed(seed)
        return glue.TaskSpec(self.observations, self.actions)

    def env_start(self):
        self.steps = 0
        return self.observations.sample()

    def env_step(self, action):
        assert action in self.actions, action
        self.steps += 1
        reward = spaces.flatten(self.actions, action).sum()
        return glue.Step(reward, self.observations.sample(), self.steps == 4)


class Reuser(glue.Environment):
    """Overwrites the one array that it ever returns. `extra` bytes of info come with each step."""

    def __init__(self, size: int = 4, extra: int = 0):
        self.array, self.extra = np.zeros(size, np.uint8), extra

    def env_init(self, seed):
        return glue.TaskSpec(spaces.Box(0, 255, self.array.shape, np.uint8), spaces.Discrete(2))

    def env_start(self):
        self.array[:] = np.resize(np.arange(251, dtype=np.uint8), len(self.array))
        return self.array

    def env_step(self, action):
        self.array += 1
        info = {"array": self.array[:4], "extra": bytes(self.extra)}
        return glue.Step(0, self.array, self.array[0] == 3, info=info)


class Informative(glue.Environment):
    """Only one action is ever allowed, and any other is punished."""

    def env_init(self, seed):
        return glue.TaskSpec(spaces.Discrete(4), spaces.Discrete(4, start=10))

    def env_start(self, seed=None, options=None):
        self.position = 0
        return glue.Start(0, {"action_mask": [1, 0, 0, 0], "seed": seed, "options": options})

    def env_step(self, action):
        reward = 1 if action == 10 + self.position else -100
        self.position += 1
        info = {"action_mask": np.arange(4) == self.position, "discount": 0.0}
        return glue.Step(reward, self.position, self.position == 3, info=info)

    def env_metrics(self):
        return {'=odd, "name"': np.float32(0.5)}


class Chatty(Walk):
    def env_init(self, seed):
        print("hello from the task")
        sys.stderr.write("x" * 3_000_000 + "\n")
        return super().env_init(seed)


class Parent(Walk):
    def env_init(self, seed):
        subprocess.Popen(["sleep", "1000"])
        subprocess.Popen(["sleep", "1000"], start_new_session=True)
        return super().env_init(seed)

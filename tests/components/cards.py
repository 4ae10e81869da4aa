"""One task, written in each way that a user might.

An episode is one step, whose reward spells out the layout, the level that a message has set, and a
card that is drawn partly at the start and partly in the step.
"""

import json
import os
import random
import zlib

import dm_env
import gymnasium
import numpy as np
from gymnasium.spaces import Discrete

import glue

HALF = 30_000


def reward(layout, level, first, second):
    return float(((layout * 10 + level) * HALF + first) * HALF + second)


def read(total):
    """The layout, level and card that a return stands for."""
    setting, card = divmod(int(total), HALF * HALF)
    return *divmod(setting, 10), card


class Plain(glue.Environment):
    """Takes no seed at its start, and cannot save."""

    def env_init(self, seed):
        self.rng, self.level = np.random.default_rng(seed), 0
        self.layout = self.draw()
        return glue.TaskSpec(Discrete(HALF), Discrete(2))

    def draw(self):
        return int(self.rng.integers(HALF))

    def env_start(self):
        self.first = self.draw()
        return self.first

    def env_step(self, action):
        return glue.Step(reward(self.layout, self.level, self.first, self.draw()), 0, True)

    def env_message(self, message):
        self.level += 1


class Seeded(Plain):
    def env_start(self, seed=None):
        if seed is not None:
            self.rng = np.random.default_rng(seed)
        return super().env_start()


class Saving(Plain):
    """Its state leaves out what messages have set, as is easily done."""

    def env_save(self):
        return json.dumps(self.rng.bit_generator.state)

    def env_load(self, state):
        self.rng.bit_generator.state = json.loads(state)


class SeededSaving(Seeded, Saving):
    pass


class IgnoresItsSeed(Plain):
    def env_start(self, seed=None):
        return super().env_start()


class Global(Plain):
    def draw(self):
        return (np.random.randint(HALF) + random.randrange(HALF)) % HALF


class SavingGlobal(Global):
    def env_save(self):
        return {}

    def env_load(self, state):
        pass


class Hidden(Plain):
    """Its stream is a hash of a counter, where nobody could find a generator."""

    def env_init(self, seed):
        self.seed, self.draws = seed, 0
        spec = super().env_init(seed)
        del self.rng
        return spec

    def draw(self):
        self.draws += 1
        return zlib.crc32(b"%d %d" % (self.seed, self.draws) * 3) % HALF


class HiddenIgnoring(Hidden, IgnoresItsSeed):
    pass


class Strict(Hidden):
    def env_step(self, action):
        step = super().env_step(action)
        assert action == 0, "that move is not allowed"
        return step


class SavesNothing(IgnoresItsSeed):
    def env_save(self):
        return {}

    def env_load(self, state):
        pass


class Fixed(Plain):
    """Draws its layout from a generator that it does not keep, and nothing after that."""

    def env_init(self, seed):
        spec = super().env_init(seed)
        self.rng = None
        return spec

    def env_start(self):
        return 0

    def env_step(self, action):
        return glue.Step(reward(self.layout, 0, 0, 0), 0, True)


class DrawsItsLevel(Seeded):
    def env_message(self, message):
        self.level = self.draw() % 10


class Unrepeatable(Seeded):
    """Draws its layout from a generator that has no seed."""

    def __init__(self):
        self.wild = np.random.default_rng()

    def env_init(self, seed):
        spec = super().env_init(seed)
        self.layout = int(self.wild.integers(HALF))
        return spec


class Course:
    def env_init(self, env_info):
        self.rng, self.level = np.random.RandomState(env_info.get("random_seed", 7)), 0
        self.layout = self.rng.randint(HALF)

    def env_start(self):
        self.first = self.rng.randint(HALF)
        return self.first

    def env_step(self, action):
        return reward(self.layout, self.level, self.first, self.rng.randint(HALF)), 0, True

    def env_message(self, message):
        self.level += 1


class Gymnasium(gymnasium.Env):
    """Half of its layout is drawn by its constructor, and half at its first reset."""

    observation_space, action_space = Discrete(HALF), Discrete(2)

    def __init__(self):
        self.built, self.layout = np.random.randint(HALF), None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if self.layout is None:
            self.layout = (self.built + int(self.np_random.integers(HALF))) % HALF
        self.first = int(self.np_random.integers(HALF))
        return self.first, {}

    def step(self, action):
        second = int(self.np_random.integers(HALF))
        return 0, reward(self.layout, 0, self.first, second), True, False, {}


class LaidOutBySeed(Gymnasium):
    def reset(self, *, seed=None, options=None):
        self.layout = self.layout if seed is None else None
        return super().reset(seed=seed)


if "Cards-v0" not in gymnasium.registry:
    gymnasium.register("Cards-v0", Gymnasium)
    gymnasium.register("LaidOutBySeed-v0", LaidOutBySeed)


class Dm(dm_env.Environment):
    """Takes one seed for both its layout and its episodes, under dm_control's name for that."""

    def __init__(self, random=None):
        self.rng = np.random.RandomState(random)
        self.layout = self.rng.randint(HALF)

    def reset(self):
        self.first = self.rng.randint(HALF)
        return dm_env.restart(self.first)

    def step(self, action):
        return dm_env.termination(reward(self.layout, 0, self.first, self.rng.randint(HALF)), 0)

    def observation_spec(self):
        return dm_env.specs.DiscreteArray(HALF)

    def action_spec(self):
        return dm_env.specs.DiscreteArray(2)


class Gambler(glue.Agent):
    """Reports a draw from its own generator and one from numpy's, and fails when told to."""

    def agent_init(self, spec, seed):
        self.rng, self.episodes, self.frozen = np.random.default_rng(seed), 0, False

    def agent_start(self, observation):
        self.episodes += not self.frozen
        assert not os.path.exists(f"fail at {self.episodes}")
        self.shared = np.random.random()  # even while frozen, as is easily done
        return 0

    def agent_step(self, reward, observation):
        return 0

    def agent_metrics(self):
        return {"own": self.rng.random(), "global": self.shared}

    def agent_freeze(self, frozen):
        self.frozen = frozen

    def agent_save(self):
        return [self.episodes, json.dumps(self.rng.bit_generator.state)]

    def agent_load(self, state):
        self.episodes, self.rng.bit_generator.state = state[0], json.loads(state[1])

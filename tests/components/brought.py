"""Tasks, wrappers and trainers as people write them, with results that can be worked out."""

import os
import time

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode

import glue


class Ladder(gym.Env):
    """Shows 100 plus its rung, and pays `pay` a step. An episode has 3 to 6 steps."""

    observation_space, action_space = Box(0, 1000, (1,)), Discrete(2)

    def __init__(self, pay=10.0, height=None, crash_after=None):
        self.pay, self.height, self.crash_after, self.steps = pay, height, crash_after, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.rung, self.top = 0, self.height or int(self.np_random.integers(3, 7))
        return np.float32([100]), {"top": self.top}

    def step(self, action):
        self.rung, self.steps = self.rung + 1, self.steps + 1
        if self.steps == self.crash_after:
            os._exit(3)
        return np.float32([100 + self.rung]), self.pay, self.rung == self.top, False, {}

    def double(self, number, plus=0):
        return 2 * number + plus


def normalised_ladder():
    return gym.wrappers.NormalizeObservation(Ladder(height=3))


class Bonus(gym.RewardWrapper):
    def __init__(self, env, scale=1.0):
        super().__init__(env)
        self.scale = scale

    def reward(self, reward):
        return reward + self.scale


class Lives(gym.Wrapper):
    """Calls every second step terminal, and resets its task only when that is really over."""

    is_over = True

    def reset(self, **keywords):
        self.steps = 0
        if self.is_over:
            self.last, _ = self.env.reset(**keywords)
        return self.last, {}

    def step(self, action):
        self.last, reward, self.is_over, truncated, info = self.env.step(action)
        self.steps += 1
        return self.last, reward, self.is_over or self.steps == 2, truncated, info


class Count:
    __slots__ = ("seen",)


def counted(env):
    """Shows how many observations there have been, which it keeps in a closure and in a slot."""
    times, count = 0, Count()
    count.seen = 0

    def show(observation):
        nonlocal times
        times, count.seen = times + 1, count.seen + 1
        return np.float32([(times + count.seen) / 2])

    return gym.wrappers.TransformObservation(env, show, env.observation_space)


class Tally(gym.ObservationWrapper):
    """Shows how often it has seen each observation. It has no switch by which to freeze it."""

    def __init__(self, env):
        super().__init__(env)
        self.counts = {}

    def observation(self, observation):
        key = tuple(observation)
        self.counts[key] = self.counts.get(key, 0) + 1
        return np.float32([self.counts[key]])


class Spy(glue.Agent):
    """Keeps what it is shown, in training and while frozen."""

    frozen = False

    def agent_init(self, spec, seed):
        self.spec, self.seen, self.rewards = spec, {"training": [], "frozen": []}, []

    def agent_start(self, observation):
        self.seen["frozen" if self.frozen else "training"].append(np.ravel(observation).tolist())
        return self.spec.actions.sample()

    def agent_step(self, reward, observation):
        self.rewards.append(reward)
        return self.agent_start(observation)

    def agent_end(self, reward, observation, terminal):
        self.rewards.append(reward)
        self.terminal = terminal

    def agent_freeze(self, frozen):
        self.frozen = frozen

    def agent_message(self, message):
        return getattr(self, message, None)

    def agent_save(self):
        return {}

    def agent_load(self, state):
        pass


class Counter(glue.Trainer):
    """Acts at random, and keeps its own account of every episode."""

    def __init__(self, limit=0, stop_after=0, fail_after=0):
        self.limit, self.stop_after, self.fail_after = limit, stop_after, fail_after
        self.steps, self.episodes, self.firsts, self.kind = 0, [], [], None

    def train(self, env, seed, steps):
        self.budget, self.kind, self.seed = steps, isinstance(env, gym.vector.VectorEnv), seed
        try:
            (self.train_on_copies if self.kind else self.train_on_one)(env)
        finally:
            print("train has ended after", self.steps)

    def train_on_one(self, env):
        while True:
            env.reset()
            length, total, done = 0, 0.0, False
            while not done:
                _, reward, terminal, truncated, _ = env.step(env.action_space.sample())
                length, total, self.steps = length + 1, total + reward, self.steps + 1
                assert self.steps != self.fail_after, "a fault of its own"
                if self.steps == self.stop_after:
                    return
                done = terminal or truncated or length == self.limit
            self.episodes.append([length, total, terminal])

    def train_on_copies(self, env):
        self.firsts = env.reset()[0].tolist()
        lengths, totals = np.zeros(env.num_envs, int), np.zeros(env.num_envs)
        starting = np.zeros(env.num_envs, bool)
        while not 0 < self.stop_after <= self.steps:
            _, rewards, terminals, truncations, _ = env.step(env.action_space.sample())
            lengths, totals = lengths + ~starting, totals + rewards
            self.steps += int(np.sum(~starting))
            for copy in np.flatnonzero(ended := terminals | truncations):
                self.episodes.append([int(lengths[copy]), totals[copy], bool(terminals[copy])])
                lengths[copy] = totals[copy] = 0
            if self.autoreset_mode is AutoresetMode.NEXT_STEP:
                starting = ended

    def act(self, observation):
        return 0

    def agent_message(self, message):
        return getattr(self, message, None)

    def agent_metrics(self):
        while self.steps > 500 and os.path.exists("hold"):
            time.sleep(0.01)
        return {"steps": self.steps}

    def agent_save(self):
        return {"steps": self.steps}

    def agent_load(self, state):
        self.steps = state["steps"]


class SameStep(Counter):
    autoreset_mode = AutoresetMode.SAME_STEP


class Dice(glue.Environment):
    """Its seed draws a face that it keeps, and its episodes come from a stream of its own."""

    def env_init(self, seed):
        self.rng, self.bonus = np.random.default_rng(seed), 0
        self.face = int(self.rng.integers(10**6))
        return glue.TaskSpec(Box(0, 10**6, (2,)), Discrete(2))

    def env_start(self):
        self.left = self.length = int(self.rng.integers(2, 6))
        return [self.face, self.rng.integers(10**6)]

    def env_step(self, action):
        self.left -= 1
        return glue.Step(1 + self.bonus, [self.face, 0], not self.left)

    def env_message(self, message):
        self.bonus = message

    def env_metrics(self):
        return {"length": self.length}

"""`sb3:PPO` on eight copies beside Stable-Baselines3 alone, and a trainer that does nothing."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

import glue

from .idle import TASK
from .peers import IdleGym, async_copies
from .stepping import episodes
from .timing import Burst, Peer, Row, race

_COPIES, _ROLLOUT = 8, 128
_STEPS = _COPIES * _ROLLOUT
_NO_UPDATE = 1 << 17  # a rollout that outlasts the race
_TURN = 1.5


@contextmanager
def _alone(task: str, kind: Any, only_collects: bool) -> Iterator[Burst]:
    with closing(make_vec_env(task, _COPIES, vec_env_cls=kind)) as envs:
        model = PPO("MlpPolicy", envs, n_steps=_ROLLOUT).learn(_STEPS)
        callback = ConvertCallback(None)
        callback.init_callback(model)

        def burst() -> int:
            if only_collects:
                model.collect_rollouts(envs, callback, model.rollout_buffer, _ROLLOUT)
            else:
                model.learn(_STEPS, reset_num_timesteps=False)
            return _STEPS

        yield burst


@contextmanager
def _stepped(make: Any) -> Iterator[Burst]:
    with closing(make()) as envs:
        envs.reset()
        actions = np.array([envs.action_space.sample() for _ in range(_COPIES)])

        def burst() -> int:
            for _ in range(_ROLLOUT):
                envs.step(actions)
            return _STEPS

        yield burst


def measure() -> Iterator[Row]:
    torch.set_num_threads(1)  # as in glue's own processes, and the quicker for networks this small
    for task in ("CartPole-v1", "Pendulum-v1", "Acrobot-v1"):
        for work, rollout, kind, target in (
            ("training", _ROLLOUT, DummyVecEnv, 1),
            ("training", _ROLLOUT, SubprocVecEnv, 1),
            ("collecting", _NO_UPDATE, SubprocVecEnv, 2),
        ):
            keywords = {"n_steps": rollout}
            ours = episodes("sb3:PPO", f"gym:{task}", steps=_STEPS, params=keywords, copies=_COPIES)
            theirs = Peer(kind.__name__, _alone(task, kind, rollout == _NO_UPDATE))
            yield race(f"PPO {work}, {task}", ours, theirs, target, turn=_TURN)
        view = _stepped(lambda task=task: glue.gym.make_vec(f"gym:{task}", _COPIES).as_sb3())
        theirs = Peer(
            "SubprocVecEnv",
            _stepped(partial(make_vec_env, task, _COPIES, vec_env_cls=SubprocVecEnv)),
        )
        yield race(f"as_sb3 with no policy, {task}", view, theirs, 2)
    for copies in (None, 8, 256):
        ours = episodes("benchmarks.idle:IdleTrainer", TASK, steps=20_000, copies=copies)
        yield race(f"an idle trainer, {copies or 1}", ours, async_copies(IdleGym, copies or 1), 2)

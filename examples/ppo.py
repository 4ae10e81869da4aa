"""Stable-Baselines3's PPO on four copies of any of glue's environments.

glue new env lake --lang c && cp sdks/c/examples/frozenlake.c lake/lake.c && make -C lake
python examples/ppo.py exec:lake/lake
"""

import sys
from contextlib import closing

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor

import glue

torch.set_num_threads(1)
with closing(VecMonitor(glue.gym.make_vec(sys.argv[1], 4).as_sb3())) as env:
    model = PPO("MlpPolicy", env, n_steps=128, learning_rate=1e-3, seed=0, device="cpu")
    model.learn(8192)
    mean, _ = evaluate_policy(model, env)
print(f"mean return {mean:.2f}")

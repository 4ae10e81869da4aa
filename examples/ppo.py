"""Stable-Baselines3's PPO on any of glue's environments.

glue new env lake --lang c && cp sdks/c/examples/frozenlake.c lake/lake.c && make -C lake
python examples/ppo.py exec:lake/lake
"""

import sys

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

import glue

torch.set_num_threads(1)
with Monitor(glue.gym.make(sys.argv[1])) as env:
    model = PPO("MlpPolicy", env, n_steps=512, learning_rate=1e-3, seed=0, device="cpu")
    model.learn(8192)
    mean, _ = evaluate_policy(model, env)
print(f"mean return {mean:.2f}")

"""C51 as it is usually written: autograd, torch.optim, and a projection looped over the batch."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager

import gymnasium
import numpy as np
import torch
from torch import Tensor, nn

from .timing import Burst

_ATOMS, _BATCH, _CAPACITY, _GAMMA, _SYNC = 51, 32, 10_000, 0.99, 500


class _Plain:
    def __init__(self, trunk: nn.Module, shape: tuple[int, ...], actions: int) -> None:
        self.online = nn.Sequential(trunk, nn.Unflatten(1, (actions, _ATOMS)), nn.Softmax(2))
        self.target = copy.deepcopy(self.online)
        self.optimiser = torch.optim.Adam(self.online.parameters(), 1e-3)
        self.atoms = torch.linspace(-1, 2, _ATOMS)
        self.before, self.after = np.zeros((2, _CAPACITY, *shape), np.float32)
        self.actions = np.zeros(_CAPACITY, np.int64)
        self.rewards, self.ends = np.zeros((2, _CAPACITY, 1), np.float32)
        self.steps = 0

    def greedy(self, network: nn.Module, observations: Tensor) -> tuple[Tensor, Tensor]:
        distributions = network(observations)
        best = (distributions * self.atoms).sum(2).argmax(1)
        return best, distributions[torch.arange(len(best)), best]

    def learn(self) -> None:
        rows = np.random.randint(min(self.steps, _CAPACITY), size=_BATCH)
        columns = (self.before, self.actions, self.rewards, self.ends, self.after)
        before, actions, rewards, ends, after = (torch.tensor(column[rows]) for column in columns)
        with torch.no_grad():
            _, future = self.greedy(self.target, after)
            moved = (rewards + _GAMMA * self.atoms * (1 - ends)).clamp(-1, 2)
            place = (moved + 1) / (self.atoms[1] - self.atoms[0])
            low, high = place.floor().clamp(0, _ATOMS - 1), place.ceil().clamp(0, _ATOMS - 1)
            to_low, to_high = (high + (low == high) - place) * future, (place - low) * future
            wanted = torch.zeros_like(future)
            for row in range(_BATCH):
                wanted[row].index_add_(0, low[row].long(), to_low[row])
                wanted[row].index_add_(0, high[row].long(), to_high[row])
        taken = self.online(before)[torch.arange(_BATCH), actions]
        loss = -(wanted * taken.clamp(1e-5, 1 - 1e-5).log()).sum(1).mean()
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        if self.steps % _SYNC == 0:
            self.target.load_state_dict(self.online.state_dict())


def perceptron(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, 64), nn.ELU(), nn.Linear(64, 64), nn.ELU(), nn.Linear(64, outputs)
    )


@contextmanager
def plain_c51(
    env: gymnasium.Env[np.ndarray, int], trunk: nn.Module, actions: int
) -> Iterator[Burst]:
    """In one process with its task, on one thread, which is its fastest here."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    observation, _ = env.reset(seed=0)
    agent = _Plain(trunk, observation.shape, actions)

    def burst() -> int:
        nonlocal observation
        for _ in range(10):
            action = int(agent.greedy(agent.online, torch.tensor(observation[None]))[0])
            following, reward, terminal, truncated, _ = env.step(action)
            row = agent.steps % _CAPACITY
            agent.before[row], agent.actions[row], agent.after[row] = observation, action, following
            agent.rewards[row], agent.ends[row] = reward, terminal
            agent.steps += 1
            observation = env.reset()[0] if terminal or truncated else following
            agent.learn()
        return 10

    yield burst

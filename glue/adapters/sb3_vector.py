"""Glue's copies as a `VecEnv` of Stable-Baselines3."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from ..core.attributes import Use, request
from ..core.errors import BadValueError
from ..core.interfaces import Info
from .batched_env import BatchedEnv

_MASKS = "action_masks"  # the method that MaskablePPO calls


class VecEnvView(VecEnv):
    """Where a task has no `action_masks` method, that gives the `action_mask` of its info."""

    def __init__(self, copies: BatchedEnv) -> None:
        copies.restart_at_once()
        self._copies, self._actions = copies, None
        self._latest: list[Info | None] | None = None
        super().__init__(
            copies.num_envs, copies.single_observation_space, copies.single_action_space
        )
        self._has_own_masks = all(self._use(_MASKS, "has", None))

    def reset(self) -> Any:
        if any(options != self._options[0] for options in self._options):
            raise BadValueError("all copies must be reset with the same options")
        seeds = None if self._seeds[0] is None else self._seeds
        start = self._copies.start_copies(seeds, self._options[0])
        self._reset_seeds()
        self._reset_options()
        self._latest = start.infos
        self.reset_infos = [info or {} for info in start.infos or [None] * self.num_envs]
        return start.observations

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        step = self._copies.step_copies(self._actions)
        self._latest = step.infos
        infos = [
            {**(info or {}), "TimeLimit.truncated": False}
            for info in step.infos or [None] * self.num_envs
        ]
        for number, final in enumerate(step.finals or ()):
            if final is not None:
                self.reset_infos[number] = (step.infos and step.infos[number]) or {}
                infos[number] = {
                    **(final.info or {}),
                    "TimeLimit.truncated": not step.terminals[number],
                    "terminal_observation": final.observation,
                }
        dones = step.terminals | step.truncations
        return step.observations, step.rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        self._copies.close()

    def get_images(self) -> Any:
        return self._copies.render()

    def has_attr(self, attr_name: str) -> bool:
        return attr_name == _MASKS or all(self._use(attr_name, "has", None))

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self._use(attr_name, "get", indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._use(attr_name, "set", indices, request([value]))

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        if method_name == _MASKS and not self._has_own_masks:
            return list(map(self._mask, self._get_indices(indices)))
        return self._use(method_name, "call", indices, request(arguments, keywords))

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _use(self, name: str, use: Use, indices: VecEnvIndices, given: Any = None) -> list[Any]:
        chosen = [number % self.num_envs for number in self._get_indices(indices)]
        requests = [(given or request()) if n in chosen else None for n in range(self.num_envs)]
        results = self._copies.use_attribute(name, use, requests)
        return [results[number] for number in chosen]

    def _mask(self, number: int) -> Any:
        info = (self._latest and self._latest[number]) or {}
        if (mask := info.get("action_mask")) is not None:
            return np.asarray(mask, bool)
        space: Any = self.action_space
        return np.ones(np.sum(space.nvec) if hasattr(space, "nvec") else space.n, bool)

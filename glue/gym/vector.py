"""Many copies of an environment as a `gymnasium.vector.VectorEnv`."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, iterate

from ..core.conform import conformer
from ..core.errors import BadValueError, GlueError, OrderError, ParameterError
from ..core.values import finite_reward, plain, plain_map
from .stacking import gatherer, splitter
from .workers import HandleGroup, Worker, fresh_seed, start_workers


class GlueVectorEnv(VectorEnv[Any, Any, Any]):
    """Copies of one task, whose layout `task_seed` fixes, spread over `workers` processes."""

    def __init__(
        self,
        component: str | type,
        num_envs: int = 1,
        *,
        workers: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        task_seed: int | None = None,
        **keywords: Any,
    ) -> None:
        self.closed = True  # until there is something to close
        if num_envs < 1 or (workers is not None and workers < 1):
            raise ParameterError("num_envs and workers must be at least 1")
        self.num_envs, mode = num_envs, AutoresetMode(autoreset_mode)
        self.metadata = {"autoreset_mode": mode}
        self._restarts = mode is AutoresetMode.SAME_STEP
        self._manual = mode is AutoresetMode.DISABLED
        self._group = HandleGroup(component, task_seed or 0, **keywords)
        self._has_task_seed = task_seed is not None
        try:
            started = start_workers(self._group, num_envs, workers)
            spec, *_ = [worker.init(task_seed or 0) for worker in started]
            self.task_spec = self._group.in_key_order(spec)
        except BaseException:
            self._group.close()
            raise
        ends = itertools.accumulate(worker.count for worker in started)
        self._shares = [
            (w, slice(end - w.count, end)) for w, end in zip(started, ends, strict=True)
        ]
        self.single_observation_space = seen = self.task_spec.observations
        self.single_action_space = done = self.task_spec.actions
        self.observation_space, self.action_space = (batch_space(s, num_envs) for s in (seen, done))
        self._split, self._gather = splitter(done, num_envs), gatherer(seen, num_envs)
        self._conform = conformer(seen, "observation")
        self._latest: list[Any] | None = None  # each worker's, good until its next call
        self._ended, self.closed = np.zeros(num_envs, bool), False

    def reset(
        self, *, seed: int | list[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._require_open()
        seeds, options = self._seeds(seed), dict(options or {})
        mask = options.pop("reset_mask", None)
        if mask is not None and (self._latest is None or np.shape(mask) != (self.num_envs,)):
            raise BadValueError("reset_mask needs one flag for each copy, and an earlier reset")
        kept = None
        if mask is not None:
            kept = list(iterate(self.observation_space, self._gather(self._latest or [])))
        flags, options = None if mask is None else np.asarray(mask, bool).tolist(), plain(options)
        keep_task = self._has_task_seed or seed is None
        results = self._exchange(
            lambda worker, share: worker.start(
                seeds=seeds[share],
                options=options or None,
                mask=flags and flags[share],
                keep_task=keep_task,
            )
        )
        self._latest = [result.observations for result in results]
        if kept is not None:
            new = itertools.chain(*self._latest)
            self._latest = [
                [item if flag else old for item, flag, old in zip(new, mask, kept, strict=True)]
            ]
        self._ended[slice(None) if flags is None else flags] = False
        return self._gather(self._latest), self._infos(results)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if self._latest is None or (self._manual and self._ended.any()):
            self._require_open()
            raise OrderError("reset must come first, for every copy whose episode has ended")
        items, restarts, count = self._split(actions), self._restarts, self.num_envs
        results = self._exchange(lambda worker, share: worker.step(items[share], restarts))
        first, *rest = results
        self._latest = [first.observations]
        for result in rest:
            self._latest.append(result.observations)
            first.rewards += result.rewards
            first.terminals += result.terminals
            first.truncations += result.truncations
        if not len(first.rewards) / 8 == len(first.terminals) == len(first.truncations) == count:
            raise BadValueError("a batch's results are not one for each copy", role="environment")
        rewards = np.frombuffer(first.rewards)
        terminals = np.frombuffer(first.terminals, bool)
        truncations = np.frombuffer(first.truncations, bool)
        if not math.isfinite(rewards.dot(rewards)):
            rewards = np.array([finite_reward(reward) for reward in rewards])
        if self._manual:
            self._ended = terminals | truncations
        return self._gather(self._latest), rewards, terminals, truncations, self._infos(results)

    def close_extras(self, **keywords: Any) -> None:
        self._latest = None
        self._group.close()

    def _require_open(self) -> None:
        if self.closed:
            raise OrderError("it is closed, as it is after any worker fails; make it again")

    def _seeds(self, seed: int | list[int | None] | None) -> list[int | None]:
        if seed is None and self._latest is not None:
            return [None] * self.num_envs
        if seed is None or isinstance(seed, int | np.integer):
            first = fresh_seed() if seed is None else int(seed)
            return list(range(first, first + self.num_envs))
        if len(seed) != self.num_envs:
            raise BadValueError(f"{len(seed)} seeds came for {self.num_envs} copies")
        return plain(seed)  # type: ignore[no-any-return]

    def _exchange(self, send: Callable[[Worker, slice], None]) -> list[Any]:
        results = []
        try:
            for worker, share in self._shares:
                send(worker, share)
            for worker, share in self._shares:  # noqa: B007 - to name the one that fails
                results.append(worker.result())
        except GlueError as error:
            raise self._attribute(error, worker, share) from error.__cause__
        return results

    def _attribute(self, error: GlueError, worker: Worker, share: slice) -> GlueError:
        number = self._shares.index((worker, share))
        error.role = "environment"
        error.message = (
            f"worker {number}, with copies {share.start} to {share.stop - 1}: {error.message}"
        )
        self.close()  # the others are now out of step
        return error

    def _infos(self, results: list[Any]) -> dict[str, Any]:
        infos: dict[str, Any] = {}
        for result, (_, share) in zip(results, self._shares, strict=True):
            for number, final in enumerate(getattr(result, "finals", None) or (), share.start):
                if final is not None:
                    last = {
                        "final_obs": self._conform(final.observation),
                        "final_info": plain(final.info or {}),
                    }
                    self._add_info(infos, last, number)
            for number, info in enumerate(result.infos or (), share.start):
                self._add_info(infos, plain_map(info, "info") or {}, number)
        return infos


def make_vec(component: str | type, num_envs: int = 1, **keywords: Any) -> GlueVectorEnv:
    """A `gymnasium.vector.VectorEnv` of `num_envs` copies of a component.

    Keywords are its parameters, but for `workers`, `autoreset_mode`, `task_seed`, `transport`,
    `call_timeout`, `trace_calls` and `component_log`.
    """
    return GlueVectorEnv(component, num_envs, **keywords)

"""The copies of one task, started and stepped together through their workers."""

import itertools
import math
import secrets
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import iterate
from numpy.typing import NDArray

from ..adapters.batched_env import BatchedEnv, BatchStart, BatchStep, Seeds
from ..core.attributes import Use
from ..core.conform import conformer
from ..core.errors import BadValueError, GlueError, OrderError, UnsupportedError
from ..core.interfaces import Info, Start
from ..core.python_values import from_data
from ..core.spec import TaskSpec
from ..core.values import finite_reward, plain, plain_map
from .stacking import gatherer, splitter
from .workers import Worker

Flags = NDArray[np.bool_]


def fresh_seed() -> int:
    """Gymnasium's rule is that what has not been seeded is random."""
    return secrets.randbits(31)


class Copies(BatchedEnv):
    """`workers` have been initialised, and `spec` gives the order of keys for their values.

    Attributes:
        keep_task: whether a seed is to leave alone the layout of a task that takes none at a start.
        wants_metrics: whether each step is to bring the metrics of the episodes that it ends.
    """

    keep_task = wants_metrics = False

    def __init__(self, workers: Sequence[Worker], spec: TaskSpec, mode: AutoresetMode) -> None:
        ends = list(itertools.accumulate(worker.count for worker in workers))
        super().__init__(spec.observations, spec.actions, ends[-1], mode)
        self.task_spec, self.capabilities = spec, workers[0].capabilities
        self._shares = [(w, slice(e - w.count, e)) for w, e in zip(workers, ends, strict=True)]
        self.restarts, self._manual = (
            mode is AutoresetMode.SAME_STEP,
            mode is AutoresetMode.DISABLED,
        )
        self.split = splitter(spec.actions, self.num_envs)
        self._gather = gatherer(spec.observations, self.num_envs)
        self._conform = conformer(spec.observations, "observation")
        self._latest: list[Any] | None = None  # each worker's, good until its next call
        self._ended = np.zeros(self.num_envs, bool)
        self._cut_off: list[int] = []  # those that are to start in place of their next step

    def restart_at_once(self) -> None:
        self.metadata["autoreset_mode"] = AutoresetMode.SAME_STEP
        self.restarts, self._manual = True, False

    def start_copies(self, seed: Seeds = None, options: Info | None = None) -> BatchStart:
        self._require_open()
        seeds, options = self._seeds(seed), dict(options or {})
        mask = options.pop("reset_mask", None)
        if mask is not None and (self._latest is None or np.shape(mask) != (self.num_envs,)):
            raise BadValueError("reset_mask needs one flag for each copy, and an earlier reset")
        kept = None if mask is None else self._each_observation()
        flags, options = None if mask is None else np.asarray(mask, bool).tolist(), plain(options)
        results = self._exchange(
            lambda worker, share: worker.start(
                seeds=seeds[share],
                options=options or None,
                mask=flags and flags[share],
                keep_task=self.keep_task or seed is None,
            )
        )
        self._latest = [result.observations for result in results]
        if kept is not None:
            new = itertools.chain(*self._latest)
            self._latest = [
                [item if flag else old for item, flag, old in zip(new, mask, kept, strict=True)]
            ]
        self._ended[slice(None) if flags is None else flags] = False
        self._cut_off = [number for number in self._cut_off if flags and not flags[number]]
        return BatchStart(self._gather(self._latest), self._infos_of(results))

    def step_copies(self, actions: Any) -> BatchStep:
        return self.step_each(self.split(actions))

    def step_each(self, actions: list[Any]) -> BatchStep:
        """Step with one checked action for each copy."""
        if self._latest is None or (self._manual and self._ended.any()):
            self._require_open()
            raise OrderError("reset must come first, for every copy whose episode has ended")
        restarts, metrics, cut_off = self.restarts, self.wants_metrics, self._cut_off
        results = self._exchange(
            lambda worker, share: worker.step(
                actions[share], restarts, metrics, cut_off and _within(share, cut_off)
            )
        )
        if cut_off:
            self._cut_off = []
        first, *rest = results
        self._latest = [first.observations]
        has_more = first.infos or first.finals or first.unwrapped or first.metrics
        for result in rest:
            self._latest.append(result.observations)
            first.rewards += result.rewards
            first.terminals += result.terminals
            first.truncations += result.truncations
            has_more = (
                has_more or result.infos or result.finals or result.unwrapped or result.metrics
            )
        count = self.num_envs
        if not len(first.rewards) / 8 == len(first.terminals) == len(first.truncations) == count:
            raise BadValueError("a batch's results are not one for each copy", role="environment")
        rewards = np.frombuffer(first.rewards)
        if not math.isfinite(rewards.dot(rewards)):
            rewards = np.array([finite_reward(reward) for reward in rewards])
        terminals = np.frombuffer(first.terminals, bool)
        truncations = np.frombuffer(first.truncations, bool)
        step = BatchStep(self._gather(self._latest), None, rewards, terminals, truncations)
        if has_more:
            self._add_lists(step, results)
        if self._manual:
            self._ended = terminals | truncations
        return step

    def cut_off(self, step: BatchStep, flags: Flags) -> None:
        """End these copies' episodes with `step`, the latest, unless they have ended anyway."""
        flags = flags & ~(step.terminals | step.truncations)
        if not (numbers := np.flatnonzero(flags).tolist()):
            return
        step.truncations = step.truncations | flags
        if self._manual:
            self._ended |= flags
        elif not self.restarts:
            self._cut_off += numbers
        else:
            last, nothing = self._each_observation(), [None] * self.num_envs
            start = self.start_copies(options={"reset_mask": flags})
            step.finals, step.infos = step.finals or [*nothing], step.infos or [*nothing]
            for number in numbers:
                step.finals[number] = Start(self._conform(last[number]), step.infos[number])
                step.infos[number] = (start.infos or nothing)[number]
            step.observations = start.observations

    def call_each(self, call: str, arguments: Sequence[list[Any] | None]) -> list[Any]:
        """Make one of `core.batch.CALLS` on each copy that has arguments, and give its result."""
        self._require_open()
        if self._latest is not None:
            self._latest = [list(plain(part)) for part in self._latest]  # the replies are reused
        results: list[Any] = []
        for worker, share in self._shares:
            own = list(arguments[share])
            is_asked = any(each is not None for each in own)
            results += worker.call(call, own) if is_asked else own
        return results

    def use_attribute(self, name: str, use: Use, requests: list[Any]) -> list[Any]:
        own = {
            "render_mode": self.render_mode,
            "observation_space": self.single_observation_space,
            "action_space": self.single_action_space,
        }
        if name in own and use in ("get", "call"):
            return [own[name]] * self.num_envs
        if "attributes" not in self.capabilities:
            if use == "has":
                return [False] * self.num_envs
            raise AttributeError(f"only a Python task that glue starts has attributes, as {name!r}")
        try:
            arguments = [given and [name, use, given] for given in requests]
            return list(map(from_data, self.call_each("attribute", arguments)))
        except UnsupportedError as error:
            raise AttributeError(str(error)) from None

    def close_extras(self, **keywords: Any) -> None:
        self._latest = None

    def _require_open(self) -> None:
        if self.closed:
            raise OrderError("it is closed, as it is after any worker fails; make it again")

    def _each_observation(self) -> list[Any]:
        return list(iterate(self.observation_space, self._gather(self._latest or [])))

    def _seeds(self, seed: Seeds) -> list[int | None]:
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

    def _add_lists(self, step: BatchStep, results: list[Any]) -> None:
        step.infos = self._infos_of(results)
        step.unwrapped, step.metrics = (self._joined(results, n) for n in ("unwrapped", "metrics"))
        if (finals := self._joined(results, "finals")) and any(finals):
            step.finals = [
                final and Start(self._conform(final.observation), plain_map(final.info, "info"))
                for final in finals
            ]

    def _infos_of(self, results: list[Any]) -> list[Info | None] | None:
        infos = self._joined(results, "infos")
        return infos and [plain_map(info, "info") for info in infos]

    def _joined(self, results: list[Any], name: str) -> list[Any] | None:
        lists = [getattr(result, name) for result in results]
        if not any(lists):
            return None
        pairs = zip(lists, self._shares, strict=True)
        return [item for own, (worker, _) in pairs for item in own or [None] * worker.count]


def _within(share: slice, numbers: list[int]) -> list[int]:
    return [number - share.start for number in numbers if share.start <= number < share.stop]

"""A Gymnasium vector environment, on top of steps that keep each copy's info to itself."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gymnasium.spaces import Space
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from ..core.attributes import Use, request
from ..core.errors import BadValueError
from ..core.interfaces import Info, Start, Unwrapped

if TYPE_CHECKING:
    from .sb3_vector import VecEnvView

Seeds = int | list[int | None] | None


@dataclass(slots=True)
class BatchStart:
    """Each list has an entry for each copy. It is None in place of a list of None."""

    observations: Any
    infos: list[Info | None] | None


@dataclass(slots=True)
class BatchStep(BatchStart):
    """`finals` has the last observation and info of each copy that has started again at once."""

    rewards: NDArray[Any]
    terminals: NDArray[Any]
    truncations: NDArray[Any]
    finals: list[Start | None] | None = None
    unwrapped: list[Unwrapped | None] | None = None
    metrics: list[dict[str, float] | None] | None = None


class BatchedEnv(VectorEnv[Any, Any, Any]):
    def __init__(
        self, observations: Space[Any], actions: Space[Any], count: int, mode: AutoresetMode
    ) -> None:
        self.num_envs, self.metadata = count, {"autoreset_mode": mode}
        self.single_observation_space, self.single_action_space = observations, actions
        self.observation_space = batch_space(observations, count)
        self.action_space = batch_space(actions, count)

    def start_copies(self, seed: Seeds = None, options: Info | None = None) -> BatchStart:
        raise NotImplementedError

    def step_copies(self, actions: Any) -> BatchStep:
        raise NotImplementedError

    def use_attribute(self, name: str, use: Use, requests: list[Any]) -> list[Any]:
        """The result for each copy that has a request. Raises AttributeError if it has no such."""
        raise NotImplementedError

    def restart_at_once(self) -> None:
        """Change to the mode SAME_STEP."""
        raise NotImplementedError

    def reset(self, *, seed: Seeds = None, options: Info | None = None) -> tuple[Any, Info]:
        start = self.start_copies(seed, options)
        return start.observations, self._infos(start.infos, None)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        step = self.step_copies(actions)
        infos = self._infos(step.infos, step.finals) if step.infos or step.finals else {}
        return step.observations, step.rewards, step.terminals, step.truncations, infos

    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """Call a method of each copy, or get an attribute that is not a method.

        It needs a Python task, and arguments and results that are data.
        """
        requests = [request(arguments, keywords)] * self.num_envs
        return tuple(self.use_attribute(name, "call", requests))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """An attribute of each copy. As in Gymnasium, a method is called."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each copy. A list or a tuple has one value for each."""
        each = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(each) != self.num_envs:
            raise BadValueError(f"{len(each)} values came for {self.num_envs} copies")
        self.use_attribute(name, "set", [request([value]) for value in each])

    def as_sb3(self) -> "VecEnvView":
        """These copies as a `VecEnv` of Stable-Baselines3. Use only that from then on."""
        from .sb3_vector import VecEnvView

        return VecEnvView(self)

    def _infos(self, infos: list[Info | None] | None, finals: list[Start | None] | None) -> Info:
        merged: Info = {}
        for number, final in enumerate(finals or ()):
            if final is not None:
                last = {"final_obs": final.observation, "final_info": final.info or {}}
                self._add_info(merged, last, number)
        for number, info in enumerate(infos or ()):
            if info:
                self._add_info(merged, info, number)
        return merged

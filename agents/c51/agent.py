"""The agent's side of an episode: act, remember, and learn on schedule (Algorithm 1).

torch is imported by the constructor, so that listing and describing agents does not load it.
"""

import dataclasses
import inspect
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

import glue

from .. import common
from ..common import Info, Streams
from . import policies
from .experience import Experience
from .finite import check_return
from .inputs import Inputs, inputs_for
from .returns import Support, epsilon_at
from .settings import PRESETS, Bonus, Settings, resolve

if TYPE_CHECKING:
    from torch import Tensor, nn


class C51(glue.Agent):
    """Distributional Q-learning with a double network and a mixed Monte-Carlo target.

    Parameters that default to none are chosen from the task spec. The message
    {"distributions": OBSERVATIONS} asks for their `probabilities` and `atoms`.
    """

    default_bonus: ClassVar[Bonus] = "none"
    uses_torch = True

    def __init__(self, **given: Any) -> None:
        from .learner import checked_device

        preset = PRESETS[given["preset"]] if given.get("preset") else {}
        self._given = Settings(**{"bonus": self.default_bonus, **preset, **given})
        checked_device(self._given.device)

    def __init_subclass__(cls) -> None:
        same = cls.__init__ is C51.__init__
        cls.__signature__ = _signature(cls.default_bonus) if same else None  # type: ignore[attr-defined]

    def network(self, inputs: Inputs, actions: int, settings: Settings) -> "nn.Module":
        """Override to use your own module, from a batch of inputs to [B, actions, atoms] logits."""
        from .networks import Convolutional, Perceptron

        return (Convolutional if inputs.kind == "image" else Perceptron)(inputs, actions, settings)

    def loss(self, logits: "Tensor", target: "Tensor") -> "Tensor":
        """Override to use your own loss between [B, atoms] logits and target distributions."""
        from .rules import cross_entropy

        return cross_entropy(logits, target)

    def agent_init(self, spec: glue.TaskSpec, seed: int) -> None:
        import torch

        from .learner import Learner

        self._count, self._first = common.discrete_actions(spec)
        self._inputs = inputs_for(spec.observations)
        self.settings = settings = resolve(self._given, spec, self._inputs)
        self.params_in_force = dataclasses.asdict(settings)
        # More threads only slow a small network down, and results would depend on their number.
        torch.set_num_threads(1)
        torch.manual_seed(seed)
        network = self.network(self._inputs, self._count, settings)
        loss = None if type(self).loss is C51.loss else self.loss
        support = Support(settings.v_min, settings.v_max)
        self._learner = Learner(network, loss, settings, support, self._count)
        self._experience = Experience(settings, self._inputs, self._count, seed)
        self._streams = Streams(seed)
        self._steps = self._action = 0

    def agent_start(self, observation: Any, info: Info = None) -> int:
        frame, allowed = self._inputs.encode(observation), common.allowed_actions(info, self._count)
        if not self._streams.frozen:
            self._experience.begin(frame, self._forbidden(allowed))
            self._learner.divide_learning_rate(
                1 + self.settings.doubt * self._experience.randomness
            )
        return self._act(self._distributions([frame])[0], allowed)

    def agent_step(self, reward: float, observation: Any, info: Info = None) -> int:
        frame, allowed = self._inputs.encode(observation), common.allowed_actions(info, self._count)
        found = None if self._streams.frozen else self._learn(reward, frame, False, info)
        if found is None:
            found = self._distributions([frame])[0]
        if not self._streams.frozen and self._experience.segment_is_full:
            self._end_segment(found, allowed)
        return self._act(found, allowed)

    def agent_end(self, reward: float, observation: Any, terminal: bool, info: Info = None) -> None:
        if self._streams.frozen:
            return
        frame = self._inputs.encode(observation)
        self._learn(reward, frame, terminal, info)
        self._end_segment(
            self._distributions([frame])[0], common.allowed_actions(info, self._count)
        )
        left, every = self.settings.episode_updates, self.settings.target_every
        while left and self._experience:
            updates = min(left, every, self.settings.lookahead)
            self._learner.prepare_batches(self._experience.sample(updates * self.settings.batch))
            for _ in range(updates):
                self._learner.update(frame)
            if (left := left - updates) % every == 0:
                self._learner.sync_target()

    def agent_message(self, message: Any) -> dict[str, Any]:
        if not (isinstance(message, dict) and "distributions" in message):
            raise glue.UnsupportedError('its message is {"distributions": OBSERVATIONS}')
        frames = [self._inputs.encode(observation) for observation in message["distributions"]]
        return {"atoms": self._learner.atom_values, "probabilities": self._distributions(frames)}

    def agent_metrics(self) -> dict[str, float]:
        low, high = self._learner.support
        return {"epsilon": self._epsilon(), "v_min": low, "v_max": high}

    def agent_freeze(self, frozen: bool) -> None:
        self._streams.freeze(frozen)

    def agent_save(self) -> Any:
        import torch

        return {
            "learner": self._learner.save(),
            "experience": self._experience.save(),
            "rng": self._streams.save(),
            "torch_rng": torch.get_rng_state().numpy(),
            "steps": self._steps,
        }

    def agent_load(self, state: Any) -> None:
        import torch

        self._learner.load(state["learner"])
        self._experience.load(state["experience"])
        self._streams.load(state["rng"])
        torch.set_rng_state(torch.from_numpy(state["torch_rng"]))
        self._steps = state["steps"]

    def _learn(self, reward: float, frame: Any, terminal: bool, info: Info) -> NDArray[Any] | None:
        """Returns the distributions at `frame`, if an update found them along the way."""
        check_return(reward, "reward")
        settings, found = self.settings, None
        discount = 0.0 if terminal else settings.gamma * common.step_discount(info)
        forbidden = self._forbidden(common.allowed_actions(info, self._count))
        self._experience.add(self._action, reward, discount, frame, forbidden)
        self._steps += 1
        train_every, target_every = settings.train_every, settings.target_every
        if self._steps % train_every == 0 and self._experience:
            if not self._learner.batches:
                steps = min(settings.lookahead, -self._steps % target_every + 1)
                updates = max(1, steps // train_every)
                self._learner.prepare_batches(self._experience.sample(updates * settings.batch))
            found = self._learner.update(frame)
        if self._steps % target_every == 0:
            self._learner.sync_target()
        return found

    def _end_segment(self, last: NDArray[Any], allowed: Any) -> None:
        seen = self._experience.end_segment(
            float((last @ self._learner.atom_values)[list(allowed)].max())
        )
        check_return(max(seen, key=abs), "return")
        if (wider := self._learner.support.covering(*seen)) != self._learner.support:
            self._learner.use_support(wider)

    def _act(self, distributions: NDArray[Any], allowed: Sequence[int]) -> int:
        rng, frozen = self._streams.rng, self._streams.frozen
        if frozen:
            self._action = common.best_of(
                (distributions @ self._learner.atom_values).tolist(), allowed, rng
            )
        elif self.settings.epsilon and rng.random() < self._epsilon():
            self._action = rng.choice(allowed)
        else:
            self._action = common.best_of(self._scores(distributions), allowed, rng)
        return self._first + self._action

    def _scores(self, distributions: NDArray[Any]) -> list[float]:
        settings, learner = self.settings, self._learner
        scores = policies.scores(
            settings.policy,
            distributions,
            learner.atom_values,
            settings.ucb_scale,
            self._streams.rng,
        )
        if settings.bonus == "fading":
            # A bonus for reaching a state gives no reason to try what is untried there.
            scores = scores + settings.beta * learner.novelty(distributions)
        values: list[float] = scores.tolist()
        if pseudo_count := settings.doubt * self._experience.randomness:
            tries = self._experience.tries(self._count)
            return policies.with_optimistic_prior(values, tries, pseudo_count, learner.support.high)
        return values

    def _epsilon(self) -> float:
        s = self.settings
        step = self._steps - self._steps % s.epsilon_every
        return epsilon_at(step, s.epsilon, s.epsilon_decay, s.epsilon_cutoff)

    def _distributions(self, frames: list[Any]) -> NDArray[Any]:
        return self._learner.distributions(np.array(frames, self._inputs.dtype))

    def _forbidden(self, allowed: Any) -> Any:
        return len(allowed) < self._count and ~np.isin(range(self._count), allowed)


def _signature(bonus: Bonus) -> inspect.Signature:
    slots = inspect.signature(Settings).parameters.values()
    return inspect.Signature([s.replace(default=bonus) if s.name == "bonus" else s for s in slots])


C51.__signature__ = _signature("none")  # type: ignore[attr-defined]


class C51Count(C51):
    """C51 with a bonus that falls with the number of visits to a state."""

    default_bonus = "count"


class C51Intrinsic(C51):
    """C51 with a bonus for states whose return distributions are still close to uniform."""

    default_bonus = "hellinger"

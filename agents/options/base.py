"""What both option learners share: states, events, running options, messages and metrics.

A choice is a number: first the primitive actions, and then one option for each event.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import glue

from .. import common
from ..common import Info, Streams
from .events import DeclaredEvents, FoundEvents

_MOST_EVENTS = 63
UNSEEN = -1  # a state that a frozen agent has not met


@dataclass(kw_only=True)
class OptionLearner(glue.Agent):
    uses_events = True

    option_steps: Annotated[int, "Steps after which an option gives up.", glue.Range(1)] = 50
    max_options: Annotated[
        int, "Options to find where a task declares no events.", glue.Range(1, _MOST_EVENTS)
    ] = 8

    def prepare(self, spec: glue.TaskSpec) -> None:
        raise NotImplementedError

    def add_state(self, observation: Any) -> None:
        """Make room for a new state."""
        raise NotImplementedError

    def learn(
        self, state: int, action: int, reward: float, discount: float, next_state: int, fired: int
    ) -> None:
        """`discount` is the task's own on this step, and 0 at a terminal state."""
        raise NotImplementedError

    def behaviour_choice(self, state: int, allowed: Sequence[int]) -> int:
        """The next choice, when no option is running."""
        raise NotImplementedError

    def can_start(self, option: int, state: int) -> bool:
        raise NotImplementedError

    def option_choice(self, option: int, state: int, allowed: Sequence[int]) -> int:
        """An option's own next choice."""
        raise NotImplementedError

    def agent_init(self, spec: glue.TaskSpec, seed: int) -> None:
        self._key = common.table_key(spec.observations)
        self.actions, self._first = common.discrete_actions(spec)
        if len(spec.events) > _MOST_EVENTS:
            raise glue.IncompatibleError(f"it takes at most {_MOST_EVENTS} events")
        self.events = DeclaredEvents(spec.events) if spec.events else FoundEvents(self.max_options)
        self._every_action = range(self.actions)
        self.streams = Streams(seed)
        self.running: list[tuple[int, int]] = []  # options, outermost first, with their deadlines
        self.goal: str | None = None
        self.known = 0  # a bit for each event that has fired, and so has an option
        self._states: dict[Hashable, int] = {}
        self._rehearsal: dict[str, Any] = {}
        self._steps = 0
        self._outcomes: dict[int, list[int]] = {}
        self.prepare(spec)

    def agent_start(self, observation: Any, info: Info = None) -> int:
        self.running.clear()
        self._outcomes.clear()
        self._steps = 0
        return self._act(self._state(observation), info)

    def agent_step(self, reward: float, observation: Any, info: Info = None) -> int:
        state = self._state(observation)
        self._observe(reward, state, common.step_discount(info) if info else 1.0)
        return self._act(state, info)

    def agent_end(self, reward: float, observation: Any, terminal: bool, info: Info = None) -> None:
        self._observe(
            reward, self._state(observation), 0 if terminal else common.step_discount(info)
        )

    def agent_message(self, message: Any) -> Any:
        """See the docs for `goal`, `rehearse` and `noise`. The answer lists the options so far."""
        message = message or {}
        if not isinstance(message, dict) or message.keys() - {"goal", "rehearse", "noise"}:
            raise glue.UnsupportedError("its message is a map with goal, rehearse or noise")
        for name in filter(None, (message.get("goal"), message.get("rehearse"))):
            if name not in self.events.names:
                raise glue.ParameterError(f"{name!r} is not among {', '.join(self.events.names)}")
        self.goal = message.get("goal", self.goal)
        if "rehearse" in message:
            self._rehearsal = message
        return {"options": [n for bit, n in enumerate(self.events.names) if self.known >> bit & 1]}

    def agent_metrics(self) -> dict[str, float]:
        metrics: dict[str, float] = {"options": self.known.bit_count()}
        metrics["option_runs"] = sum(len(runs) for runs in self._outcomes.values())
        for option, runs in sorted(self._outcomes.items()):
            metrics[f"success.{self.events.names[option]}"] = sum(runs) / len(runs)
        return metrics

    def agent_freeze(self, frozen: bool) -> None:
        self.streams.freeze(frozen)

    def agent_save(self) -> Any:
        return {
            "states": list(self._states),
            "events": self.events.save(),
            "known": self.known,
            "goal": self.goal,
            "rng": self.streams.save(),
        }

    def agent_load(self, state: Any) -> None:
        self._states = {common.restore_key(key): n for n, key in enumerate(state["states"])}
        self.events.load(state["events"])
        self.known, self.goal = state["known"], state["goal"]
        self.streams.load(state["rng"])

    def finished(self, option: int, succeeded: bool) -> None:
        self._outcomes.setdefault(option, []).append(succeeded)

    def _state(self, observation: Any) -> int:
        key = self._key(observation)
        if (state := self._states.get(key)) is not None:
            return state
        if self.streams.frozen:
            return UNSEEN
        state = self._states[key] = len(self._states)
        self.events.add_state(observation)
        self.add_state(observation)
        return state

    def _observe(self, reward: float, state: int, discount: float) -> None:
        self._steps += 1
        last, action = self._last
        if UNSEEN in (last, state):
            self.running.clear()
            return
        fired = self.events.fired(last, reward, state)
        if not self.streams.frozen:
            self.known |= fired
            self.learn(last, action, reward, discount, state, fired)
        for depth, (option, deadline) in enumerate(self.running):
            succeeded = bool(fired >> option & 1)
            if (
                succeeded
                or self._steps >= deadline
                or not (discount and self.can_start(option, state))
            ):
                if not self.streams.frozen:
                    self.finished(option, succeeded)
                del self.running[depth:]
                break

    def _act(self, state: int, info: Info) -> int:
        allowed = common.allowed_actions(info, self.actions) if info else self._every_action
        running = self.running
        frozen, rng = self.streams.frozen, self.streams.rng
        if state == UNSEEN or (frozen and rng.random() < self._rehearsal.get("noise", 0)):
            choice = rng.choice(allowed)
        elif running:
            choice = self.option_choice(running[-1][0], state, allowed)
        elif wanted := ((frozen and self._rehearsal.get("rehearse")) or self.goal):
            choice = self._pursue(wanted, state, allowed)
        else:
            choice = self.behaviour_choice(state, allowed)
        while choice >= self.actions:
            running.append((choice - self.actions, self._steps + self.option_steps))
            choice = self.option_choice(choice - self.actions, state, allowed)
        self._last = state, choice
        return self._first + choice

    def _pursue(self, event: str, state: int, allowed: Sequence[int]) -> int:
        option = self.events.names.index(event)
        if self.can_start(option, state):
            return self.actions + option
        if self.streams.frozen and self._rehearsal.get("rehearse"):
            return self.streams.rng.choice(allowed)  # a test of the skill, and of nothing else
        return self.behaviour_choice(state, allowed)

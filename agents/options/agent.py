"""The algorithm of Singh, Barto and Chentanez (2004), which the report reruns."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from operator import mul
from typing import Annotated, Any, Literal

import glue

from .. import common
from .base import OptionLearner
from .option import UNAVAILABLE, Option

_SHARE = glue.Range(0, 1)


@dataclass(kw_only=True)
class SmdpOptions(OptionLearner):
    """Learns an option for each salient event, and is rewarded while the event still surprises it.

    Where a task declares no events, it makes options for reward and for landmark states.
    """

    alpha: Annotated[float, "The step size.", _SHARE] = 0.2
    gamma: Annotated[
        float | None, "The discount: the task's, else 0.9 with events and 0.99 without.", _SHARE
    ] = None
    epsilon: Annotated[float, "The chance of a random choice.", _SHARE] = 0.1
    tau: Annotated[float, "The scale of surprise.", glue.Range(0)] = 0.5
    surprise: Annotated[
        Literal["normalised", "printed"], "tau (1 - P / gamma), or the report's tau (1 - P)."
    ] = "normalised"
    initial: Annotated[float, "The behaviour value of an untried action."] = 1.0
    nested: Annotated[bool, "Whether options may call options."] = True
    settling: Annotated[
        bool | None,
        "Let step size, exploration and surprise fall with experience; by default, without events.",
    ] = None

    def prepare(self, spec: glue.TaskSpec) -> None:
        self._gamma = common.discount(spec, self.gamma, 0.9 if spec.events else 0.99)
        self._settling = not spec.events if self.settling is None else self.settling
        self.params_in_force = {"gamma": self._gamma, "settling": self._settling}
        self.options: dict[int, Option] = {}
        self.values: list[list[float]] = []  # Q_B(s, .)
        self.best: list[float] = []  # V_B(s)
        self._tries: list[list[int]] = []
        self._firings = [0] * self.events.capacity
        self._masked: dict[int, list[int]] = {}  # the choices last open in each masked state
        self._turn = 0
        self._intrinsic = 0.0

    def meet(self, state: int) -> None:
        self.values.append([self.initial] * self.actions + [UNAVAILABLE] * self.events.capacity)
        self.best.append(self.initial)
        self._tries.append([0] * self.actions)

    def learn(
        self, state: int, action: int, reward: float, discount: float, next_state: int, fired: int
    ) -> None:
        alpha, gamma = self.alpha, self._gamma * discount
        surprise = self._notice(state, next_state, fired) if fired else 0.0
        if self._settling:
            self._tries[state][action] += 1
            alpha = max(alpha, 1 / self._tries[state][action])
        row, best, among = self.values[state], self.best, self._masked.get(state)
        row[action] += alpha * (reward + surprise + gamma * best[next_state] - row[action])

        value_of, running = best.__getitem__, self.running and dict(self.running)
        for index, option in self.options.items():
            own, ahead = option.values.get(state), option.best.get(next_state)
            if own is None:
                if ahead is None or not gamma:
                    continue
                own = self._admit(option, state)
            hit, old, own_best = fired >> index & 1, own[action], option.best[state]
            if old >= own_best or index in running:
                option.update_model(state, reward, gamma, next_state, bool(hit), alpha)
            # Intra-option Q-learning.
            new = own[action] = old + alpha * ((1.0 if hit else gamma * (ahead or 0.0)) - old)
            if new > own_best or old == own_best:
                option.best[state] = max(own)
            # SMDP planning: Q_B(s, o) -> R(s) + sum_x P(x|s) V_B(x).
            planned = sum(map(mul, option.chances[state], map(value_of, option.ends)))
            choice = self.actions + index
            row[choice] += alpha * (option.rewards[state] + planned - row[choice])

        best[state] = max(row) if among is None else common.highest(row, among)
        if self.nested and len(self.options) > 1:
            self._plan_call(state)

    def behave(self, state: int, allowed: Sequence[int]) -> int:
        row = self.values[state]
        among = self._with_options(allowed, row)
        if not self.streams.frozen:
            if len(allowed) < self.actions:
                self._masked[state] = [*allowed, *range(self.actions, len(row))]
            if self._explores(state):
                return self.streams.rng.choice([c for c in among if row[c] != UNAVAILABLE])
        return common.best_of(row, among, self.streams.rng)

    def can_start(self, option: int, state: int) -> bool:
        return option in self.options and state in self.options[option].values

    def follow(self, option: int, state: int, allowed: Sequence[int]) -> int:
        rng, row = self.streams.rng, self.options[option].values[state]
        if not self.streams.frozen and self._explores(state):
            return rng.choice(allowed)
        choice = common.best_of(row, self._with_options(allowed, row), rng)
        if choice >= self.actions and choice - self.actions in dict(self.running):
            return common.best_of(
                row, allowed, rng
            )  # an option must not call itself, however far round
        return choice

    def agent_metrics(self) -> dict[str, float]:
        intrinsic, self._intrinsic = self._intrinsic, 0.0
        return {"intrinsic_reward": intrinsic, **super().agent_metrics()}

    def agent_save(self) -> Any:
        return super().agent_save() | {
            "options": [option.save() for option in self.options.values()],
            "tables": [self.values, self.best, self._tries, self._firings, self._turn],
            "masked": list(self._masked.items()),
        }

    def agent_load(self, state: Any) -> None:
        super().agent_load(state)
        self.options = {option.index: option for option in map(Option.load, state["options"])}
        self.values, self.best, self._tries, self._firings, self._turn = state["tables"]
        self._masked = dict(state["masked"])

    def _notice(self, state: int, next_state: int, fired: int) -> float:
        """Give each event that fired an option that can start here, and return the surprise."""
        total = 0.0
        for index in range(fired.bit_length()):
            if fired >> index & 1:
                option = self.options.get(index) or self.options.setdefault(index, Option(index))
                if state not in option.values:
                    self._admit(option, state)
                expected = option.chance(state, next_state)
                if self.surprise == "normalised" and self._gamma:
                    expected /= self._gamma
                self._firings[index] += 1
                total += max(0.0, 1 - expected) / (self._firings[index] if self._settling else 1)
        self._intrinsic += self.tau * total
        return self.tau * total

    def _admit(self, option: Option, state: int) -> list[float]:
        option.admit(state, self.actions, self.events.capacity)
        self.values[state][self.actions + option.index] = 0.0
        return option.values[state]

    def _plan_call(self, state: int) -> None:
        """Q_o(s, o') = sum_x P_o'(x|s) V_o(x), for one pair a step, so that a step stays cheap."""
        options = list(self.options.values())
        self._turn += 1
        first, second = divmod(self._turn % len(options) ** 2, len(options))
        caller, called = options[first], options[second]
        if caller is not called and state in caller.values and state in called.values:
            ahead = map(caller.best.get, called.ends, repeat(0.0))
            own = caller.values[state]
            own[self.actions + called.index] = sum(map(mul, called.chances[state], ahead))
            caller.best[state] = max(own)

    def _explores(self, state: int) -> bool:
        epsilon = self.epsilon
        if self._settling:
            epsilon *= self.actions / (self.actions + sum(self._tries[state]))
        return self.streams.rng.random() < epsilon

    def _with_options(self, allowed: Sequence[int], row: list[float]) -> Sequence[int]:
        if len(allowed) == self.actions:
            return range(len(row))
        return [*allowed, *range(self.actions, len(row))]

"""The algorithm of Singh, Barto and Chentanez (2004), which the report reruns."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import mul
from typing import Annotated, Any, Literal

import glue

from .. import common
from .base import OptionLearner
from .option import OUTSIDE_INITIATION_SET, UNAVAILABLE, Option, OptionState

_SHARE = glue.Range(0, 1)
_STEPS_PER_CALL_PLANNED = 4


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
        self.option_states: list[list[OptionState]] = []  # for each state, one for each event
        self._tries: list[list[int]] = []
        self._firings = [0] * self.events.capacity
        self._masked: dict[int, list[int]] = {}  # the choices last open in each masked state
        self._every_choice = range(self.actions + self.events.capacity)
        self._updates = 0
        self._intrinsic = 0.0

    def add_state(self, observation: Any) -> None:
        self.values.append([self.initial] * self.actions + [UNAVAILABLE] * self.events.capacity)
        self.best.append(self.initial)
        self.option_states.append([OUTSIDE_INITIATION_SET] * self.events.capacity)
        self._tries.append([0] * self.actions)

    def learn(
        self, state: int, action: int, reward: float, discount: float, next_state: int, fired: int
    ) -> None:
        alpha, gamma = self.alpha, self._gamma * discount
        surprise = self._handle_events(state, next_state, fired) if fired else 0.0
        if self._settling:
            self._tries[state][action] += 1
            alpha = max(alpha, 1 / self._tries[state][action])
        row, best, among = self.values[state], self.best, self._masked.get(state)
        if fired and not discount:
            best[next_state] = 0.0  # or options that end here would earn an untried state's value
        row[action] += alpha * (reward + surprise + gamma * best[next_state] - row[action])

        running, actions = self.running and dict(self.running), self.actions
        here, there = self.option_states[state], self.option_states[next_state]
        for index, option in self.options.items():
            own, ahead = here[index], there[index]
            if own is OUTSIDE_INITIATION_SET:
                if ahead is OUTSIDE_INITIATION_SET or not gamma:
                    continue
                own = self._add_to_initiation_set(index, state)
            target, continuation = gamma * ahead.best, gamma
            if fired and fired >> index & 1:
                target, continuation, ahead = 1.0, self._gamma, option.terminal_state(next_state)
            values = own.values
            old = values[action]
            if (was_greedy := old >= own.best) or index in running:
                own.update_model(reward, continuation, ahead, alpha)
            # Intra-option Q-learning.
            new = values[action] = old + alpha * (target - old)
            if new > own.best:
                own.best = new
            elif was_greedy:
                own.best = max(values)
            # SMDP planning: Q_B(s, o) -> R(s) + sum_x P(x|s) V_B(x).
            choice = actions + index
            planned = sum(map(mul, own.probabilities, option.at_ends(best)), own.reward)
            row[choice] += alpha * (planned - row[choice])

        best[state] = max(row) if among is None else common.highest(row, among)
        self._updates += 1
        if self.nested and self._updates % _STEPS_PER_CALL_PLANNED == 0 and self.options:
            self._plan_call(state)

    def behaviour_choice(self, state: int, allowed: Sequence[int]) -> int:
        row = self.values[state]
        among, streams = self._with_options(allowed, row), self.streams
        if not streams.frozen:
            if among is not self._every_choice:
                self._masked[state] = list(among)
            if self._explores(state):
                return streams.rng.choice([c for c in among if row[c] != UNAVAILABLE])
        return common.best_of(row, among, streams.rng)

    def can_start(self, option: int, state: int) -> bool:
        return self.option_states[state][option] is not OUTSIDE_INITIATION_SET

    def option_choice(self, option: int, state: int, allowed: Sequence[int]) -> int:
        rng, row = self.streams.rng, self.option_states[state][option].values
        if not self.streams.frozen and self._explores(state):
            return rng.choice(allowed)
        choice = common.best_of(row, self._with_options(allowed, row), rng)
        if choice >= self.actions and choice - self.actions in dict(self.running):
            # An option must not call itself, however far round.
            return common.best_of(row, allowed, rng)
        return choice

    def agent_metrics(self) -> dict[str, float]:
        intrinsic, self._intrinsic = self._intrinsic, 0.0
        return {"intrinsic_reward": intrinsic, **super().agent_metrics()}

    def agent_save(self) -> Any:
        return super().agent_save() | {
            "options": [[index, option.ends] for index, option in self.options.items()],
            "entries": [
                [
                    s is not OUTSIDE_INITIATION_SET
                    and [s.values, s.best, s.probabilities, s.reward]
                    for s in row
                ]
                for row in self.option_states
            ],
            "tables": [self.values, self.best, self._tries, self._firings, self._updates],
            "masked": list(self._masked.items()),
        }

    def agent_load(self, state: Any) -> None:
        super().agent_load(state)
        self.options = {index: Option(ends) for index, ends in state["options"]}
        self.option_states = [
            [OptionState(*s) if s else OUTSIDE_INITIATION_SET for s in row]
            for row in state["entries"]
        ]
        self.values, self.best, self._tries, self._firings, self._updates = state["tables"]
        self._masked = dict(state["masked"])

    def _handle_events(self, state: int, next_state: int, fired: int) -> float:
        """Give each event that fired an option that can start here, and return the surprise."""
        total = 0.0
        for index in range(fired.bit_length()):
            if fired >> index & 1:
                option = self.options.get(index) or self.options.setdefault(index, Option([]))
                if (own := self.option_states[state][index]) is OUTSIDE_INITIATION_SET:
                    own = self._add_to_initiation_set(index, state)
                end = option.end_index(next_state)
                expected = own.probabilities[end] if end < len(own.probabilities) else 0.0
                if self.surprise == "normalised" and self._gamma:
                    expected /= self._gamma
                self._firings[index] += 1
                total += max(0.0, 1 - expected) / (self._firings[index] if self._settling else 1)
        self._intrinsic += self.tau * total
        return self.tau * total

    def _add_to_initiation_set(self, index: int, state: int) -> OptionState:
        option_state = OptionState([0.0] * self.actions + [UNAVAILABLE] * self.events.capacity)
        self.option_states[state][index] = option_state
        self.values[state][self.actions + index] = 0.0
        return option_state

    def _plan_call(self, state: int) -> None:
        """Q_o(s, o') = sum_x P_o'(x|s) V_o(x), for one pair at a time, so that steps stay cheap."""
        caller, called = self.streams.rng.choices(list(self.options), k=2)
        own, other = self.option_states[state][caller], self.option_states[state][called]
        if (
            caller != called
            and own is not OUTSIDE_INITIATION_SET
            and other is not OUTSIDE_INITIATION_SET
        ):
            ahead = [self.option_states[end][caller].best for end in self.options[called].ends]
            own.values[self.actions + called] = sum(map(mul, other.probabilities, ahead))
            own.best = max(own.values)

    def _explores(self, state: int) -> bool:
        epsilon = self.epsilon
        if self._settling:
            epsilon *= self.actions / (self.actions + sum(self._tries[state]))
        return self.streams.rng.random() < epsilon

    def _with_options(self, allowed: Sequence[int], row: list[float]) -> Sequence[int]:
        if len(allowed) == self.actions:
            return self._every_choice
        return [*allowed, *range(self.actions, len(row))]

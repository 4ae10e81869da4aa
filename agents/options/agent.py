"""The algorithm of Singh, Barto and Chentanez (2004), which the report reruns."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import mul
from typing import Annotated, Any, Literal

import glue

from .. import common
from .base import OptionLearner
from .option import NOWHERE, UNAVAILABLE, Entry, Option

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
        self.entries: list[list[Entry]] = []  # for each state, one for each event
        self._tries: list[list[int]] = []
        self._firings = [0] * self.events.capacity
        self._masked: dict[int, list[int]] = {}  # the choices last open in each masked state
        self._every_choice = range(self.actions + self.events.capacity)
        self._turn = 0
        self._intrinsic = 0.0

    def meet(self, observation: Any) -> None:
        self.values.append([self.initial] * self.actions + [UNAVAILABLE] * self.events.capacity)
        self.best.append(self.initial)
        self.entries.append([NOWHERE] * self.events.capacity)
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
        if fired and not discount:
            best[next_state] = 0.0  # or options that end here would earn an untried state's value
        row[action] += alpha * (reward + surprise + gamma * best[next_state] - row[action])

        running, actions = self.running and dict(self.running), self.actions
        here, there = self.entries[state], self.entries[next_state]
        for index, option in self.options.items():
            own, ahead = here[index], there[index]
            if own is NOWHERE:
                if ahead is NOWHERE or not gamma:
                    continue
                own = self._admit(index, state)
            worth, onward = gamma * ahead.best, gamma
            if fired and fired >> index & 1:
                worth, onward, ahead = 1.0, self._gamma, option.arrival(next_state)
            values = own.values
            old = values[action]
            if (was_greedy := old >= own.best) or index in running:
                own.update_model(reward, onward, ahead, alpha)
            # Intra-option Q-learning.
            new = values[action] = old + alpha * (worth - old)
            if new > own.best:
                own.best = new
            elif was_greedy:
                own.best = max(values)
            # SMDP planning: Q_B(s, o) -> R(s) + sum_x P(x|s) V_B(x).
            choice = actions + index
            planned = sum(map(mul, own.chances, option.at_ends(best)), own.reward)
            row[choice] += alpha * (planned - row[choice])

        best[state] = max(row) if among is None else common.highest(row, among)
        self._turn += 1
        if self.nested and self._turn % _STEPS_PER_CALL_PLANNED == 0 and self.options:
            self._plan_call(state)

    def behave(self, state: int, allowed: Sequence[int]) -> int:
        row = self.values[state]
        among, streams = self._with_options(allowed, row), self.streams
        if not streams.frozen:
            if among is not self._every_choice:
                self._masked[state] = list(among)
            if self._explores(state):
                return streams.rng.choice([c for c in among if row[c] != UNAVAILABLE])
        return common.best_of(row, among, streams.rng)

    def can_start(self, option: int, state: int) -> bool:
        return self.entries[state][option] is not NOWHERE

    def follow(self, option: int, state: int, allowed: Sequence[int]) -> int:
        rng, row = self.streams.rng, self.entries[state][option].values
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
                [e is not NOWHERE and [e.values, e.best, e.chances, e.reward] for e in entries]
                for entries in self.entries
            ],
            "tables": [self.values, self.best, self._tries, self._firings, self._turn],
            "masked": list(self._masked.items()),
        }

    def agent_load(self, state: Any) -> None:
        super().agent_load(state)
        self.options = {index: Option(ends) for index, ends in state["options"]}
        self.entries = [[Entry(*e) if e else NOWHERE for e in some] for some in state["entries"]]
        self.values, self.best, self._tries, self._firings, self._turn = state["tables"]
        self._masked = dict(state["masked"])

    def _notice(self, state: int, next_state: int, fired: int) -> float:
        """Give each event that fired an option that can start here, and return the surprise."""
        total = 0.0
        for index in range(fired.bit_length()):
            if fired >> index & 1:
                option = self.options.get(index) or self.options.setdefault(index, Option([]))
                if (own := self.entries[state][index]) is NOWHERE:
                    own = self._admit(index, state)
                place = option.place(next_state)
                expected = own.chances[place] if place < len(own.chances) else 0.0
                if self.surprise == "normalised" and self._gamma:
                    expected /= self._gamma
                self._firings[index] += 1
                total += max(0.0, 1 - expected) / (self._firings[index] if self._settling else 1)
        self._intrinsic += self.tau * total
        return self.tau * total

    def _admit(self, index: int, state: int) -> Entry:
        entry = Entry([0.0] * self.actions + [UNAVAILABLE] * self.events.capacity)
        self.entries[state][index], self.values[state][self.actions + index] = entry, 0.0
        return entry

    def _plan_call(self, state: int) -> None:
        """Q_o(s, o') = sum_x P_o'(x|s) V_o(x), for one pair at a time, so that steps stay cheap."""
        caller, called = self.streams.rng.choices(list(self.options), k=2)
        own, other = self.entries[state][caller], self.entries[state][called]
        if caller != called and own is not NOWHERE and other is not NOWHERE:
            ahead = [self.entries[end][caller].best for end in self.options[called].ends]
            own.values[self.actions + called] = sum(map(mul, other.chances, ahead))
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

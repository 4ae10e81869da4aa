"""Beyond the report: the same events and options, planned on a counted model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import glue

from .. import common
from .abstraction import Abstraction
from .base import OptionLearner
from .sweeping import Model, Sweeper

_SHARE = glue.Range(0, 1)


@dataclass(kw_only=True)
class SmdpPlanner(OptionLearner):
    """Explores by optimism on a counted model, and plans and practises an option for each event."""

    gamma: Annotated[
        float | None, "The discount: the task's, else 0.95 with events and 0.98 without.", _SHARE
    ] = None
    optimism: Annotated[float, "The value of an untried action."] = 10.0
    dullness: Annotated[float, "Its share, if like states show that it finds nothing.", _SHARE] = (
        0.6
    )
    bonus: Annotated[
        float, "Over n, and times how much it varies, for an action tried n times.", glue.Range(0)
    ] = 0.8
    backups: Annotated[int, "States swept a step for behaviour.", glue.Range(1)] = 10
    option_backups: Annotated[int, "States swept a step for each option.", glue.Range(1)] = 1
    wariness: Annotated[float, "Imagined failures of an action that varies.", glue.Range(0)] = 2.0
    practice: Annotated[float, "The chance each step of trying a failing option.", _SHARE] = 0.01

    def prepare(self, spec: glue.TaskSpec) -> None:
        self._gamma = common.discount(spec, self.gamma, 0.95 if spec.events else 0.98)
        self.params_in_force = {"gamma": self._gamma}
        self.model = Model(self.actions, self.wariness)
        self.behaviour = Sweeper(self.model, self.model.tries, self._gamma, stops=0)
        self._abstraction = Abstraction(self.actions)
        self.options: dict[int, Sweeper] = {}
        self._failure_rates = [1.0] * self.events.capacity

    def add_state(self, observation: Any) -> None:
        self.model.add_state()
        self.behaviour.add_state(self.actions, self.optimism)
        for option in self.options.values():
            option.add_state(self.actions, 0.0)
        self._lower_optimism(self._abstraction.add_state(*self.events.abstract_state(observation)))

    def learn(
        self, state: int, action: int, reward: float, discount: float, next_state: int, fired: int
    ) -> None:
        for index in range(fired.bit_length()):
            if fired >> index & 1 and index not in self.options:
                self._create(index)
        tries = self.model.count(state, action, discount, next_state, fired)
        # Paid once, the bonus's share of the mean is bonus / n.
        paid = reward + (self.bonus * self.model.variability(action) if tries == 1 else 0.0)
        self.behaviour.add(state, action, paid, discount, next_state, fired)
        self._lower_optimism(
            self._abstraction.learn(state, action, next_state, bool(fired or reward))
        )
        self.behaviour.sweep(self.backups)
        for index, option in self.options.items():
            option.add(state, action, fired >> index & 1, discount, next_state, fired)
            in_use = self.running and self.running[0][0] == index
            option.sweep(self.backups if in_use else self.option_backups)

    def behaviour_choice(self, state: int, allowed: Sequence[int]) -> int:
        rng = self.streams.rng
        if (
            self.options
            and not self.streams.frozen
            and rng.random() < self.practice * len(self.options)
        ):
            index = rng.choice(list(self.options))
            if self.can_start(index, state) and rng.random() < self._failure_rates[index]:
                return self.actions + index
        return common.best_of(self.behaviour.values[state], allowed, rng)

    def can_start(self, option: int, state: int) -> bool:
        return option in self.options and max(self.options[option].values[state]) > 0

    def option_choice(self, option: int, state: int, allowed: Sequence[int]) -> int:
        return common.best_of(self.options[option].values[state], allowed, self.streams.rng)

    def finished(self, option: int, succeeded: bool) -> None:
        super().finished(option, succeeded)
        self._failure_rates[option] += 0.1 * ((not succeeded) - self._failure_rates[option])

    def agent_save(self) -> Any:
        return super().agent_save() | {
            "model": self.model.save(),
            "behaviour": self.behaviour.save(),
            "options": [[index, option.save()] for index, option in self.options.items()],
            "analogy": self._abstraction.save(),
            "shakiness": self._failure_rates,
        }

    def agent_load(self, state: Any) -> None:
        super().agent_load(state)
        self.model.load(state["model"])
        self.behaviour.load(state["behaviour"])
        for index, saved in state["options"]:
            self._create(index).load(saved)
        self._abstraction.load(state["analogy"])
        self._failure_rates = state["shakiness"]

    def _lower_optimism(self, fruitless: list[tuple[int, int]]) -> None:
        for state, action in fruitless:
            if not self.model.tries[state][action]:
                self.behaviour.values[state][action] = self.optimism * self.dullness
                self.behaviour.enqueue(state)

    def _create(self, index: int) -> Sweeper:
        option = Sweeper(self.model, self.model.smoothed_tries, self._gamma, stops=1 << index)
        for _ in self.model.tries:
            option.add_state(self.actions, 0.0)
        self.options[index] = option
        return option

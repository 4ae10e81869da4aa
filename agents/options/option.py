"""One option of the report's agent: where it can start, its policy, and its model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import itemgetter

UNAVAILABLE = float("-inf")


@dataclass(slots=True)
class OptionState:
    """What an option knows about one state of its initiation set.

    Attributes:
        values: Q_o(s, .), over primitive actions and then other options. The event is worth 1.
        best: V_o(s).
        probabilities: P(x | s), the discounted chance of ending in x, for its first few ends.
        reward: R(s), the discounted extrinsic reward on the way.
    """

    values: list[float]
    best: float = 0.0
    probabilities: list[float] = field(default_factory=list)
    reward: float = 0.0

    def update_model(self, reward: float, gamma: float, ahead: "OptionState", alpha: float) -> None:
        """P(.|s) -> gamma P(.|s'), and R(s) -> r + gamma R(s')."""
        self.reward += alpha * (reward + gamma * ahead.reward - self.reward)
        old, new = self.probabilities, ahead.probabilities
        if not (old or new):
            return
        if missing := len(old) - len(new):
            old, new = old + [0.0] * -missing, new + [0.0] * missing
        keep, take = 1 - alpha, alpha * gamma
        self.probabilities = [keep * p + take * q for p, q in zip(old, new)]  # noqa: B905 - just padded


OUTSIDE_INITIATION_SET = OptionState([])  # there, the option never ends and earns nothing


class Option:
    """`ends` are the states in which its event has fired, and `at_ends` picks them from a table."""

    at_ends: Callable[[Sequence[float]], Sequence[float]]

    def __init__(self, ends: list[int]) -> None:
        self.ends: list[int] = []
        for end in ends:
            self.end_index(end)

    def end_index(self, end: int) -> int:
        if end not in self.ends:
            self.ends.append(end)
            self.at_ends = itemgetter(*self.ends, end)  # one more, so that it always gives a tuple
        return self.ends.index(end)

    def terminal_state(self, end: int) -> OptionState:
        """The option state where the event has just fired."""
        return OptionState([], probabilities=[0.0] * self.end_index(end) + [1.0])

"""The two chains of Markussen's thesis (2018), section 2.1.1."""

from dataclasses import dataclass
from typing import Annotated

from gymnasium.spaces import Discrete

import glue

from .drawing import AGENT
from .task import Task

_LINKS_IN_A_ROW = 25


def _cells(links: int, position: int) -> list[list[str]]:
    cells = ["."] * (links - 1) + ["G"]
    cells[position] += AGENT
    width = min(links, _LINKS_IN_A_ROW)
    cells += [" "] * (-links % width)
    return [cells[start : start + width] for start in range(0, len(cells), width)]


@dataclass
class Chain(Task):
    """The randomized Chain-n: n right actions in a row pay 1, and a wrong one ends the episode.

    Which of the two actions is right at each link is drawn from the seed. The observation is the
    number of right actions so far.
    """

    n: Annotated[int, "Right actions needed.", glue.Range(1, 1_000_000)] = 25
    layout: Annotated[
        str | None, "The right actions, such as 0110, in place of n and the seed."
    ] = None

    def __post_init__(self) -> None:
        if self.layout is not None and (not self.layout or set(self.layout) - {"0", "1"}):
            raise glue.ParameterError(f"layout must be a string of 0 and 1, not {self.layout!r}")

    def lay_out(self) -> glue.TaskSpec:
        self.right = [int(digit) for digit in self.layout or self.rng.choices("01", k=self.n)]
        return glue.TaskSpec(Discrete(len(self.right) + 1), Discrete(2), returns=(0, 1), success=1)

    def begin(self) -> int:
        self.position = 0
        return 0

    def move(self, action: int) -> glue.Step:
        if action != self.right[self.position]:
            return glue.Step(0.0, self.position, True)
        self.position += 1
        arrived = self.position == len(self.right)
        return glue.Step(float(arrived), self.position, arrived)

    def cells(self) -> list[list[str]]:
        return _cells(len(self.right) + 1, self.position)


@dataclass
class NChain(Task):
    """NChain without slip: forward (0) leads to a large reward, and back (1) pays a small one.

    Back returns to the start. An episode lasts n steps, just enough to walk the chain and take
    the large reward at its end.
    """

    n: Annotated[int, "Links in the chain.", glue.Range(1, 1_000_000)] = 5
    small: Annotated[float, "The reward for going back.", glue.Range(0, 1e9)] = 0.001
    large: Annotated[float, "The reward for going forward at the end.", glue.Range(0, 1e9)] = 1.0

    def lay_out(self) -> glue.TaskSpec:
        self.max_steps = self.n
        best = max(self.large, self.n * self.small)
        # Not `best` itself: n additions of `small` may fall short of it by a rounding error.
        return glue.TaskSpec(
            Discrete(self.n), Discrete(2), returns=(0, best), success=best * (1 - 1e-9)
        )

    def begin(self) -> int:
        self.position = 0
        return 0

    def move(self, action: int) -> glue.Step:
        if action == 1:
            self.position = 0
            return glue.Step(self.small, 0, False)
        if self.position == self.n - 1:
            return glue.Step(self.large, self.position, True)
        self.position += 1
        return glue.Step(0.0, self.position, False)

    def cells(self) -> list[list[str]]:
        return _cells(self.n, self.position)

from typing import Annotated

from gymnasium.spaces import Discrete

import glue


class Chain(glue.Environment):
    """The right action at each link leads on, a wrong one ends the episode, and the end pays 1."""

    def __init__(self, layout: Annotated[str, "The right action at each link."] = "0110100110"):
        if not layout or set(layout) - {"0", "1"}:
            raise glue.ParameterError("layout must be a string of 0 and 1")
        self.layout = layout

    def env_init(self, seed: int) -> glue.TaskSpec:
        return glue.TaskSpec(Discrete(len(self.layout) + 1), Discrete(2), success=1)

    def env_start(self, seed: int | None = None) -> int:
        # Nothing here is random. If a seed is given, seed your random stream with it here.
        self.position = 0
        return self.position

    def env_step(self, action: int) -> glue.Step:
        right = action == int(self.layout[self.position])
        self.position += right
        arrived = self.position == len(self.layout)
        return glue.Step(float(arrived), self.position, arrived or not right)

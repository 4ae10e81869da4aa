from dataclasses import dataclass
from typing import Annotated

import numpy as np
from gymnasium.spaces import Discrete

import glue

_MOST_PROBABILITIES = 50_000_000


@dataclass(kw_only=True)
class Distributions(glue.Experiment):
    """Train a distributional agent, and keep its return distributions in every state on the way.

    Records the arrays `episodes` [T], `atoms` [T, N] and `probabilities` [T, states, actions, N].
    """

    at: Annotated[tuple[int, ...], "The episodes after which to look.", glue.Range(0)] = (
        0,
        10,
        100,
    )
    every: Annotated[int, "Also look this often, up to the last of those.", glue.Range(0)] = 0

    def run(self, session: glue.Session) -> None:
        space = session.rl_init().observations
        if not isinstance(space, Discrete):
            raise glue.IncompatibleError(
                f"it needs Discrete observations, and the task has {space}"
            )
        last = max(self.at, default=0)
        episodes = sorted({0, *self.at, *range(0, last, self.every or last + 1)})
        states = {"distributions": list(range(space.start, space.start + space.n))}
        snapshots = [session.rl_agent_message(states)]
        if len(episodes) * snapshots[0]["probabilities"].size > _MOST_PROBABILITIES:
            raise glue.ParameterError(
                f"that is over {_MOST_PROBABILITIES:,} numbers; look less often"
            )
        session.rl_expect(episodes=last)
        for count in np.diff(episodes).tolist():
            session.rl_episodes(count)
            snapshots.append(session.rl_agent_message(states))
        session.rl_record("episodes", episodes)
        for name in ("atoms", "probabilities"):
            session.rl_record(name, [snapshot[name] for snapshot in snapshots])
        session.rl_cleanup()

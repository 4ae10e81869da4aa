from dataclasses import dataclass

import glue

from .training import Training


@dataclass(kw_only=True)
class Episodes(Training):
    """Train for a number of episodes or steps, with optional evaluation and early stop."""

    resumable = True

    def run(self, session: glue.Session) -> None:
        spec = session.rl_init()
        session.rl_expect(episodes=self.episodes or 0, steps=self.steps or 0)
        episodes, steps, returns = session.rl_totals()
        self.train(session, spec, episodes, steps, has_ended_one=bool(returns))
        session.rl_cleanup()

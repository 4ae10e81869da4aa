from statistics import fmean
from typing import Annotated

import glue


class MeanReturn(glue.Experiment):
    """Plays some episodes, and records their mean return."""

    def __init__(self, episodes: Annotated[int, "Episodes to play.", glue.Range(1)] = 100):
        self.episodes = episodes

    def run(self, session: glue.Session) -> None:
        session.rl_init()
        mean = fmean(session.rl_episodes(self.episodes, max_steps=1000).returns)
        print(f"mean return {mean:g}")
        session.rl_metrics({"mean_return": mean})
        session.rl_cleanup()

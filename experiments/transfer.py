import shlex
from dataclasses import dataclass
from typing import Annotated

import glue

from .training import Training


@dataclass(kw_only=True)
class Transfer(Training):
    """Train on one task, then carry the same agent on to another.

    Each task gets the whole budget. The `phase` column of episodes.csv marks the change.
    """

    to: Annotated[str, "The second environment, in any form that `glue run` takes."]
    to_params: Annotated[str, "Its parameters, as 'NAME=VALUE NAME=VALUE'."] = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            self._texts = dict(word.split("=", 1) for word in shlex.split(self.to_params))
        except ValueError:
            raise glue.ParameterError(
                f"to_params must look like 'NAME=VALUE NAME=VALUE', not {self.to_params!r}"
            ) from None

    def run(self, session: glue.Session) -> None:
        spec = session.rl_init()
        # A mistake in the second task should not cost the training on the first.
        session.swap(env=self.to, texts=self._texts, rehearse=True)
        session.rl_expect(episodes=2 * (self.episodes or 0), steps=2 * (self.steps or 0))
        self.train(session, spec)
        self.train(session, session.swap(env=self.to, texts=self._texts))
        session.rl_cleanup()

"""Glue with CURVE taken out, to show what that costs. Users have no such mode.

Run this in place of `glue serve`, and give the run this agent, which its host imports first.
"""

from unittest import mock

import glue.cli
from glue.transport import keys

from .idle import IdleAgent

mock.patch.object(keys, "curve_options", return_value={}).start()


class Agent(IdleAgent):
    pass


if __name__ == "__main__":
    glue.cli.main()

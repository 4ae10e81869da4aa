"""Any of glue's environments as a Gymnasium one, alone or in many copies.

Importing this also registers each installed environment, as `glue/NAME-v0`.
"""

import gymnasium

from ..components.refs import registered
from .single import make
from .vector import make_vec

__all__ = ["make", "make_vec"]

for _name in registered("environment"):
    gymnasium.register(
        f"glue/{_name}-v0",
        "glue.gym.single:GlueEnv",
        vector_entry_point="glue.gym:make_vec",
        kwargs={"component": _name, "transport": "inprocess"},
    )

"""All that is decided about a run before it starts."""

import os
from collections.abc import Mapping
from typing import Any, Literal, get_args

import msgspec

from ..core.errors import ParameterError, Role, nearest
from ..core.values import plain
from ..processes.names import locate
from ..results.manifest import Choice

Transport = Literal["auto", "zmq", "inprocess"]


def check_transport(transport: str) -> None:
    if transport not in get_args(Transport):
        advice = nearest(transport, get_args(Transport))
        raise ParameterError(f"there is no transport {transport!r}; {advice}")


def plain_params(params: Mapping[str, Any]) -> dict[str, Any]:
    return {k: os.fspath(v) if isinstance(v, os.PathLike) else plain(v) for k, v in params.items()}


class Plan(msgspec.Struct, kw_only=True):
    """`experiment` is None when the launching script is itself the experiment.

    Attributes:
        made_out: glue made the folder above `folder` too, and so may remove it if it is left empty.
        keep_layout: the task gets the seed with which the loaded agent learned it.
    """

    agent: Choice
    environment: Choice
    experiment: Choice | None
    seed: int = 0
    transport: Transport = "auto"
    timeout: float | None = None
    trace: bool = False
    folder: str | None = None
    made_out: bool = False
    load_agent: str | None = None
    keep_layout: bool = False
    resume: bool = False
    checkpoint_every: float = 60
    keep_if_refused: bool = False

    def check(self) -> None:
        check_transport(self.transport)
        if not 0 <= self.seed < 2**63:
            raise ParameterError(f"the seed must be from 0 to 2**63 - 1, not {self.seed}")
        if self.timeout is not None and not self.timeout > 0:
            raise ParameterError(f"the timeout must be above 0, not {self.timeout}")
        if self.timeout and self.transport == "inprocess":
            raise ParameterError("a call cannot be timed out in-process; choose another transport")

    def choices(self) -> dict[Role, Choice]:
        pair: dict[Role, Choice] = {"agent": self.agent, "environment": self.environment}
        return pair | {"experiment": self.experiment} if self.experiment else pair

    def host_role(self) -> Role | None:
        """Whose process hosts the loop, so that a step costs one round trip and not two."""
        roles: tuple[Role, ...] = ("agent", "environment")
        return next((r for r in roles if locate(self.choices()[r].name, r).is_python), None)

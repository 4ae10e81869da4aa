"""A component as the callers of `glue serve` see it: the calls that the server answers for it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ..core import parameters
from ..core.errors import ParameterError
from ..core.spec import TaskSpec
from ..core.values import plain
from ..protocol.messages import Hello, check_version
from ..protocol.services import Count
from .digests import digest, digests
from .guest import Guest
from .sources import named_files

_SERVERS_OWN = {"configure", "lane", "bye"}
_NOT_FOR_CALLERS = {"stream", "defaults"}


class Served:
    """`texts` take the place of the component's own defaults."""

    reusable = False
    """Whether its process may serve another session."""

    _added = _SERVERS_OWN

    def __init__(self, guest: Guest, texts: Mapping[str, str]) -> None:
        self.guest, self._own = guest, guest.greet()
        if self._own.role == "experiment":
            raise ParameterError("only agents and environments can be served")
        optional = [replace(parameter, required=False) for parameter in self._own.parameters]
        self._defaults = parameters.resolve(optional, {}, texts)
        self._params: dict[str, Any] | None = None
        named = named_files(guest.source.argv, self._defaults)
        self._files = self._own.files | digests(named, Path.cwd())
        loaded = imported.files if (imported := guest.connection.dependencies()) else {}
        self._made_of = {**loaded, **{str(file): digest(file) for file in named}}

    def is_stale(self) -> bool:
        """Whether a file has changed since its process, which waits for a caller, read it."""
        return any(found and digest(path) != found for path, found in self._made_of.items())

    @property
    def can_be_handed_over(self) -> bool:
        """Whether it can take a caller's lane, and answer all further calls by itself."""
        return self._params is not None and {*self._own.capabilities} >= _SERVERS_OWN

    @property
    def has_crashed(self) -> bool:
        return bool(self.guest.child and self.guest.child.status)

    def hello(self, version: Any = None) -> Hello:
        check_version(version)
        declared = [
            replace(p, default=self._defaults[p.name], required=False)
            if p.name in self._defaults
            else p
            for p in self._own.parameters
        ]
        capabilities = sorted({*self._own.capabilities, *self._added} - _NOT_FOR_CALLERS)
        return replace(self._own, parameters=declared, capabilities=capabilities, files=self._files)

    def configure(self, params: dict[str, Any], seed: Count = 0) -> None:
        self.guest.connection.configure(given := self._resolve(params), seed)
        self._params = given

    def _resolve(self, params: dict[str, Any]) -> dict[str, Any]:
        return parameters.resolve(self._own.parameters, self._defaults | plain(params), {})


class KeptAgent(Served):
    """Initialised only once, so that it goes on learning from run to run."""

    can_be_handed_over = False
    _added = _SERVERS_OWN | {"kept"}

    def __init__(self, guest: Guest, texts: Mapping[str, str]) -> None:
        super().__init__(guest, texts)
        if self._own.role != "agent":
            raise ParameterError("--keep is for agents")

    def is_stale(self) -> bool:
        return not self.reusable and super().is_stale()  # a restart would lose what it has learned

    def configure(self, params: dict[str, Any], seed: Count = 0) -> None:
        if not self.reusable:
            super().configure(params, seed)
            return
        given = self._resolve(params)
        in_force = parameters.with_defaults(self._own.parameters, self._params or {})
        if any(in_force.get(name) != given[name] for name in params):
            raise ParameterError(f"the kept agent was made with {self._params}, and stays so")

    def agent_init(self, spec: Any, seed: Any) -> Any:
        task, call = TaskSpec.from_data(spec), self.guest.connection.caller.call
        if not self.reusable:
            self._initialised = plain(call("agent_init", {"spec": spec, "seed": seed}))
            self._task, self.reusable = task, True
        else:
            self._task.require_fit(task, "the kept agent", self._own.capabilities)
            if "freeze" in self._own.capabilities:
                call("agent_freeze", {"frozen": False})
        return self._initialised

    def agent_cleanup(self) -> None:
        """It would lose what it has learned."""

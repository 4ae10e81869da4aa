"""A component's way through its suite, from the handshake on."""

from collections.abc import Iterator
from contextlib import closing

from ..components.cache import ForkPool
from ..components.fingerprint import warn_if_stale
from ..components.handle import Options
from ..components.refs import resolve
from ..core.errors import GlueError, ParameterError, StorageError, UsageError
from .agents import AgentSuite
from .environments import EnvironmentSuite
from .suite import CheckContext, Verdict

_OF_THE_HANDSHAKE = {"configure", "defaults", "cleanup", "torch", "python", "events", "keep_task"}
_OF_THE_HANDSHAKE |= {"trainer", "wrappers"}


def verdicts(
    name: str, timeout: float, options: Options, as_vector: bool = False
) -> Iterator[Verdict]:
    ref = resolve(name)
    if ref.form == "attached":
        raise ParameterError("each check needs a new process, so name one that glue can start")
    options.check_log(ref)
    warn_if_stale(ref.argv)
    with closing(ForkPool()) as forks:
        context = CheckContext(ref, forks.supervisor, timeout, options, as_vector)
        try:
            with context.open() as handle:
                hello, capabilities = handle.hello, handle.capabilities
        except (UsageError, StorageError):
            raise
        except GlueError as error:
            remedy = "Follow protocol.md on connecting and hello."
            yield Verdict("handshake", "FAILED", str(error), remedy)
            return
        if hello.role == "experiment":
            raise ParameterError("only agents and environments can be checked")
        yield Verdict("handshake", "passed", f"{hello.role} {hello.name}".strip())
        forks.note(name, hello)
        kind = AgentSuite if hello.role == "agent" else EnvironmentSuite
        suite, (plays, *rest) = kind(context, capabilities), kind.checks()
        yield (first := plays.judge(suite))
        if first.status != "passed":
            yield Verdict("all the rest", "not exercised")
            return
        yield from (check.judge(suite) for check in rest)
        known = _OF_THE_HANDSHAKE | {check.capability for check in rest}
        for capability in sorted(set(capabilities) - known):
            yield Verdict(capability, "not exercised", "glue knows no such capability in this role")

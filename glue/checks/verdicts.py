"""A component's way through its suite, from the handshake on."""

from collections.abc import Iterator, Mapping

from ..core.errors import GlueError, ParameterError, UsageError
from ..processes.child import start_program
from ..processes.names import locate
from ..processes.sources import warn_if_stale
from ..results.manifest import Choice
from ..studies.roster import Roster
from .agents import AgentSuite
from .bench import Bench, Verdict
from .environments import EnvironmentSuite

_OF_THE_HANDSHAKE = {"configure", "defaults", "cleanup", "torch", "python", "events", "keep_task"}


def verdicts(name: str, texts: Mapping[str, str], timeout: float) -> Iterator[Verdict]:
    source = locate(name)
    if source.form == "attached":
        raise ParameterError("each check needs a new process, so name one that glue can start")
    warn_if_stale(source.argv)
    with Roster() as roster:
        spawn = roster.spawner(name) if source.is_python else start_program
        bench = Bench(roster.supervisor, source, spawn, texts, timeout)
        try:
            with bench.guest() as guest:
                hello = guest.hello
        except UsageError:
            raise
        except GlueError as error:
            remedy = "Follow protocol.md on connecting and hello."
            yield Verdict("handshake", "FAILED", str(error), remedy)
            return
        if hello.role == "experiment":
            raise ParameterError("only agents and environments can be checked")
        yield Verdict("handshake", "passed", f"{hello.role} {hello.name}".strip())
        if source.is_python:
            roster.settle(hello.role, Choice(name, texts=dict(texts)))
            bench.spawn = roster.spawner(name)
        kind = AgentSuite if hello.role == "agent" else EnvironmentSuite
        suite, (plays, *rest) = kind(bench, hello.capabilities), kind.checks()
        yield (first := plays.judge(suite))
        if first.status != "passed":
            yield Verdict("all the rest", "not exercised")
            return
        yield from (check.judge(suite) for check in rest)
        known = _OF_THE_HANDSHAKE | {check.capability for check in rest}
        for capability in sorted(set(hello.capabilities) - known):
            yield Verdict(capability, "not exercised", "glue knows no such capability in this role")

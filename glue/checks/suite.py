from collections.abc import Iterator, Mapping

from ..core.errors import GlueError, ParameterError, UsageError
from ..processes.child import start_program
from ..processes.names import locate
from ..results.manifest import Choice
from ..studies.roster import Roster
from . import agents, environments
from .bench import Bench, Verdict

_OF_THE_HANDSHAKE = {"configure", "defaults", "bye", "cleanup", "torch"}


def verdicts(name: str, texts: Mapping[str, str], timeout: float) -> Iterator[Verdict]:
    source = locate(name)
    if source.form == "attached":
        raise ParameterError("each check needs a new process, so name one that glue can start")
    with Roster() as roster:
        spawn = roster.spawner(name) if source.is_python else start_program
        bench = Bench(roster.supervisor, source, spawn, texts, timeout)
        try:
            with bench.guest():
                hello = bench.hello
        except UsageError:
            raise
        except GlueError as error:
            yield Verdict(
                "handshake", "FAILED", str(error), "Follow protocol.md on connecting and hello."
            )
            return
        if hello.role == "experiment":
            raise ParameterError("only agents and environments can be checked")
        yield Verdict("handshake", "passed", f"{hello.role} {hello.name}".strip())
        if source.is_python:
            roster.settle(hello.role, Choice(name, texts=dict(texts)))
            bench.spawn = roster.spawner(name)
        checks = (agents if hello.role == "agent" else environments).CHECKS
        yield from (check.judge(bench) for check in checks)
        known = _OF_THE_HANDSHAKE | {check.name for check in checks}
        for capability in sorted(set(hello.capabilities) - known):
            yield Verdict(
                capability, "not exercised", "glue knows no such capability for this role"
            )

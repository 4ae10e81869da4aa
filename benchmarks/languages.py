"""Each language in each role, with do-nothing Python in the others."""

from collections.abc import Iterator

from .commands import running
from .idle import AGENT, TASK, burst_steps, observation_kind
from .peers import async_vector_env
from .programs import LONG_CHAIN, ROOT, program, stepper
from .stepping import episodes
from .timing import Row, race

_FOR_THE_JIT = 1.5  # seconds of warm-up


def _arrays_from_c() -> Iterator[Row]:
    task = program("c", source=ROOT / "benchmarks/foreign/arrays.c")
    for kind in ("frames", "1 MB", "10 MB", "64 MB"):
        size = observation_kind(kind)[1].nbytes
        ours = episodes(AGENT, task, steps=burst_steps(kind), bytes=size)
        yield race(f"environment in c: {kind}", ours, async_vector_env(observations=kind), 1)


def measure() -> Iterator[Row]:
    yield from _arrays_from_c()
    for language in ("c", "cpp", "rust", "js", "java"):
        roles = {
            "environment": episodes(AGENT, program(language), layout=LONG_CHAIN),
            "agent": episodes(program(language, "agent")),
            "experiment": running(AGENT, TASK, stepper(language), "-e", "length=100"),
        }
        for role, ours in roles.items():
            target = 15 if language in ("c", "cpp") and role == "environment" else 1
            yield race(f"{role} in {language}", ours, async_vector_env(), target, _FOR_THE_JIT)
    all_in_c = running(program("c", "agent"), program("c"), stepper("c"), "-e", "layout=0000000000")
    yield race("all three in c", all_in_c, async_vector_env(length=10), 1)

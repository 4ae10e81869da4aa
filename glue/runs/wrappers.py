"""The wrappers of a run that carries on from another, and which of them a run folder may choose."""

import sys
from collections.abc import Sequence

from ..components.wrappers import as_options, read_wrapper
from ..core.errors import ParameterError
from ..system.processes import join_command


def trusted_wrappers(recorded: Sequence[str], given: Sequence[str]) -> list[str]:
    """Those of a run or a saved agent, which are data and so cannot choose code to run."""
    if not given and not all(read_wrapper(text).is_harmless for text in recorded):
        raise ParameterError(
            "it used a wrapper that glue does not know to be harmless, so name its wrappers "
            f"again if you trust them: {join_command(as_options(recorded))}"
        )
    return list(given or recorded)


def same_wrappers(recorded: Sequence[str], given: Sequence[str]) -> list[str]:
    if not _are_alike(recorded, chosen := trusted_wrappers(recorded, given)):
        raise ParameterError(f"this run has {_described(recorded)}, and keeps to that")
    return chosen


def wrappers_for_loaded_agent(recorded: Sequence[str], given: Sequence[str]) -> list[str]:
    if not _are_alike(recorded, chosen := trusted_wrappers(recorded, given)):
        notice = f"glue: the saved agent had {_described(recorded)}, and now has only those given"
        print(notice, file=sys.stderr)
    return chosen


def _are_alike(some: Sequence[str], others: Sequence[str]) -> bool:
    pairs = zip(map(read_wrapper, some), map(read_wrapper, others), strict=False)
    return len(some) == len(others) and all(one.is_like(other) for one, other in pairs)


def _described(wrappers: Sequence[str]) -> str:
    return f"the wrappers {join_command(as_options(wrappers))}" if wrappers else "no wrappers"

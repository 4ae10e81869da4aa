"""`--trace`: each call and its reply, on standard error."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from ..core.values import brief


def traced(name: str, call: Callable[..., Any]) -> Callable[..., Any]:
    indent = "  " if name.startswith(("agent_", "env_")) else ""

    @functools.wraps(call)
    def tracing(*arguments: Any, **keywords: Any) -> Any:
        shown = [*map(brief, arguments), *(f"{key}={brief(v)}" for key, v in keywords.items())]
        print(f"{indent}-> {name}({', '.join(shown)})", file=sys.stderr)
        result = call(*arguments, **keywords)
        print(f"{indent}<- {name}: {brief(result)}", file=sys.stderr)
        return result

    return tracing


class Traced:
    def __init__(self, component: Any) -> None:
        self._component = component

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._component, name)
        return traced(name, found) if callable(found) else found

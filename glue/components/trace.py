"""`--trace`: each call and its reply, on standard error."""

import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ..core.errors import GlueError
from ..core.order import COMPONENT_CALLS
from ..core.values import brief
from ..protocol.caller import Link
from ..protocol.codec import Buffer, Encoded, joined, unpack


def traced(name: str, call: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(call)
    def tracing(*arguments: Any, **keywords: Any) -> Any:
        _show_call(name, arguments, keywords)
        _show_reply(name, result := call(*arguments, **keywords))
        return result

    return tracing


class Traced:
    def __init__(self, component: Any) -> None:
        self._component = component

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._component, name)
        return traced(name, found) if callable(found) else found


class TracedLink:
    """Shows messages, for a caller that makes no calls through a `Traced` component."""

    def __init__(self, link: Link) -> None:
        self._link, self._call = link, ""

    def send(self, request: Encoded) -> None:
        _, self._call, arguments = unpack(joined(request))
        if self._call.startswith(COMPONENT_CALLS):
            _show_call(self._call, (), arguments)
        self._link.send(request)

    def receive(self) -> Buffer:
        reply = self._link.receive()
        if self._call.startswith(COMPONENT_CALLS):
            with suppress(GlueError):  # the caller will say what is wrong with it
                _, error, result = unpack(reply, tuple[Any, Any, Any])
                _show_reply(self._call, error or result)
        return reply


def _show_call(name: str, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> None:
    shown = [*map(brief, arguments), *(f"{key}={brief(v)}" for key, v in keywords.items())]
    _show(name, f"-> {name}({', '.join(shown)})")


def _show_reply(name: str, result: Any) -> None:
    _show(name, f"<- {name}: {brief(result)}")


def _show(name: str, line: str) -> None:
    print("  " * name.startswith(COMPONENT_CALLS) + line, file=sys.stderr)

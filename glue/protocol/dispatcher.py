"""The answering end of a link. A handler's signature is the schema of its call's arguments."""

import inspect
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import astuple

from ..core.errors import GlueError, UnsupportedError, nearest
from .codec import MALFORMED, Buffer, Decode, Encoded, MessageEncoder, decoder, joined, malformed
from .messages import Fault

Handler = Callable[..., Any]
Refused = Callable[[GlueError, str | None], GlueError]

_decode_request = decoder(tuple[int, str, msgspec.Raw])


def handlers_of(service: object, *names: str) -> dict[str, Handler]:
    """The methods whose names begin with one of `names`."""
    return {name: getattr(service, name) for name in dir(type(service)) if name.startswith(names)}


class Dispatcher:
    """Answers requests. `refused` sees each error, with its call, before it is sent."""

    def __init__(self, handlers: dict[str, Handler], refused: Refused | None = None) -> None:
        self.handlers = handlers
        self._refused, self._encode = refused, MessageEncoder().encode
        self._closed: GlueError | None = None
        self._routes: dict[str, tuple[Handler, Decode]] = {}

    def answer(self, request: Buffer) -> Encoded:
        number, name = 0, None
        try:
            try:
                number, name, raw = _decode_request(request)
                handler, decode = self._routes.get(name) or self._route(name)
                arguments = decode(raw)
            except MALFORMED as error:
                raise malformed(error, request) from None
            result = handler(*astuple(arguments))
            return self._encode((number, None, {} if result is None else result))
        except GlueError as error:
            return refusal(number, self._refused(error, name) if self._refused else error)

    def close(self, reason: GlueError) -> None:
        """Answer every later request with `reason`."""
        self._routes.clear()
        self._closed = reason

    def _route(self, name: str) -> tuple[Handler, Decode]:
        if self._closed:
            raise self._closed
        if name not in self.handlers:
            raise UnsupportedError(
                f"there is no call {name[:80]!r}; {nearest(name[:80], self.handlers)}"
            )
        fields: list[Any] = [
            (p.name, p.annotation, *(() if p.default is p.empty else (p.default,)))
            for p in inspect.signature(self.handlers[name]).parameters.values()
        ]
        self._routes[name] = self.handlers[name], decoder(msgspec.defstruct(name, fields))
        return self._routes[name]


def id_and_call(request: Buffer) -> tuple[int, str | None]:
    """A request's id and call; or 0 and None, if it cannot be read."""
    try:
        number, name, _ = _decode_request(request)
    except MALFORMED:
        return 0, None
    return number, name


def refusal(number: int, error: GlueError) -> bytes:
    return joined(MessageEncoder().encode((number, Fault.of(error), None)))


class DirectLink:
    """A link to a dispatcher in this process."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._answer = dispatcher.answer

    def send(self, request: Encoded) -> None:
        self._request = joined(request)

    def receive(self) -> bytes:
        return joined(self._answer(self._request))

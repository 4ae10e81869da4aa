"""The calling end of a link: one request out, and its own reply back."""

from typing import Any, Protocol

from ..core.errors import LostError, ProtocolError
from .codec import MALFORMED, Buffer, Decode, Encoded, MessageEncoder, decoder, malformed
from .messages import Fault

_LAST_ID = 2**31 - 1


class Link(Protocol):
    def send(self, request: Encoded, /) -> None: ...

    def receive(self) -> Buffer:
        """The reply, which is valid until the next request is sent."""


def reply_decoder(result: Any) -> Decode:
    return decoder(tuple[int, Fault | None, result | None])


_ANY_RESULT = reply_decoder(dict[str, Any])


class Caller:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.unanswered: str | None = None  # the call whose reply has not come
        self.last_id = 0
        self._encode = MessageEncoder().encode

    def call(self, name: str, arguments: Any, decode: Decode = _ANY_RESULT) -> Any:
        self.send(name, arguments)
        return self.receive(decode)

    def send(self, name: str, arguments: Any) -> None:
        if self.unanswered:
            raise LostError("an earlier call was given up before its reply, so the link is closed")
        self.last_id = self.last_id % _LAST_ID + 1
        request = self._encode((self.last_id, name, arguments))
        self.unanswered = name
        self.link.send(request)

    def receive(self, decode: Decode) -> Any:
        reply, sent = self.link.receive(), self.last_id
        try:
            answered, fault, result = decode(reply)
        except MALFORMED as error:
            raise malformed(error, reply) from None
        # A peer that could not read the request does not know its id, and says 0.
        if answered != sent and (answered or fault is None):
            raise ProtocolError(f"request {sent} got a reply to request {answered}")
        self.unanswered = None
        if fault is not None:
            raise fault.as_error()
        if result is None:
            raise ProtocolError("a reply holds neither an error nor a result")
        return result

    def relay(self, name: str, request: Buffer) -> Buffer:
        """Pass on another caller's request, and return the reply unread."""
        self.unanswered, self.last_id = name, self.last_id % _LAST_ID + 1
        self.link.send(request)
        reply = self.link.receive()
        self.unanswered = None
        return reply

    def fetch(self, name: str, arguments: Any, key: str) -> Any:
        """Make a call whose result has one field."""
        result = self.call(name, arguments)
        if key not in result:
            raise ProtocolError(f"the reply to {name} lacks {key!r}")
        return result[key]

"""The calling end of a link: one request out, and its own reply back."""

from typing import Any, Protocol

from ..core.errors import LostError, ProtocolError
from .codec import MALFORMED, Buffer, Decode, decoder, encode, malformed
from .messages import Fault

_LAST_ID = 2**31 - 1


class Link(Protocol):
    def exchange(self, request: bytes) -> Buffer:
        """Send a request and return the reply, which is valid until the next exchange."""

    def reserve(self, size: int) -> None:
        """Hear that most messages from now on hold about `size` bytes of values."""


def reply_decoder(result: Any) -> Decode:
    return decoder(tuple[int, Fault | None, result | None])


_ANY_RESULT = reply_decoder(dict[str, Any])


class Caller:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.unanswered = False
        self._id = 0

    def call(self, name: str, arguments: Any, decode: Decode = _ANY_RESULT) -> Any:
        if self.unanswered:
            raise LostError("an earlier call was given up before its reply, so the link is closed")
        self._id = sent = self._id % _LAST_ID + 1
        request = encode((sent, name, arguments))
        self.unanswered = True
        reply = self.link.exchange(request)
        try:
            answered, fault, result = decode(reply)
        except MALFORMED as error:
            raise malformed(error, reply) from None
        # A peer that could not read the request does not know its id, and says 0.
        if answered != sent and (answered or fault is None):
            raise ProtocolError(f"request {sent} got a reply to request {answered}")
        self.unanswered = False
        if fault is not None:
            raise fault.as_error()
        if result is None:
            raise ProtocolError("a reply holds neither an error nor a result")
        return result

    def fetch(self, name: str, arguments: Any, key: str) -> Any:
        """Make a call whose result has one field."""
        result = self.call(name, arguments)
        if key not in result:
            raise ProtocolError(f"the reply to {name} lacks {key!r}")
        return result[key]

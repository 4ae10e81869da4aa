"""Messages as msgpack bytes. Arrays travel as extension type 1."""

import math
import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..core.errors import BadValueError, GlueError, LimitError, ProtocolError
from ..core.values import DTYPES, MAX_MESSAGE_BYTES, MAX_NESTING, MESSAGE_LIMIT, brief, plain

Buffer = bytes | memoryview
Encoded = Buffer | list[Buffer]
Decode = Callable[[Buffer | msgspec.Raw], Any]

ARRAY = 1
MALFORMED = (msgspec.DecodeError, RecursionError, UnicodeDecodeError, OverflowError, ValueError)

_LARGE = range(1 << 16, (1 << 32) - 256)  # up to the most that msgpack can carry
_GAP = b"\xc1large array"  # stands in for one, and begins with the byte that msgpack never uses
_LITTLE_ENDIAN = [np.dtype(name).newbyteorder("<") for name in DTYPES]


class MalformedError(ProtocolError):
    data: Buffer


def _encode_other(value: Any) -> Any:
    if type(value) is not np.ndarray or value.dtype not in _LITTLE_ENDIAN:
        value = plain(value)
        if type(value) is not np.ndarray:
            return value
    header, dtype = _header(value.dtype, value.shape)
    return msgspec.msgpack.Ext(ARRAY, b"".join((header, np.ascontiguousarray(value, dtype).data)))


@lru_cache(maxsize=256)
def _header(dtype: np.dtype[Any], shape: tuple[int, ...]) -> tuple[bytes, np.dtype[Any]]:
    code = DTYPES.index(dtype.name)
    return struct.pack(f"<BB{len(shape)}I", code, len(shape), *shape), _LITTLE_ENDIAN[code]


def _decode_array(code: int, payload: memoryview) -> NDArray[Any]:
    """A view of the message. Whoever keeps the array copies it, as `plain` and `conformer` do."""
    if code != ARRAY:
        raise ProtocolError(f"there is no extension type {code}")
    if len(payload) < 2 or len(payload) < (start := 2 + 4 * payload[1]):
        raise ProtocolError("an array's header is cut short")
    dtype, shape, size = _layout(bytes(payload[:start]))
    if size != len(payload) - start:
        raise ProtocolError(
            f"an array of {dtype.name} with shape {shape} needs {size} bytes, "
            f"but has {len(payload) - start}"
        )
    return np.ndarray(shape, dtype, payload, start)


@lru_cache(maxsize=256)
def _layout(header: bytes) -> tuple[np.dtype[Any], tuple[int, ...], int]:
    code, dimensions, *shape = struct.unpack(f"<BB{header[1]}I", header)
    if code >= len(DTYPES):
        raise ProtocolError(f"there is no array dtype {code}")
    if dimensions > MAX_NESTING:
        raise LimitError(f"an array has {dimensions} dimensions; the limit is {MAX_NESTING}")
    dtype = _LITTLE_ENDIAN[code]
    return dtype, tuple(shape), math.prod(shape) * dtype.itemsize


pack = msgspec.msgpack.Encoder(enc_hook=_encode_other).encode


class MessageEncoder:
    """Encodes messages, for one thread, without copying the large arrays in them."""

    def __init__(self, limit: float = MAX_MESSAGE_BYTES) -> None:
        self._limit = limit
        self._large: list[NDArray[Any]] = []
        self._pack_with_gaps = msgspec.msgpack.Encoder(enc_hook=self._gap_or_value).encode

    def encode(self, message: Any) -> Encoded:
        """The message's bytes; or its pieces, if it has large arrays."""
        try:
            data = self._pack_with_gaps(message)
        except BaseException as error:
            self._large.clear()
            if isinstance(error, OverflowError | UnicodeEncodeError):
                raise BadValueError(f"a value cannot be sent: {error}") from None
            raise
        if not self._large and len(data) <= self._limit:
            return data
        encoded: Encoded = self._fill_gaps(data) or pack(message)
        if (size := size_of(encoded)) > self._limit:
            raise LimitError(f"a message of {size:,} bytes is over {MESSAGE_LIMIT}")
        return encoded

    def _gap_or_value(self, value: Any) -> Any:
        if type(value) is np.ndarray and value.nbytes in _LARGE and value.dtype in _LITTLE_ENDIAN:
            self._large.append(value)
            return msgspec.Raw(_GAP)
        return _encode_other(value)

    def _fill_gaps(self, data: bytes) -> list[Buffer] | None:
        """None if the message's own data happens to look like a gap."""
        arrays, self._large = self._large, []
        first, *rest = data.split(_GAP)
        if len(rest) != len(arrays):
            return None
        filled: list[Buffer] = [first]
        for array, after in zip(arrays, rest, strict=True):
            header, _ = _header(array.dtype, array.shape)
            opening = struct.pack(">BIb", 0xC9, len(header) + array.nbytes, ARRAY) + header
            filled += [opening, np.ascontiguousarray(array).data.cast("B"), after]
        return filled


def pieces(encoded: Encoded) -> list[Buffer]:
    return encoded if isinstance(encoded, list) else [encoded]


def size_of(encoded: Encoded) -> int:
    return sum(map(len, pieces(encoded)))


def joined(encoded: Encoded) -> bytes:
    return encoded if type(encoded) is bytes else b"".join(pieces(encoded))


def decoder(shape: Any = Any) -> Decode:
    """A function from bytes to `shape`. Pass what it raises in MALFORMED to `malformed`."""
    return msgspec.msgpack.Decoder(shape, ext_hook=_decode_array).decode


def malformed(error: Exception, data: Buffer) -> GlueError:
    if isinstance(error, RecursionError):
        return LimitError(f"a message is nested deeper than the limit of {MAX_NESTING} levels")
    failure = MalformedError(
        f"a message does not follow glue's protocol ({error}); "
        f"it begins {brief(bytes(memoryview(data)[:40]))}"
    )
    failure.data = data
    return failure


def unpack(data: Buffer, shape: Any = Any) -> Any:
    try:
        return decoder(shape)(data)
    except MALFORMED as error:
        raise malformed(error, data) from None

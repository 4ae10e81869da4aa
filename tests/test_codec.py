import struct

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from glue.core.errors import BadValueError, GlueError, LimitError, ProtocolError
from glue.core.values import DTYPES, plain
from glue.protocol.codec import _GAP, MessageEncoder, pack, pieces, unpack

pytestmark = pytest.mark.quick

integers = st.integers(-(2**63), 2**64 - 1)
atoms = st.none() | st.booleans() | integers | st.floats() | st.text() | st.binary()
any_array = arrays(st.sampled_from(DTYPES), array_shapes(min_dims=0, min_side=0))


def nested(leaves):
    return st.recursive(
        leaves, lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=12
    )


def same(one, other):
    assert type(one) is type(other)
    np.testing.assert_equal(one, other)
    assert getattr(one, "dtype", None) == getattr(other, "dtype", None)
    assert getattr(one, "shape", None) == getattr(other, "shape", None)
    if isinstance(one, list | dict):
        for key in one if isinstance(one, dict) else range(len(one)):
            same(one[key], other[key])


@given(nested(atoms | any_array))
def test_a_value_arrives_as_it_would_in_one_process(value):
    same(plain(unpack(pack(value))), plain(value))


@given(nested(atoms))
def test_another_msgpack_library_writes_the_same_bytes(value):
    assert pack(value) == msgpack.packb(value)


@pytest.mark.parametrize(
    "array",
    [np.arange(6).reshape(2, 3).T, np.arange(9)[::2], np.arange(3, dtype=">i4"), np.ones((0, 3))],
)
def test_memory_layout_and_byte_order_make_no_difference(array):
    received = plain(unpack(pack(array)))
    assert received.tolist() == array.tolist()
    assert received.shape == array.shape
    assert received.flags.writeable


@pytest.mark.parametrize("text", [b"", _GAP, _GAP[:4], _GAP * 2])
def test_large_arrays_are_not_copied_and_nothing_is_mistaken_for_one(text):
    large = np.arange(1 << 16).reshape(256, 256)
    message, encoder = [text, large, {"a": large.T}, text], MessageEncoder()
    with pytest.raises(BadValueError):
        encoder.encode([large, object()])
    parts = pieces(encoder.encode(message))
    assert b"".join(parts) == pack(message)
    is_shared = any(np.shares_memory(np.frombuffer(part, np.uint8), large) for part in parts)
    assert is_shared == (_GAP not in text)


def test_numpy_scalars_and_tuples_arrive_as_plain_values():
    sent = (np.int8(1), np.float32(0.5), np.True_, np.str_("a"))
    assert [type(item) for item in unpack(pack(sent))] == [int, float, bool, str]


@pytest.mark.parametrize("value", [{1: 2}, {1}, object(), 2**64, np.array(["a"]), np.array([1j])])
def test_what_is_not_data_is_refused(value):
    with pytest.raises(BadValueError):
        plain(value)


def test_nesting_is_limited():
    assert plain(unpack(b"\x91" * 32 + b"\x01"))
    for depth in (33, 1_000_000):
        with pytest.raises(LimitError, match="32 levels"):
            plain(unpack(b"\x91" * depth + b"\x01"))


@pytest.mark.parametrize(
    ("code", "payload", "complaint"),
    [
        (1, struct.pack("<BBI", 5, 1, 3) + b"ab", "needs 3 bytes, but has 2"),
        (1, struct.pack("<BBII", 11, 2, 2**32 - 1, 2**32 - 1), "but has 0"),
        (1, struct.pack("<BBIII", 11, 3, 2**32 - 1, 2**32 - 1, 0), "protocol"),
        (1, b"\x05\x02\x01", "cut short"),
        (1, b"\x63\x00", "dtype 99"),
        (9, b"", "extension type 9"),
    ],
)
def test_a_false_array_is_refused(code, payload, complaint):
    with pytest.raises(ProtocolError, match=complaint):
        unpack(msgpack.packb(msgpack.ExtType(code, payload)))


@given(nested(atoms | any_array), st.data())
def test_damaged_bytes_decode_or_raise_a_typed_error(value, data):
    message = bytearray(pack(value))
    message[data.draw(st.integers(0, len(message) - 1))] ^= data.draw(st.integers(1, 255))
    try:
        received = plain(unpack(bytes(message)))
    except GlueError:
        return
    same(plain(unpack(pack(received))), received)

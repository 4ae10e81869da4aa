"""The shortcuts: the lane as it widens, the stream, and copies of very large arrays."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from glue.core.conform import Recycler
from glue.transport.stream import Stream
from glue.transport.waiting import DisconnectedError

from .support import foreign, opened, part


def test_the_lane_widens_for_large_messages_that_recur(space):
    with opened(part("tasks:Reuser"), size=1 << 20) as handle:
        env, link = handle.checked, handle.link
        env.init(0), env.start()
        widths = []
        for step in (1, 2, 3):
            assert env.step(0).observation[0] == step
            widths.append(link.shortcut.size)
    assert widths[0] < 1 << 20 < widths[1] == widths[2]


def test_a_stream_carries_messages_of_any_size_until_it_ends():
    messages = [np.random.default_rng(n).bytes(n) for n in (0, 1, 16_380, 16_385, 5_000_000, 2)]
    fallback = SimpleNamespace(check=lambda: None, disconnected=DisconnectedError)
    near, far = (Stream(end, fallback) for end in socket.socketpair())
    with closing(near), closing(far), ThreadPoolExecutor(1) as thread:
        for message in messages:
            for form in (message, [message[:7], memoryview(message)[7:]]):
                sent = thread.submit(near.send, form)
                assert far.receive() == message
                sent.result()
        near.close()
        with pytest.raises(DisconnectedError):
            far.receive()


@pytest.mark.parametrize(
    ("misuse", "complaint"),
    [("huge", "over the limit"), ("long", "more came on the stream"), ("short", "no reply within")],
)
def test_a_wrong_length_on_the_stream_ends_the_run(space, misuse, complaint):
    program, seconds = foreign("environment", f"stream-{misuse}"), 10 if misuse == "short" else 100
    assert complaint in space.run("random", program, "--timeout", seconds, status=1).stderr


def test_memory_is_reused_only_when_no_view_of_it_is_left():
    copy = Recycler()
    corner = copy(np.zeros((4, 4)))[1:, 1:].T
    second = copy(np.ones((4, 4)))
    assert not corner.any()
    memory = second.base.base.obj  # held, so that no new allocation can be taken for it
    assert not np.shares_memory(copy(second), memory)
    del second
    assert np.shares_memory(copy(corner.base.reshape(4, 4)), memory)

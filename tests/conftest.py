import os

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

from .support import Workspace  # noqa: E402

# Thousands of short processes start here, and numpy's thread pool is a good part of each.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def space(tmp_path, monkeypatch):
    """An empty current folder. Afterwards, nothing that glue started or made may be left."""
    workspace = Workspace(tmp_path, monkeypatch)
    yield workspace
    workspace.close()


@pytest.fixture(params=["auto", "zmq"])
def transport(request):
    return request.param


@pytest.fixture(params=["auto", "zmq", "inprocess"])
def any_transport(request):
    return request.param

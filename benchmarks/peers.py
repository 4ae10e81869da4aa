"""The do-nothing task behind other bridges."""

import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

import grpc
import gymnasium
import numpy as np
from dm_env_rpc.v1 import connection, dm_env_rpc_pb2, dm_env_rpc_pb2_grpc, tensor_utils

from .idle import observation_kind
from .timing import Burst, Peer

_BURST = 100


class IdleGym(gymnasium.Env[Any, Any]):
    def __init__(
        self, observations: str = "discrete", actions: str = "discrete", length: int = 1000
    ) -> None:
        self.observation_space, self.observation = observation_kind(observations)
        self.action_space = observation_kind(actions)[0]
        self.length = length

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.steps = 0
        return self.observation, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.steps += 1
        return self.observation, 0.0, self.steps == self.length, False, {}


@contextmanager
def stepped(
    make: Callable[[], Any], copies: int, actions: int = 0, calls: int = 20
) -> Iterator[Burst]:
    """A vector environment. Each copy's step counts, and so does a call that only resets it.

    `actions` is how many of the first discrete actions to draw on, or 0 to sample the space.
    """
    with closing(make()) as envs:
        envs.reset()
        if actions:
            batches = list(np.random.default_rng(0).integers(actions, size=(calls, copies)))
        else:
            batches = [envs.action_space.sample()] * calls

        def burst() -> int:
            for batch in batches:
                envs.step(batch)
            return calls * copies

        yield burst


def async_copies(make_one: Callable[[], Any], copies: int, actions: int = 0) -> Peer:
    copies = min(copies, 64)
    make = partial(gymnasium.vector.AsyncVectorEnv, [make_one] * copies)
    return Peer("AsyncVectorEnv", stepped(make, copies, actions, calls=5))


def async_vector_env(**task: Any) -> Peer:
    """One copy of the do-nothing task."""
    return async_copies(partial(IdleGym, **task), 1)


class _IdleServicer(dm_env_rpc_pb2_grpc.EnvironmentServicer):  # type: ignore[misc]
    def Process(self, requests: Iterator[Any], context: Any) -> Iterator[Any]:
        for request in requests:
            tensor_utils.unpack_tensor(request.step.actions[1])
            seen = {1: tensor_utils.pack_tensor(0), 2: tensor_utils.pack_tensor(0.0)}
            yield dm_env_rpc_pb2.EnvironmentResponse(step={"observations": seen})


def _serve_dm_env_rpc(pipe: Connection) -> None:
    server = grpc.server(ThreadPoolExecutor(1))
    dm_env_rpc_pb2_grpc.add_EnvironmentServicer_to_server(_IdleServicer(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    pipe.send(port)
    pipe.recv()


def dm_env_rpc() -> Peer:
    """Its bare connection over loopback, without the dm_env adaptor or encryption."""
    return Peer("dm_env_rpc", _dm_env_rpc())


@contextmanager
def _dm_env_rpc() -> Iterator[Burst]:
    spawning = multiprocessing.get_context("spawn")
    ours, theirs = spawning.Pipe()
    server = spawning.Process(target=_serve_dm_env_rpc, args=(theirs,), daemon=True)
    server.start()
    try:
        with (
            grpc.insecure_channel(f"127.0.0.1:{ours.recv()}") as channel,
            connection.Connection(channel) as link,
        ):

            def burst() -> int:
                for _ in range(_BURST):
                    actions = {1: tensor_utils.pack_tensor(0)}
                    reply = link.send(dm_env_rpc_pb2.StepRequest(actions=actions))
                    for tensor in reply.observations.values():
                        tensor_utils.unpack_tensor(tensor)
                return _BURST

            yield burst
    finally:
        server.kill()
        server.join()

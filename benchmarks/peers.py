"""The do-nothing task behind other bridges."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

import grpc
import gymnasium
from dm_env_rpc.v1 import connection, dm_env_rpc_pb2, dm_env_rpc_pb2_grpc, tensor_utils

from .idle import observation_kind
from .timing import Burst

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
def async_vector_env(calls: int = _BURST, **task: Any) -> Iterator[Burst]:
    """One copy. A call that only resets counts as a step, in the peer's favour."""
    with closing(gymnasium.vector.AsyncVectorEnv([partial(IdleGym, **task)])) as envs:
        envs.reset()
        actions = envs.action_space.sample()

        def burst() -> int:
            for _ in range(calls):
                envs.step(actions)
            return calls

        yield burst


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


@contextmanager
def dm_env_rpc() -> Iterator[Burst]:
    """Its bare connection over loopback, without the dm_env adaptor or encryption."""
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

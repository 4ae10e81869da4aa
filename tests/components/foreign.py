"""Each role as a program written from protocol.md alone: `foreign.py ROLE [QUIRK]`."""

import os
import struct
import sys
import time
from socket import AF_UNIX
from socket import socket as Socket

import msgpack
import zmq

role, quirk = [*sys.argv[1:], ""][:2]
if quirk == "absent":
    time.sleep(1000)
if quirk == "quits":
    sys.exit(0)
socket = zmq.Context().socket(zmq.DEALER)
socket.routing_id = os.environ["GLUE_SECRET"].encode()
socket.connect(os.environ["GLUE_TCP_ADDRESS" if quirk == "tcp" else "GLUE_ADDRESS"])
stream = Socket(AF_UNIX)
version = 7 if quirk == "version" else 1


def call(name, **arguments):
    socket.send(msgpack.packb([1, name, arguments]))
    _, error, result = msgpack.unpackb(socket.recv())
    if error:
        sys.exit(error["message"])
    return result


def experiment():
    declared = [{"name": "count", "type": "int", "default": 2}]
    params = call("hello", version=version, parameters=declared)["params"]
    call("rl_init")
    for _ in range(params.get("count", 2)):
        call("rl_episode")
    print("episodes", call("rl_num_episodes")["episodes"])
    sys.exit(5 if quirk == "fails" else 0)


def environment(name, arguments, state={"steps": 0}):  # noqa: B006
    if name == "env_init":
        seen = {"type": "box", "shape": [2]}
        extra = {"sucess" if quirk == "boasts" else "new": 1}
        return {"spec": {"observations": seen, "actions": {"type": "discrete", "n": 2}, **extra}}
    if name == "env_start":
        state["steps"] = 0
        return {"observation": [0, 0]}
    state["steps"] += 1
    step = {
        "reward": arguments.get("action", 0),
        "observation": [1, 0.5],
        "terminal": state["steps"] == 3,
    }
    changes = {
        "lying": {"observation": msgpack.ExtType(1, struct.pack("<BBI", 10, 1, 2) + b"abc")},
        "huge": {"info": {"a": bytes(2 << 20)}},
        "nan": {"reward": float("nan")},
    }
    return step | changes.get(quirk, {})


def agent(name, arguments):
    if quirk == "picky" and name == "agent_init":
        raise TypeError("it needs pictures")
    return {"action": 1, "message": "foreign"}


def misuse_the_stream():
    stream.recv(1000)
    replies = {"huge": b"\xff" * 4, "long": b"\1\0\0\0abc", "short": b"\x09\0\0\0abc"}
    stream.sendall(replies[quirk.removeprefix("stream-")])
    time.sleep(1000)


def answer():
    while True:
        number, name, arguments = msgpack.unpackb(socket.recv())
        if quirk == "nonsense":
            socket.send(b"HTTP/1.1 400 Bad Request")
        elif quirk == "deep" and name == "env_step":
            socket.send(b"\x93\x04\xc0\x81\xa4info" + b"\x91" * 100_000 + b"\x01")
        elif name == "hello":
            hello = {"version": version, "role": role, "capabilities": ["message"], "doc": "Alien."}
            hello["capabilities"] += ["lane", "stream", "telepathy"] * (quirk == "boasts")
            hello["capabilities"] += ["stream"] * quirk.startswith("stream")
            socket.send(msgpack.packb([number, None, hello]))
        elif name == "stream" and quirk.startswith("stream"):
            stream.connect(arguments["path"])
            socket.send(msgpack.packb([number, None, {}]))
            misuse_the_stream()
        elif name in ("lane", "stream"):
            socket.send(msgpack.packb([number, {"kind": "unsupported", "message": ""}, None]))
        else:
            try:
                reply = [number, None, globals()[role](name, arguments)]
            except TypeError as error:
                reply = [number, {"kind": "incompatible", "message": str(error)}, None]
            reply[0] -= quirk == "late" and name == "env_step"
            socket.send(msgpack.packb(reply))


experiment() if role == "experiment" else answer()

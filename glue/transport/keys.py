"""CURVE keys. Each end has a file with its own key pair and the other end's public key."""

import os
import tempfile
from pathlib import Path
from typing import Any, Literal

import msgspec
import zmq

from ..core.errors import ParameterError
from ..system.files import is_private

End = Literal["server", "caller"]


class Keys(msgspec.Struct):
    secret: str
    public: str
    peer: str


def folder() -> Path:
    config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(os.environ.get("GLUE_KEYS") or Path(config, "glue", "keys"))


def path(end: End) -> Path:
    return folder() / f"{end}.key"


def generate() -> bool:
    """Make a matching pair of files, unless there are keys already."""
    server_public, server_secret = map(bytes.decode, zmq.curve_keypair())
    caller_public, caller_secret = map(bytes.decode, zmq.curve_keypair())
    pair = {
        "server": Keys(server_secret, server_public, caller_public),
        "caller": Keys(caller_secret, caller_public, server_public),
    }
    try:
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        if path("server").exists() or path("caller").exists():
            return False
        for end, keys in pair.items():
            with tempfile.NamedTemporaryFile(dir=folder()) as draft:
                draft.write(msgspec.json.encode(keys) + b"\n")
                draft.flush()
                os.link(draft.name, folder() / f"{end}.key")  # fails if another got there first
    except FileExistsError:
        return False
    except OSError as error:
        raise ParameterError(f"cannot write keys in {folder()}: {error.strerror}") from None
    return True


def read(end: End) -> Keys:
    file = path(end)
    try:
        if not is_private(file):
            raise ParameterError(f"other users can read {file}; run: chmod 600 {file}")
        keys = msgspec.json.decode(file.read_text("utf-8-sig"), type=Keys)
        if zmq.curve_public(keys.secret.encode()).decode() != keys.public or len(keys.peer) != 40:
            raise ValueError
    except FileNotFoundError:
        raise ParameterError(
            f"TCP needs a key at {file}; run `glue keygen` on one host, and copy it from there"
        ) from None
    except OSError as error:
        raise ParameterError(f"cannot read {file}: {error.strerror}") from None
    except (ValueError, msgspec.DecodeError, zmq.ZMQError):
        raise ParameterError(f"{file} is not a key that `glue keygen` made") from None
    return keys


def curve_options(end: End) -> dict[str, Any]:
    own = read(end)
    if end == "server":
        return {"curve_server": True, "curve_secretkey": own.secret.encode()}
    return {
        "curve_secretkey": own.secret.encode(),
        "curve_publickey": own.public.encode(),
        "curve_serverkey": own.peer.encode(),
    }

"""A Stable-Baselines3 model's state as plain data. Its own `save` would pickle."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import ParameterError
from ..core.python_values import from_data, to_data

_NUMBERS = ("num_timesteps", "_episode_num", "_n_updates", "_n_calls", "exploration_rate")
_TENSORS = ("log_ent_coef",)  # SAC learns this outside its networks
_COLUMNS = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")


def save(model: Any) -> dict[str, Any]:
    held = {name: getattr(model, name, None) for name in (*_NUMBERS, *_TENSORS)}
    state = {
        "networks": to_data(model.get_parameters()),
        "values": {name: to_data(value) for name, value in held.items() if value is not None},
    }
    if (replay := getattr(model, "replay_buffer", None)) is not None:
        state["replay"] = {name: _oldest_first(replay, rows) for name, rows in _columns(replay)}
    return state


def load(model: Any, state: dict[str, Any]) -> None:
    try:
        model.set_parameters(from_data(state["networks"]))
    except (RuntimeError, ValueError) as error:
        said = " ".join(str(error).split())[:300]
        raise ParameterError(f"the saved networks do not fit these parameters: {said}") from None
    for name, data in state["values"].items():
        setattr(model, name, from_data(data, getattr(model, name, None)))
    if "replay" in state:
        _load_replay(model.replay_buffer, state["replay"])


def _columns(replay: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    """Each is indexed by step and by copy. A Dict of observations has one for each key."""
    for name in _COLUMNS:
        column = getattr(replay, name, {})
        if isinstance(column, dict):
            yield from ((f"{name}.{key}", rows) for key, rows in column.items())
        else:
            yield name, column


def _oldest_first(replay: Any, rows: NDArray[Any]) -> NDArray[Any]:
    return np.roll(rows, -replay.pos, axis=0) if replay.full else rows[: replay.pos]


def _load_replay(replay: Any, saved: dict[str, NDArray[Any]]) -> None:
    """With another number of copies, steps that followed one another still do."""
    for name, rows in _columns(replay):
        if name not in saved:
            raise ParameterError("optimize_memory_usage must be as the saved agent had it")
        by_copy = saved[name].swapaxes(0, 1).reshape(-1, *rows.shape[2:])
        count = len(by_copy) // replay.n_envs
        shared = by_copy[: count * replay.n_envs].reshape(replay.n_envs, count, *rows.shape[2:])
        latest = shared.swapaxes(0, 1)[-replay.buffer_size :]
        rows[: len(latest)] = latest
        replay.pos, replay.full = len(latest) % replay.buffer_size, len(latest) == len(rows)

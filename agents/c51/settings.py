"""The agent's parameters: their defaults, and the tables in the thesis's appendix."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import glue
from glue import Range

from .. import common
from .inputs import Inputs
from .returns import Support

Bonus = Literal["none", "count", "hellinger", "kl", "constant", "inverse", "fading"]
_SHARE = Range(0, 1)
BY_TASK: Any = None  # until `resolve` has seen the task spec


@dataclass(kw_only=True, frozen=True)
class Settings:
    preset: Annotated[
        Literal["thesis-1", "thesis-2", "thesis-3", "thesis-4", "thesis-5"] | None,
        "One of the thesis's five tables; other parameters override it.",
    ] = None
    bonus: Annotated[Bonus, "The intrinsic reward."] = "none"
    beta: Annotated[float, "The scale of the intrinsic reward.", Range(0)] = 0.03
    first_visits: Annotated[
        bool, "Pay it only on an episode's first visit to a state, so that loops earn none."
    ] = BY_TASK
    gamma: Annotated[float, "The discount; the task's own, or else 0.99.", _SHARE] = BY_TASK
    mc_weight: Annotated[float, "The Monte-Carlo return's share of the target.", _SHARE] = BY_TASK
    atoms: Annotated[int, "Atoms in each return distribution.", Range(2, 1001)] = 51
    v_min: Annotated[float, "The lowest atom, until a return falls below it."] = BY_TASK
    v_max: Annotated[float, "The highest atom, until a return rises above it."] = BY_TASK

    policy: Annotated[
        Literal["greedy", "thompson", "ucb"], "Act on the mean, a draw, or mean + c deviations."
    ] = "greedy"
    ucb_scale: Annotated[float, "The c of the ucb policy.", Range(0)] = 2.0
    epsilon: Annotated[float, "The first chance of a random action.", _SHARE] = BY_TASK
    epsilon_decay: Annotated[float, "Its rate of decay, lambda, a step.", Range(0)] = BY_TASK
    epsilon_cutoff: Annotated[float, "Subtracted from it, chi, so that it reaches 0.", _SHARE] = 0.0
    epsilon_every: Annotated[int, "Steps between its updates.", Range(1)] = 1
    doubt: Annotated[
        float,
        "Once outcomes prove random: how much to retry actions, and to slow learning.",
        Range(0),
    ] = 3.0

    replay: Annotated[
        Literal["pairs", "episodes", "uniform"],
        "What a sample draws first: a distinct state and action, an episode, or any transition.",
    ] = BY_TASK
    memory: Annotated[int | None, "Observations kept; 100,000, or 2 GB's worth.", Range(3)] = None
    memory_episodes: Annotated[int | None, "Episodes kept, with replay=episodes.", Range(1)] = None
    batch: Annotated[int, "Transitions in an update.", Range(1, 65536)] = 32
    train_every: Annotated[int, "Steps between updates.", Range(1)] = BY_TASK
    episode_updates: Annotated[int, "Further updates after each episode.", Range(0)] = BY_TASK
    target_every: Annotated[int, "Steps between copies to the target.", Range(1)] = BY_TASK
    lookahead: Annotated[
        int, "Steps whose batches and targets are prepared together, for speed.", Range(1)
    ] = BY_TASK

    hidden: Annotated[tuple[int, ...], "The widths of the hidden layers.", Range(1)] = (64,)
    per_action: Annotated[bool, "A separate network for each action."] = BY_TASK
    biases: Annotated[bool, "Whether the layers have biases."] = BY_TASK
    first_layer_scale: Annotated[float, "Scales the first layer's start.", Range(0)] = BY_TASK
    learning_rate: Annotated[float, "Adam's step size, alpha.", Range(0)] = BY_TASK
    momentum: Annotated[float, "Adam's first beta.", Range(0, 0.9999)] = BY_TASK
    adam_epsilon: Annotated[float, "Adam's epsilon.", Range(1e-12)] = 1e-5
    device: Annotated[str, "The torch device, such as cpu or cuda."] = "cpu"


# Where states recur, an untried action keeps its uniform, optimistic distribution, and that alone
# explores. Where they do not, the network must generalise, and chance explores.
COUNTABLE: dict[str, Any] = {
    "first_visits": True,
    "mc_weight": 0.0,
    "replay": "pairs",
    "epsilon": 0.0,
    "epsilon_decay": 0.0,
    "train_every": 1,
    "episode_updates": 8,
    "target_every": 8,
    "per_action": True,
    "biases": False,
    "first_layer_scale": 0.01,
    "learning_rate": 0.003,
    "momentum": 0.5,
}
CONTINUOUS: dict[str, Any] = {
    "first_visits": False,
    "mc_weight": 0.1,
    "replay": "uniform",
    "epsilon": 1.0,
    "epsilon_decay": 0.0002,
    "train_every": 1,
    "episode_updates": 0,
    "target_every": 200,
    "per_action": False,
    "biases": True,
    "first_layer_scale": 1.0,
    "learning_rate": 0.001,
    "momentum": 0.9,
}

# The thesis gives no network; this is that of Moerland et al. (2018), its yardstick.
_THESIS: dict[str, Any] = {
    "gamma": 0.99,
    "mc_weight": 0.0,
    "beta": 0.01,
    "first_visits": False,
    "epsilon": 0.2,
    "epsilon_decay": 0.0,
    "epsilon_cutoff": 0.0,
    "v_min": -1.0,
    "v_max": 2.0,
    "atoms": 51,
    "target_every": 400,
    "replay": "episodes",
    "memory": 1_000_000,
    "episode_updates": 0,
    "doubt": 0.0,
    "hidden": (256,),
    "per_action": True,
    "biases": True,
    "first_layer_scale": 1.0,
    "momentum": 0.9,
    "adam_epsilon": 1e-8,
}
_COLUMNS = ("learning_rate", "batch", "memory_episodes", "epsilon_every", "train_every")
_TABLES: list[tuple[tuple[float, ...], dict[str, Any]]] = [
    ((0.001, 8, 5000, 1000, 100), {}),
    ((0.001, 8, 50_000, 400, 100), {"mc_weight": 1.0}),
    ((0.0005, 128, 50_000, 4, 10), {"epsilon_decay": 0.00001, "epsilon_cutoff": 0.0005}),
    ((0.0001, 16, 500, 4, 1), {"epsilon": 0.0, "epsilon_decay": 0.001, "epsilon_cutoff": 0.0005}),
    (
        (0.0001, 32, 50_000, 4, 1),
        {"gamma": 0.995, "mc_weight": 0.05, "epsilon_decay": 0.005, "epsilon_cutoff": 0.0005},
    ),
]
PRESETS = {
    f"thesis-{number}": _THESIS | dict(zip(_COLUMNS, row, strict=True)) | rest
    for number, (row, rest) in enumerate(_TABLES, start=1)
}


def resolve(given: Settings, spec: glue.TaskSpec, inputs: Inputs) -> Settings:
    countable = common.is_countable(spec.observations)
    if given.bonus == "count" and not countable:
        raise glue.IncompatibleError(
            "its bonus counts visits, so it needs observations with no Box"
        )
    defaults = dict(COUNTABLE if countable else CONTINUOUS)
    defaults["v_min"], defaults["v_max"] = Support.around(spec.returns)
    defaults["lookahead"] = 1 if inputs.kind == "image" else 16
    defaults["gamma"] = common.discount(spec, None, 0.99)
    resolved = replace(
        given, **{name: value for name, value in defaults.items() if getattr(given, name) is None}
    )
    if not resolved.v_min < resolved.v_max:
        raise glue.ParameterError(
            f"v_min ({resolved.v_min}) must be below v_max ({resolved.v_max})"
        )
    return resolved

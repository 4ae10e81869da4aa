"""Putting a component that has just been initialised back to where an earlier run left it."""

import sys
from dataclasses import replace

from ..core import random_play
from ..core.random_play import Tick
from ..core.randomness import States
from ..core.seeds import derive
from ..core.slots import AgentSlot, EnvironmentSlot
from ..core.spec import TaskSpec
from ..results.snapshots import Checkpoint, SavedAgent, SavedTask

_STEPS_WORTH_A_NOTICE = 100_000
_LONGEST_STAGGER = 1000


def spec_for_agent(task: TaskSpec, saved: SavedAgent | None) -> TaskSpec:
    """With the keys of each Dict in the order in which it learned them, or else sorted."""
    if saved is None:
        return task.with_sorted_keys()
    learned = TaskSpec.from_data(saved.spec)
    return replace(task, observations=learned.observations, actions=learned.actions)


def resume_agent(slot: AgentSlot, checkpoint: Checkpoint, seed: int) -> None:
    load_agent(slot, checkpoint.agent, seed, as_new_sample=False)
    slot.randomness.load(checkpoint.generators.get("agent", {}))


def load_agent(slot: AgentSlot, saved: SavedAgent, seed: int, as_new_sample: bool) -> None:
    """Its state holds its generators, so it goes on as it would have, unless `as_new_sample`."""
    seed = derive(seed, "loaded agent", saved.steps)
    slot.randomness.reseed(seed, own=False)
    slot.load(saved.state)
    if as_new_sample:
        slot.randomness.reseed(seed)


def resume_task(slot: EnvironmentSlot, checkpoint: Checkpoint, seed: int, tick: Tick) -> None:
    played, states = checkpoint.agent.task, checkpoint.generators.get("environment", {})
    assert played is not None
    if "environment" in checkpoint.environments:
        slot.load(checkpoint.environments["environment"])
        slot.randomness.load(states)
        slot.episodes_played, slot.steps_played = played.episodes, played.steps
    else:
        skip_seen_episodes(slot, played, seed, tick, states)


def skip_seen_episodes(
    slot: EnvironmentSlot, played: SavedTask, seed: int, tick: Tick, states: States | None = None
) -> None:
    """The seed that gave a task its layout back would also bring back the episodes `played`.

    `states` are those of its generators after them, for a run that carries on where it stopped.
    """
    if not played.steps:
        return
    seed, takes_seeds = derive(seed, "later episodes", played.steps), "seed" in slot.capabilities
    slot.start()  # a task may lay itself out, or make its generators, at its first start
    # A short trial can miss a rare draw, so it cannot clear a program that glue cannot seed.
    can_be_seeded = takes_seeds or slot.randomness.visible or not slot.spec.repeatable
    stagger = 0
    if random_play.seed_draws_a_layout(slot, tick):
        takes_seeds = False
        slot.init(slot.seed)
        slot.start()
    elif not (can_be_seeded and random_play.follows_seed(slot, tick)):
        # Several seeds of a loaded agent must not all begin at the same place.
        stagger = 0 if states is not None else seed % _LONGEST_STAGGER
        _skip_by_random_play(slot, played, stagger, tick)
    slot.randomness.reseed(seed)
    if takes_seeds:
        slot.start(seed)
    slot.randomness.load(states or {})
    slot.abandon()
    slot.episodes_played, slot.steps_played = played.episodes + stagger, played.steps + stagger


def _skip_by_random_play(slot: EnvironmentSlot, played: SavedTask, more: int, tick: Tick) -> None:
    if played.steps >= _STEPS_WORTH_A_NOTICE:
        print(
            f"glue is playing {played.steps:,} random steps, unrecorded, to get past the episodes "
            "that the agent has seen. A task that takes a seed for each episode needs none.",
            file=sys.stderr,
        )
    random_play.skip(slot, played.episodes, played.steps + more, tick)

"""The fewest steps in which a Playroom event can be expected, by value iteration."""

import random
from collections.abc import Mapping
from functools import cache

import numpy as np
from numpy.typing import NDArray

from .room import ACTIONS, EYE, LOOK_AROUND, Room

LARGEST_SIZE = 5

_State = tuple[tuple[int, ...], int, int]  # the effectors' places, the light and the music


def optimum(
    layout: Mapping[str, int], size: int, buttons_in_dark: bool, event: str
) -> float | None:
    """Among the ways that leave every toy where it is. None if there is no way."""
    successors, events, sights = _explore(tuple(layout.items()), size, buttons_in_dark)
    fires = np.zeros(successors.shape, bool)
    for state, action in events.get(event, ()):
        fires[state, action] = True
    if not fires.any():
        return None
    steps = np.zeros(len(successors))
    while True:
        ahead = np.where(fires, 0, steps[successors])
        ahead[:, LOOK_AROUND] = steps[sights].mean(1)
        steps, before = 1 + ahead.min(1), steps
        if np.allclose(steps, before, rtol=0, atol=1e-9):
            return float(steps[0])


@cache
def _explore(
    layout: tuple[tuple[str, int], ...], size: int, buttons_in_dark: bool
) -> tuple[NDArray[np.int64], dict[str, list[tuple[int, int]]], NDArray[np.int64]]:
    """Where each action leads, where each event fires, and where looking around may lead."""
    room = Room(dict(layout), size, random.Random(0), False, buttons_in_dark)
    toys = dict(room.toys)
    states: list[_State] = [(tuple(room.places), 0, 0)]
    numbers = {states[0]: 0}
    successors, sights = [], []
    events: dict[str, list[tuple[int, int]]] = {}

    def number(state: _State) -> int:
        if state not in numbers:
            numbers[state] = len(states)
            states.append(state)
        return numbers[state]

    for origin, (places, light, music) in enumerate(states):
        for action in range(ACTIONS):
            room.toys, room.places = dict(toys), list(places)
            room.light, room.music, room.bell = light, music, 0
            for event in room.act(action):
                events.setdefault(event, []).append((origin, action))
            successors.append(number((tuple(room.places), room.light, room.music)))
        sights.append([number(((cell, *places[EYE + 1 :]), light, music)) for cell in toys])
    return np.array(successors).reshape(-1, ACTIONS), events, np.array(sights)

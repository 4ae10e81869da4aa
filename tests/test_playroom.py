import copy
import random

import pytest

import glue
from glue.environments.playroom import Playroom
from glue.environments.room import ACTIONS, LOOK_AROUND, PUSH, SIGHTS, USE

N, S, E, W = range(4)
HAND_TO_EYE, MARKER_TO_EYE = 7, 9
GRAB = [HAND_TO_EYE, USE]
LIGHT_ON = [S, S, *GRAB]
TO_BLUE = [S, W, W]
MUSIC_THEN_DARK = [*LIGHT_ON, *TO_BLUE, *GRAB, E, E, N, *GRAB]
KICK_AT_BELL = [N, E, MARKER_TO_EYE, W, W, W, *GRAB]


def play(actions, **params):
    env = Playroom(**params)
    env.env_init(0)
    env.env_start()
    return env, [env.env_step(action) for action in actions]


def test_the_monkey_cries_at_a_ring_in_the_dark_with_music_on():
    env, steps = play([*MUSIC_THEN_DARK, *KICK_AT_BELL], goal="monkey", pay="light_on")
    assert (steps[-1].terminal, sum(step.reward for step in steps)) == (True, 101)
    assert env.env_metrics() == dict.fromkeys(env.hits, 1) | {"music_off": 0}


def test_without_music_the_bell_rings_for_one_step_and_the_ball_stays():
    _, steps = play([S, S, *KICK_AT_BELL, MARKER_TO_EYE])
    assert [(s.observation["bell"], s.observation["monkey"]) for s in steps[-2:]] == [
        (1, 0),
        (0, 0),
    ]
    assert SIGHTS[steps[-1].observation["eye"]] == "ball"


def test_a_ball_kicked_at_an_empty_cell_moves_there():
    _, steps = play([S, W, W, *GRAB])
    assert [SIGHTS[steps[-1].observation[part]] for part in ("eye", "marker")] == [
        "nothing",
        "ball",
    ]


@pytest.mark.parametrize("in_dark", [False, True])
def test_buttons_in_the_dark(in_dark):
    _, steps = play([S, S, *TO_BLUE, *GRAB], buttons_in_dark=in_dark)
    assert SIGHTS[steps[-1].observation["eye"]] == "button"
    assert steps[-1].observation["music"] == in_dark


@pytest.mark.parametrize("movable", [False, True])
def test_a_pushed_button_moves_to_a_free_neighbour(movable):
    env, _ = play([*LIGHT_ON, *TO_BLUE, HAND_TO_EYE, PUSH], movable_buttons=movable)
    [cell] = [cell for cell, toy in env.room.toys.items() if toy == "blue"]
    assert cell in ((8, 13) if movable else (12,))


@pytest.mark.parametrize(
    "params", [{}, {"layout": "random", "size": 5}, {"observation": "positions"}]
)
def test_hits_are_the_declared_events_and_masked_actions_do_nothing(params):
    env, rng = (
        Playroom(action_mask=True, buttons_in_dark=True, max_steps=10**6, **params),
        random.Random(1),
    )
    spec = env.env_init(1)
    step = env.env_start()
    seen, masked = dict.fromkeys(env.hits, 0), set()
    for _ in range(30_000):
        last, action = step, rng.choice([*range(ACTIONS), 4, 4, 7, 7, 9, USE, USE, USE])
        before = copy.copy(env.room.toys), list(env.room.places), env.room.light, env.room.music
        step = env.env_step(action)
        for event in spec.events:
            seen[event.name] += event.holds(step.observation) and not event.holds(last.observation)
        if not last.info["action_mask"][action]:
            masked.add(action)
            assert before == (env.room.toys, env.room.places, env.room.light, env.room.music)
    assert seen == env.hits
    assert seen["bell"] > 0
    assert masked == set(range(ACTIONS)) - {LOOK_AROUND}


@pytest.mark.parametrize(
    ("params", "complaint"),
    [
        ({"toys": "light", "goal": "monkey"}, "cannot happen"),
        ({"layout": "1,2,3"}, "nine cells"),
        ({"layout": "1,1,2,3,4,5,6,7,8"}, "two toys in one cell"),
    ],
)
def test_a_room_that_cannot_be_is_refused(params, complaint):
    with pytest.raises(glue.ParameterError, match=complaint):
        Playroom(**params)

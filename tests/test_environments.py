import random
from collections import Counter

import numpy as np
import pytest

import glue
from glue.components.loading import load
from glue.components.refs import registered, resolve
from glue.environments.chains import Chain, NChain
from glue.environments.deep_sea import DeepSea
from glue.environments.grids import FourRooms, FrozenLake, Grid, Wall
from glue.environments.maps import read_map

NORTH, EAST, SOUTH, WEST = range(4)


def started(env, seed=0):
    env.env_init(seed)
    env.env_start()
    return env


def play(env, actions):
    return [(s.reward, s.observation, s.terminal, s.truncated) for s in map(env.env_step, actions)]


@pytest.mark.parametrize("name", registered("environment"))
def test_random_play_ends_stays_in_its_spec_and_is_drawn(name):
    env, rng = load(resolve(name)).make(), random.Random(0)
    spec = env.env_init(0)
    views = {(env.env_render("text"), env.env_render("picture").tobytes())}
    for _ in range(10):
        env.env_start()
        total = 0
        for _ in range(2000):
            step = env.env_step(rng.randrange(spec.actions.n))
            total += step.reward
            assert step.observation in spec.observations
            if step.terminal or step.truncated:
                break
        else:
            pytest.fail("the episode did not end")
        assert spec.returns[0] <= total <= spec.returns[1]
        picture = env.env_render("picture")
        assert (picture.dtype, picture.shape[2]) == (np.uint8, 3)
        views.add((env.env_render("text"), picture.tobytes()))
    assert len({text for text, _ in views}) == len({picture for _, picture in views}) > 1


def test_chain_pays_for_n_right_actions_in_a_row():
    assert play(started(Chain(layout="101")), [1, 0, 1]) == [
        (0, 1, False, False),
        (0, 2, False, False),
        (1, 3, True, False),
    ]
    assert play(started(Chain(layout="101")), [1, 1])[-1] == (0, 1, True, False)
    layouts = [started(Chain(50), seed).right for seed in (0, 0, 1)]
    assert layouts[0] == layouts[1] != layouts[2]


def test_nchain_has_just_enough_time():
    assert play(started(NChain(3)), [0, 0, 0])[-1] == (1, 2, True, False)
    assert play(started(NChain(3, small=0.25)), [1, 0, 0]) == [
        (0.25, 0, False, False),
        (0, 1, False, False),
        (0, 2, False, True),
    ]


def test_deep_sea_pays_only_the_diver_who_always_goes_right():
    env = started(DeepSea(4))
    steps = play(env, [env.right[row][row] for row in range(4)])
    assert [step[1] for step in steps] == [5, 10, 15, 16]
    assert sum(step[0] for step in steps) == pytest.approx(0.99)
    env.env_start()
    steps = play(env, [1 - env.right[0][0], *(env.right[row][row - 1] for row in range(1, 4))])
    assert sum(step[0] for step in steps) == pytest.approx(-0.0075)


def test_grids_have_edges_walls_holes_and_goals():
    assert play(started(Wall()), [NORTH, EAST, EAST, SOUTH])[::3] == [
        (0, 0, False, False),
        (1, 6, True, False),
    ]
    assert play(started(Wall()), [SOUTH, SOUTH])[-1] == (0, 8, True, False)
    assert play(started(FourRooms()), [WEST])[0][1] == 14
    assert play(started(Grid()), [SOUTH] * 10 + [EAST] * 10)[-1] == (1, 210, True, False)
    assert play(started(FrozenLake()), [NORTH] * 100)[-1] == (0, 0, False, True)


@pytest.mark.parametrize(
    ("slip", "shares"),
    [
        ("firm", [0, 1, 0, 0]),
        ("thesis", [1 / 9, 2 / 3, 1 / 9, 1 / 9]),
        ("gym", [1 / 3, 1 / 3, 1 / 3, 0]),
    ],
)
def test_slip(slip, shares):
    env, ends = started(FrozenLake(size=8, slip=slip)), Counter()
    for _ in range(6000):
        env.position = 9
        ends[env.env_step(EAST).observation] += 1
    assert [ends[cell] / 6000 for cell in (1, 10, 17, 8)] == pytest.approx(shares, abs=0.02)


@pytest.mark.parametrize(
    "saved",
    [
        b"SF#\nHFG\n",
        b"\xef\xbb\xbfSF#\r\nHFG",
        b"\n\nsf#\n  \nhfg\n\n",
        b"S\tF\t#\rH\tF\tG\r",
        b"S, F, #,\n,,,\nH, F, G,\n",
        b'sep=;\n"S";"F";"#"\n"H";"F";"G"\n',
        "  S F\u00a0#\n  H F G\n".encode(),
        b"\tSF#  \n\tHFG\t\n",
        b"S  F  #\nH  F  G \n",
        b",,,,\n,S,F,#,,\n,H,F,G,,\n",
        b"\t\t\t\n\tS\tF\t#\t\n\tH\tF\tG\n",
        b"S,\tF,\t#\nH,\tF,\tG;\n",
        b'"SF#",\n"HFG"\n',
    ],
)
def test_a_map_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "map").write_bytes(saved)
    assert read_map(tmp_path / "map") == ["SF#", "HFG"]


@pytest.mark.parametrize(
    ("saved", "complaint"),
    [
        (b"SFF\n\nFG\n", "line 3: 2 cells, where the first row has 3"),
        (b"FF\nFG\n", "no start cell S"),
        (b"", "it is empty"),
        (b"SF\nXG\n", "line 2: 'X' is not one of"),
        (b"S,,G\nF,,F\n", "line 1: a cell is empty"),
        (b"S\t\t\tH\n\tH\t\tG\n", "line 1: a cell is empty"),
        (b"S\t\tG\n", "line 1: a cell is empty"),
        (b"S,F,H,\n,F,F,G\n", "line 1: a cell is empty"),
        (b"S;F;H\n\n;F;G\n", "line 3: a cell is empty"),
        (b'"S","","G"\n', "line 1: a cell is empty"),
        (b"S,F,H\nF,G, \n", "line 2: a cell is empty"),
        (b"#####\n#S G#\n#####\n", "line 2: a cell is empty"),
        (b"#S G#\n#F F#\n", "line 1: a cell is empty"),
        (b"SFH \n FFG\n", "line 1: a cell is empty"),
        (b"S F F H\nF F   G\n", "line 2: a cell is empty"),
        (b"S   G\n", "line 1: a cell is empty"),
        (b"SF,H\nF,FG\n", "line 1: 'SF' is not one of"),
        ("SG".encode("utf-16"), "not UTF-8"),
        (b"S" * 1_000_001, "limit of 1,000,000 cells"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_map_is_refused_with_its_cause(tmp_path, saved, complaint):
    (tmp_path / "map").write_bytes(saved)
    with pytest.raises(glue.ParameterError, match=complaint):
        read_map(tmp_path / "map")

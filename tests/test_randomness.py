"""What else a seed must decide: global generators, threads, and the order of keys and sets."""

import random
from contextlib import closing

import numpy as np
import pytest
import torch

import glue
from glue.core.generators import global_generators, own_generators, seed_own_generators

from .support import column, metric, part, tables

DRAWS = """
import os, random, glue, numpy as np
from gymnasium.spaces import Discrete

def draw():
    import torch
    return random.random() + np.random.randn() + torch.rand(()).item()

AT_IMPORT = random.random() + np.random.rand()

class Task(glue.Environment):
    def __init__(self): self.built = draw()
    def env_init(self, seed): return glue.TaskSpec(Discrete(1), Discrete(2))
    def env_start(self): return 0
    def env_step(self, action): return glue.Step(draw(), 0, True)
    def env_metrics(self): return {"import": AT_IMPORT, "built": self.built}

class Player(glue.Agent):
    def agent_start(self, observation): return 0
    def agent_step(self, reward, observation): return 0
    def agent_metrics(self): return {"draw": draw()}

class Trial(glue.Experiment):
    def run(self, session):
        session.rl_init()
        for _ in range(3):
            session.rl_episode()
            session.rl_metrics({"draw": draw()})
"""


def test_global_generators_are_seeded_in_every_role_and_on_every_way_in(space):
    names = [space.write("draws.py", DRAWS)] * 3
    alone = space.run(*names, "--seed", 1).folder
    assert tables(space.run(*names, "--seed", 1, "--transport", "inprocess").folder) == tables(
        alone
    )
    space.glue("run", *names, "--seeds", 2, "--out", "forked")
    assert tables("forked/seed-1") == tables(alone)
    values = [
        {*column(folder, "return"), *column(folder, "value", "metrics")}
        for folder in (alone, "forked/seed-0")
    ]
    assert len(values[0] | values[1]) == 2 * (3 * 3 + 2)


def test_a_served_task_is_seeded_and_evaluated_as_a_local_one_is(space):
    arguments = ("-x", "episodes=6", "-x", "eval_every=2")
    for task in (part("cards:Global"), part("cards:SeededSaving")):
        server = space.serve(task, "tcp://127.0.0.1:*")
        served = space.run("random", server.address, *arguments).folder
        assert tables(served) == tables(space.run("random", task, *arguments).folder)


def test_a_component_in_process_leaves_the_scripts_generators_alone(space):
    def draws(env):
        random.seed(1), np.random.seed(1)
        found = []
        for _ in range(5):
            found += [random.random(), np.random.randn()]
            if env:
                env.reset(seed=2), env.step(0)
        return found

    with closing(glue.gym.make(part("cards:Global"), transport="inprocess")) as env:
        assert draws(env) == draws(None)


LATE = """
import glue, numpy as np
from gymnasium.spaces import Discrete
class Late(glue.Environment):
    def __init__(self, after: int): self.after, self.steps = after, 0
    def env_init(self, seed): return glue.TaskSpec(Discrete(1), Discrete(2))
    def env_start(self, seed=None): return 0
    def env_step(self, action):
        self.steps += 1
        return glue.Step(np.random.randn() if self.steps > self.after else 0, 0, False)
"""


@pytest.mark.parametrize("after", [1500, 2500])
def test_copies_that_draw_late_are_kept_apart_or_reported(space, capfd, after):
    def play(workers):
        task = space.write("late.py", LATE)
        with closing(glue.gym.make_vec(task, 4, workers=workers, after=after)) as envs:
            envs.reset(seed=0)
            return np.array([envs.step([0] * 4)[1] for _ in range(3100)])[after:]

    two, four = play(2), play(4)
    assert len(np.unique(two)) == two.size
    said = "may depend on `workers`" in capfd.readouterr().err
    assert (np.array_equal(two, four), said) == ((True, False) if after < 2000 else (False, True))


SUMS = """
import glue, numpy as np, torch
TABLE = torch.ones(1000, 1000) * 2  # which would start a pool of threads in a server that forks
class Sums(glue.Agent):
    def agent_start(self, observation): return 0
    def agent_step(self, reward, observation): return 0
    def agent_metrics(self):
        square = np.random.rand(400, 400)
        return {
            "torch": (torch.randn(10**6).sum() + TABLE.sum()).item(),
            "numpy": (square @ square).sum() + square.ravel() @ square.ravel(),
            "threads": torch.get_num_threads(),
            "set": float("".join({*"123456789"})),
        }
"""


def test_sums_and_sets_do_not_depend_on_jobs(space, monkeypatch):
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "PYTHONHASHSEED"):
        monkeypatch.delenv(name, raising=False)
    space.write("site/sums.py", SUMS)
    space.write("site/sums-1.dist-info/METADATA", "Name: sums\nVersion: 1\n")
    space.write("site/sums-1.dist-info/entry_points.txt", "[glue.agents]\nsums = sums:Sums\n")
    monkeypatch.setenv("PYTHONPATH", str(space.path / "site"))
    arguments = ("sums", "chain", "-x", "episodes=1")
    alone = space.run(*arguments).folder
    assert tables(space.run(*arguments, "--transport", "inprocess").folder) == tables(alone)
    for jobs in (1, 2):
        space.glue("run", *arguments, "--seeds", 2, "--jobs", jobs, "--out", jobs, "--timeout", 60)
        assert tables(f"{jobs}/seed-0") == tables(alone)
    assert metric(alone, "agent.threads") == [1]
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert metric(space.run(*arguments).folder, "agent.threads") == [2]


ORDER = """
import random, glue
from gymnasium.spaces import Dict, Discrete
class Task(glue.Environment):
    def __init__(self, order: str): self.order = order
    def env_init(self, seed):
        self.rng, space = random.Random(seed), Dict([(k, Discrete(2)) for k in self.order])
        return glue.TaskSpec(space, Discrete(2))
    def env_start(self):
        self.seen = {"a": self.rng.randrange(2), "b": self.rng.randrange(2)}
        return self.seen
    def env_step(self, action): return glue.Step(action == self.seen["a"], self.seen, True)
"""


@pytest.mark.parametrize("agent", ["q-learning", "c51"])
def test_the_order_of_a_dicts_keys_decides_nothing(space, agent):
    task = str(space.write("order.py", ORDER))

    def launch(order, **options):
        return glue.launch(
            agent, task, env_params={"order": order}, transport="inprocess", **options
        )

    for order in ("ab", "ba"):
        with launch(order, out=order) as session:
            session.rl_init(), session.rl_episodes(150)
            session.swap(env=task, params={"order": order[::-1]})
            assert session.rl_evaluate(30).returns == [1] * 30
    assert tables("ab/seed-0") == tables("ba/seed-0")
    with launch("ba", load_agent="ab") as session:
        session.rl_init()
        assert session.rl_evaluate(30).returns == [1] * 30
    with closing(glue.gym.make(task, order="ba")) as env:
        assert list(env.observation_space) == list(env.reset(seed=0)[0]) == ["a", "b"]


@pytest.mark.parametrize("agent", ["smdp-options", "smdp-planner", "q-learning"])
def test_an_agent_that_learns_from_events_never_meets_others(space, agent):
    small = (agent, "playroom", "-e", "toys=light", "-x", "episodes=2")
    first, status = space.run(*small).folder, 0 if agent == "q-learning" else 2
    for result in (
        space.run(agent, "playroom", "-x", "episodes=2", "--load-agent", first, status=status),
        space.run(*small, "transfer", "-x", "to=playroom", status=status),
    ):
        assert ("learned with the events light_on" in result.stderr) == bool(status)
        assert len(result.stderr.splitlines()) == bool(status)


def test_numpys_global_state_is_read_whole_and_left_as_it_was():
    generator = global_generators()["numpy.random"]
    for drawn in (0, 1, 2, 311):
        np.random.seed(drawn), np.random.randn(drawn)
        _, key, position, has_spare, spare = np.random.get_state()
        state, expected = generator.get(), np.random.randn(3).tolist()
        assert state == (
            np.append(key, position).astype(np.uint32).tobytes(),
            spare if has_spare else None,
        )
        generator.set(state)
        assert np.random.randn(3).tolist() == expected


def test_generators_of_every_kind_are_found_restored_and_seeded():
    class Slotted:
        __slots__ = ("rng",)

    def make():
        slotted = Slotted()
        slotted.rng, philox = random.Random(0), np.random.Generator(np.random.Philox(0))
        parts = [np.random.default_rng(0), philox, np.random.RandomState(0), torch.Generator()]
        return {
            "slotted": slotted,
            "parts": parts,
            "system": random.SystemRandom(),
            "module": random,
        }

    def states(owner):
        return {path: generator.get() for path, generator in own_generators(owner).items()}

    one, other = make(), make()
    assert seed_own_generators(one, 1)
    assert states(one).keys() == {".slotted.rng", *(f".parts.{n}" for n in range(4))}
    assert all(state != states(other)[path] for path, state in states(one).items())
    for path, generator in own_generators(other).items():
        generator.set(states(one)[path])
    assert states(other) == states(one)


SHARED = """
import gymnasium, numpy as np
DICE = np.random.default_rng()
class Shared(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(10**9)
    def reset(self, seed=None, options=None):
        DICE.bit_generator.state = np.random.PCG64(seed).state
        return 0, {}
    def step(self, action): return DICE.integers(10**9), 0, False, False, {}
gymnasium.register("Shared-v0", Shared)
"""


@pytest.mark.parametrize("transport", ["auto", "inprocess"])
def test_copies_do_not_share_a_generator_of_their_module(space, transport):
    space.write("shared_dice.py", SHARED)
    envs = glue.gym.make_vec("gym:shared_dice:Shared-v0", 2, workers=1, transport=transport)
    with closing(envs):
        envs.reset(seed=0)
        expected = [np.random.default_rng(seed).integers(10**9) for seed in range(2)]
        assert envs.step([0, 0])[0].tolist() == expected

"""Classes written for RL-Glue courses and for dm_env, run unchanged."""

import numpy as np
import pytest

import glue
from glue.adapters.course import read_space

from .support import column

BASE = """
class BaseEnvironment:
    def env_init(self, env_info={}): raise NotImplementedError
    def env_start(self): raise NotImplementedError
    def env_step(self, action): raise NotImplementedError
"""
CORRIDOR = """
from environment import BaseEnvironment

class Corridor(BaseEnvironment):
    def env_init(self, env_info={}):
        self.length, self.pairs = env_info.get("length", 3), env_info.get("pairs", True)
    def env_start(self):
        self.cell = 0
        return self.seen()
    def env_step(self, action):
        self.cell = max(0, self.cell + (1 if action else -1))
        return (1.0, None, True) if self.cell == self.length else (0.0, self.seen(), False)
    def seen(self):
        return (0, self.cell) if self.pairs else self.cell
"""
LEARNER = """
import numpy as np

class Learner:
    def agent_init(self, agent_info={}):
        self.actions, self.step_size = agent_info["num_actions"], agent_info["step_size"]
        self.q = {}
    def agent_start(self, state):
        row = self.q.setdefault(state, np.zeros(self.actions))
        self.row, self.action = row, np.random.choice(np.flatnonzero(row == row.max()))
        return self.action
    def agent_step(self, reward, state):
        self.agent_end(reward + 0.9 * self.q.setdefault(state, np.zeros(self.actions)).max())
        return self.agent_start(state)
    def agent_end(self, reward):
        self.row[self.action] += self.step_size * (reward - self.row[self.action])
"""


@pytest.fixture
def course(space):
    for name, text in {"environment": BASE, "corridor": CORRIDOR, "learner": LEARNER}.items():
        space.write(f"course/{name}.py", text)
    return "course/learner.py", "course/corridor.py"


def test_a_course_agent_learns_a_course_task_and_repeats(space, course):
    arguments = (
        *course,
        "-a",
        "num_actions=2",
        "-a",
        "step_size=0.5",
        "-e",
        "length=5",
        "-x",
        "episodes=30",
    )
    first, second = (column(space.run(*arguments).folder, "steps") for _ in range(2))
    assert first == second
    assert first[0] > first[-1] == 5


def test_a_course_agent_is_told_our_tasks_sizes(space, course):
    assert column(space.run(course[0], "wall", "-a", "step_size=1").folder, "return")[-1] == 1


@pytest.mark.parametrize("agent", ["random", "q-learning", "c51"])
def test_our_agents_say_how_to_give_the_spaces_that_they_need(space, course, agent):
    assert "-e observation_space=" in space.run(agent, course[1], status=2).stderr
    given = (
        "-e",
        "observation_space=Discrete(3)",
        "-e",
        "action_space=Discrete(2)",
        "-e",
        "pairs=false",
    )
    assert column(space.run(agent, course[1], *given, "-x", "episodes=2").folder, "return") == [
        1,
        1,
    ]


def test_a_written_space_is_parsed_and_never_run(space):
    assert read_space("Tuple([Discrete(2, start=1), Box([0, -1], [1, 2])])")[1].high.tolist() == [
        1,
        2,
    ]
    with pytest.raises(glue.ParameterError, match="is not a space"):
        read_space("Discrete(open('planted', 'w').write('x'))")
    assert not (space.path / "planted").exists()


def test_bsuite_runs_under_our_agents(space):
    folder = space.run(
        "c51", "bsuite.environments.catch:Catch", "-e", "rows=4", "-x", "episodes=3"
    ).folder
    assert column(folder, "steps") == [3, 3, 3]


@pytest.mark.parametrize("seed", [0, 7])
def test_our_deep_sea_is_bsuites(space, seed):
    made = {"task_seed": seed, "transport": "inprocess"}
    ours = glue.gym.make("deep-sea", n=4, **made)
    theirs = glue.gym.make("bsuite.environments.deep_sea:DeepSea", size=4, **made)
    best = 0
    for actions in np.ndindex(2, 2, 2, 2):
        ours.reset(), theirs.reset()
        for action in actions:
            (cell, *outcome), (picture, *expected) = ours.step(action), theirs.step(action)
            assert outcome == expected
            assert np.flatnonzero(picture).tolist() == [cell] * (cell < 16)
            best = max(best, outcome[0])
    assert best > 0.9

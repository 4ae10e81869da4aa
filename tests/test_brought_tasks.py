"""Tasks in the forms that people have them: Gymnasium's, Gym's, dm_env's, and from courses."""

import copy
import json
import pickle
from contextlib import closing

import dm_env
import gymnasium
import numpy as np
import pytest
import torch
from dm_env import specs
from gymnasium.spaces import Dict, Discrete

import glue
from glue.core.values import finite_reward, flag

from .components.brought import Ladder
from .support import column, manifest, metric, part, tables

TASKS = """
import gymnasium as gym, numpy as np
from gymnasium.spaces import Discrete

class Noise:
    def reset(self): pass
    def step(self): pass

class Stairs(gym.Env):
    metadata = {"render_modes": ["ansi"]}
    observation_space, action_space = Discrete(9), Discrete(2)
    def __init__(self, height=3, walls=[(0, 0)]):
        self.height, self.walls = height, walls
    def reset(self, *, seed=None, options=None):
        self.at = 0
        return 0, {}
    def step(self, action):
        self.at += 1
        return self.at, -1.0 - ((1, 2) in self.walls), self.at == self.height, False, {}
    def render(self):
        return f"on stair {self.at}"

class Doubled(gym.RewardWrapper):
    def reward(self, reward): return 2 * reward

def make(height=4):
    return Doubled(Stairs(height))

def thunk(height=5):
    return lambda: Stairs(height)

def nothing(): pass

gym.register("Stairs-v3", Stairs, max_episode_steps=2)
"""
OLD = """
import gymnasium as gym, numpy as np

class Discrete:
    def __init__(self, n): self.n = n

class Env:
    '''Stands for that of the older package.'''

class Old({base}):
    metadata = {{"render.modes": ["human", "ansi"]}}
    def __init__(self):
        self.observation_space = self.action_space = {space}(2)
        self.rng = np.random.RandomState()
    def reset(self):
        self.left = self.rng.randint(1, 9)
        return 0
    def step(self, action):
        self.left -= 1
        return 1, 1.0, not self.left, {{"TimeLimit.truncated": action == 1}}
    def render(self, mode="human"):
        return f"drawn as {{mode}}"

gym.register("Old-v0", Old, max_episode_steps=6)
"""


def returns(space, *arguments):
    return set(column(space.run("random", *arguments, "-x", "episodes=3").folder, "return"))


@pytest.mark.parametrize(
    ("arguments", "total"),
    [
        (["mine.py"], -3),
        (["mine.py", "-e", "height=2", "-e", "walls=[(1, 2), (3, 4)]"], -4),
        (["mine.py:make"], -8),
        (["mine:thunk", "-e", "height=6"], -6),
        (["gym:mine.py:Stairs"], -2),
    ],
)
def test_a_class_a_function_or_an_id_in_a_file(space, arguments, total):
    space.write("mine.py", TASKS)
    assert returns(space, *arguments) == {total}


def test_they_run_under_the_other_commands(space):
    space.write("mine.py", TASKS)
    assert " 0 failed" in (checked := space.glue("check", "mine.py:make").stdout)
    assert "passed         seed" in checked
    assert "height" in space.glue("describe", "mine.py:make").stdout
    server = space.serve("mine.py:make", "ipc://stairs")
    folder = space.run(
        "q-learning", server.address, "-x", "episodes=2", "-x", "eval_every=2"
    ).folder
    assert set(column(folder, "return", "evaluation")) == {-8}
    shown = space.glue("watch", folder, "q-learning", "mine.py:make", "--fps", 1000).stdout
    assert "on stair 4" in shown
    with closing(glue.gym.make_vec("mine.py:thunk", 3, height=1)) as envs:
        envs.reset()
        assert envs.step([0, 0, 0])[2].all()


def test_what_is_not_a_task_is_refused_with_the_way_forward(space):
    space.write("mine.py", TASKS)
    space.write("made.py", "def build(): pass")
    for name, advice in {
        "mine.py:Doubled": "give it with -w",
        "mine.py:nothing": "it returned None, which is not an environment",
        "made.py": "write made.py:build",
        "gym:Stairs-v3": "write gym:MODULE:Stairs-v3",
    }.items():
        assert advice in space.run("random", name, status=2).stderr


@pytest.mark.parametrize("form", [("gym.Env", "gym.spaces.Discrete"), ("Env", "Discrete")])
def test_the_older_gym_form(space, form):
    space.write("old.py", OLD.format(base=form[0], space=form[1]))
    first, again, other = (
        space.run("random", "old.py", "-x", "episodes=40", "--seed", seed).folder
        for seed in (1, 1, 2)
    )
    assert tables(first) == tables(again)
    assert column(first, "steps") != column(other, "steps")
    assert max(column(first, "steps")) == 8
    assert max(column(space.run("random", "gym:old:Old-v0").folder, "steps")) == 6
    with glue.launch("random", "old.py") as session:
        session.rl_init()
        for action in (0, 1):
            session.rl_env_start()
            while not ((step := session.rl_env_step(action)).terminal or step.truncated):
                pass
            assert (step.terminal, step.truncated) == (action == 0, action == 1)
        assert session.rl_render() == "drawn as ansi"


def test_a_module_that_parses_arguments_sees_its_own(space, any_transport):
    flags = "import argparse; p = argparse.ArgumentParser(); p.add_argument('--n', default=4)\n"
    space.write("flags.py", flags + TASKS.replace("height=3", "height=int(p.parse_args().n)"))
    assert returns(space, "flags.py", "--transport", any_transport) == {-4}
    launch = f"""
import glue
with glue.launch("random", Stairs, transport="{any_transport}") as session:
    session.rl_init()
    print(session.rl_episodes(1).returns)
"""
    space.write("script.py", (space.path / "flags.py").read_text() + launch)
    assert space.python("script.py", "--n", 7).stdout == "[-7.0]\n"


@pytest.mark.parametrize("entry", ["Stairs", "'__main__:Stairs'", "lambda **k: Stairs(**k)"])
def test_an_id_that_the_script_registers(space, entry):
    script = f"""
import glue
if __name__ == "__main__":
    gym.register("Own-v0", {entry}, max_episode_steps=4, kwargs={{"height": 8, "walls": [(1, 2)]}})
    with glue.launch("random", "gym:Own-v0") as session:
        session.rl_init()
        print(session.rl_episodes(1).returns)
    envs = glue.gym.make_vec("gym:Own-v0", 2)
    envs.reset()
    print(envs.step([0, 0])[1])
"""
    assert space.python(space.write("script.py", TASKS + script)).stdout == "[-8.0]\n[-2. -2.]\n"


def test_an_instance_is_used_as_it_is_and_left_open(space):
    class Watched(Ladder):
        def close(self):
            raise AssertionError("it is the user's to close")

    task = Watched(pay=2, height=4)
    with glue.launch("random", task) as session:
        session.rl_init()
        assert session.rl_episodes(3).returns + session.rl_evaluate(1).returns == [8] * 4
    assert task.steps == 16
    with pytest.raises(glue.ParameterError, match='transport="inprocess"'):
        glue.launch("random", task, transport="zmq")


def test_a_task_that_was_closed_is_made_again():
    class Closing(Ladder):
        def close(self):
            self.pay = None

    with glue.launch("random", Closing, env_params={"height": 2}) as session:
        for _ in range(2):
            session.rl_init()
            assert session.rl_episodes(1).returns == [20]


@pytest.mark.quick
def test_one_element_stands_for_a_number_or_a_flag():
    for value in (np.float32([0.5]), np.array(0.5), torch.tensor([[0.5]], requires_grad=True)):
        assert finite_reward(value) == 0.5
    assert [flag(v, "it") for v in (np.array([True]), torch.tensor(False))] == [True, False]
    for check in (finite_reward, lambda value: flag(value, "it")):
        with pytest.raises(glue.BadValueError):
            check(np.array([1, 1]))
    with closing(glue.gym.make("chain", transport="inprocess")) as env:
        env.reset()
        env.step(torch.tensor([1]))


def test_keys_that_are_not_strings_and_info_that_is_partly_data():
    class Keyed(gymnasium.Env):
        observation_space = action_space = Dict({0: Discrete(3)})

        def reset(self, **keywords):
            return {0: 1}, {}

        def step(self, action):
            return action, 0, False, False, {"by_id": {7: 1.5, "live": object()}}

    with closing(glue.gym.make(Keyed)) as env:
        assert env.reset() == ({"0": 1}, {})
        assert env.step({"0": 2})[::4] == ({"0": 2}, {"by_id": {"7": 1.5}})


def test_a_task_of_glues_inside_a_gymnasium_task_gets_the_runs_layout():
    def layout(task, seed):
        with glue.launch("q-learning", task, seed=seed, agent_params={"initial": 1}) as session:
            session.rl_init()
            return session.rl_episodes(40).steps

    def limited():
        return gymnasium.wrappers.TimeLimit(glue.gym.make("chain", transport="inprocess"), 999)

    assert [layout(limited, seed) for seed in (1, 2)] == [layout("chain", seed) for seed in (1, 2)]


def test_an_environment_in_this_process_can_be_copied_and_looked_into():
    with closing(gymnasium.make("glue/frozenlake-v0", slip="gym")) as env:
        env.reset(seed=1)
        twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env)), env]
        walks = [[twin.step(0)[0] for _ in range(4)] for twin in twins]
        assert walks[0] == walks[1] == walks[2] != [0] * 4
    with closing(glue.gym.make(part("brought:Ladder"))) as env:
        env.set_wrapper_attr("pay", 3)
        assert (env.get_wrapper_attr("pay"), env.get_wrapper_attr("double")(4)) == (3, 8)
        with pytest.raises(TypeError, match="another process"):
            copy.deepcopy(env)


class Strict(dm_env.Environment):
    def __init__(self):
        self.rng = np.random.RandomState()

    def reset(self):
        return dm_env.restart({"word": np.array("go", object)})

    def step(self, action):
        self.action_spec().validate(action)
        return dm_env.termination(self.rng.rand(), {"word": "end"})

    def observation_spec(self):
        return {"word": specs.StringArray(())}

    def action_spec(self):
        return specs.BoundedArray((), np.int32, 1, 3)


def test_a_dm_env_task_gets_actions_that_its_spec_accepts_and_repeats():
    def play(seed):
        with glue.launch("q-learning", lambda: Strict(), seed=seed) as session:
            assert session.rl_init().actions == Discrete(3, start=1)
            assert session.rl_start().observation == {"word": "go"}
            return session.rl_episodes(5).returns

    assert play(1) == play(1) != play(2)


def test_a_factory_of_bsuites(space):
    assert returns(space, "bsuite:load_from_id", "-e", "bsuite_id=catch/0") <= {-1, 1}


COURSE = """
class Keeper:
    def __init__(self, size=1):
        self.size = size
    def agent_init(self, info):
        self.choice, self.plan = info.get("choice", 0), info.get("plan")
    def agent_start(self, state): return self.choice
    def agent_step(self, reward, state): return self.choice
    def agent_freeze(self, frozen): pass
    def agent_metrics(self): return {"total": self.size * self.plan.sum()}
    def agent_save(self): return {"choice": self.choice}
    def agent_load(self, state): self.choice = state["choice"]
"""


def test_a_course_class_keeps_its_methods_takes_an_array_and_hears_of_unread_keys(space):
    space.write("keeper.py", COURSE)
    np.save("plan.npy", np.eye(3))
    given = ("-a", "plan=@plan.npy", "-a", "size=2", "-a", "chioce=1", "-x", "eval_every=2")
    result = space.run("keeper.py", "chain", *given, "-x", "episodes=2")
    assert result.stderr == "glue: Keeper never read 'chioce'; did you mean 'choice'?\n"
    assert metric(result.folder, "agent.total") == [6, 6]
    assert len(column(result.folder, "return", "evaluation")) == 10
    assert (result.folder / "agent.msgpack").exists()
    assert "plan.npy" in manifest(result.folder)["files"]
    refused = space.run("keeper.py", "chain", "-a", "plan=@none.npy", status=2)
    assert "cannot read none.npy for plan" in refused.stderr


@pytest.mark.parametrize(
    "text",
    [
        "from rlglue.types import Action",
        "class Old:\n def agent_start(self, o): return o.intArray[0]\n agent_step = agent_start",
    ],
)
def test_a_class_for_rl_glues_codec_gets_one_line(space, text):
    said = space.run(space.write("old.py", text), "chain", status=2).stderr
    assert (said.count("\n"), "To port it" in said) == (1, True)


def test_a_table_takes_a_small_box_of_integers(space):
    wrapper = "DtypeObservation(int64)"
    result = space.run("q-learning", part("brought:Ladder"), "-w", wrapper, "--json")
    assert json.loads(result.stdout)[0]["failed"] == 0
    assert "table" in space.run("q-learning", "gym:ALE/Pong-v5", status=2).stderr


def test_a_discrete_agent_says_what_takes_continuous_actions(space):
    said = space.run("q-learning", "gym:Pendulum-v1", status=2).stderr
    assert "sb3:SAC" in said
    space.run("c51", "gym:Pendulum-v1", "-w", said.split('"')[-2], "-x", "steps=20")


def test_a_report_pools_instances_only_if_they_hold_the_same(space):
    for seed, height in enumerate((1, 1, 9)):
        with glue.launch("random", Ladder(height=height), seed=seed, out="out") as session:
            session.rl_init()
            session.rl_episodes(2)
    found = json.loads(space.glue("report", "out", "--json").stdout)
    assert sorted((each["iqm"], each["seeds"]) for each in found) == [(10, 2), (90, 1)]


def test_copies_cannot_be_one_instance():
    task = Ladder()
    with pytest.raises(glue.ParameterError, match="same instance again"):
        glue.gym.make_vec(lambda: task, 2)

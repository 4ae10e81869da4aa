"""The calls of an experiment, through glue.launch."""

import numpy as np
import pytest

import glue
from glue.core.errors import BadValueError, OrderError, StoppedError

from .components.tasks import SPACES
from .support import column, foreign, manifest, part, rows, tables

DIARY, WALK = part("players:Diary"), part("tasks:Walk")


@pytest.mark.quick
def test_the_calls_of_rl_glue(space, any_transport):
    with glue.launch(DIARY, WALK, transport=any_transport, out="out") as session:
        assert session.rl_env_message("early")["heard"] == "early"
        assert session.rl_init().observations.n == 4
        assert session.rl_start() == (0, 1)
        assert session.rl_step() == (1.0, 1, 1, False, False)
        assert (session.rl_return(), session.rl_num_steps(), session.rl_num_episodes()) == (1, 1, 0)
        session.rl_step()
        assert session.rl_step() == (1.0, 3, None, True, False)

        assert session.rl_episode(2) is False
        assert (session.rl_return(), session.rl_num_steps(), session.rl_num_episodes()) == (2, 2, 2)
        assert session.rl_episode(3) is True
        diary = session.rl_agent_message(None)["entries"]
        assert diary[3:7] == [
            ["end", 1, 3, True],
            ["start", 0],
            ["step", 1, 1],
            ["end", 1, 2, False],
        ]

        assert session.rl_env_start().observation == 0
        assert [session.rl_env_step(0).terminal for _ in range(3)] == [False, False, True]
        assert session.rl_agent_start(2) == session.rl_agent_step(5, 1) == 1
        session.rl_agent_end(7, 0)
        assert session.rl_agent_message(None)["entries"][-2:] == [
            ["step", 5, 1],
            ["end", 7, 0, True],
        ]
        session.rl_cleanup()
        assert (space.path / "agent-cleaned").exists()
        assert (space.path / "environment-cleaned").exists()
    assert tables(session.folder)[0].decode().split() == [
        "episode,steps,return,terminal,phase",
        *("1,3,3.0,1,1", "2,2,2.0,0,1", "3,3,3.0,1,1", "4,3,0.0,1,1"),
    ]
    with pytest.raises(StoppedError, match="closed"):
        session.rl_init()


def test_the_session_survives_the_experiments_own_mistakes(space, any_transport):
    with glue.launch(DIARY, WALK, transport=any_transport) as session:
        for call in (session.rl_step, session.rl_start, session.rl_episode, session.rl_freeze):
            with pytest.raises(OrderError, match="experiment"):
                call()
        session.rl_init()
        session.rl_env_start()
        with pytest.raises(BadValueError, match=r"experiment .* action 5 is outside Discrete\(2\)"):
            session.rl_env_step(5)
        with pytest.raises(glue.UnsupportedError, match="'seed' capability"):
            session.rl_start(seed=1)
        with pytest.raises(glue.UnsupportedError, match="'freeze' capability"):
            session.rl_evaluate(1)
        with pytest.raises(BadValueError, match="name"):
            session.rl_record("../escape", [1])
        assert session.rl_episode()
    assert not (space.path / "runs").exists()


def test_a_step_budget_and_an_abandoned_episode_are_cut_offs(space):
    with glue.launch(DIARY, WALK, out="out") as session:
        session.rl_init()
        assert session.rl_episodes(9, step_budget=7) == ([3, 3, 1], [3, 3, 1], [True, True, False])
        session.rl_start()
        session.rl_step()
        session.rl_init()
        assert session.rl_num_episodes() == 0
        session.rl_episode()
    assert column(session.folder, "terminal") == [1, 1, 0, 0, 1]
    assert column(session.folder, "phase") == [1, 1, 1, 1, 2]
    assert [phase["first_episode"] for phase in manifest(session.folder)["phases"]] == [1, 5]


def test_seeds_differ_by_role_and_init_and_pass_unchanged_when_given(space):
    def seeds(session, **given):
        session.rl_init(**given)
        return session.rl_agent_message(0)["seed"], session.rl_env_message(0)["seed"]

    with glue.launch(DIARY, WALK, seed=5) as session:
        found = [*seeds(session), *seeds(session), session.seed]
        assert seeds(session, agent_seed=1, env_seed=2**40) == (1, 2**40)
    assert len(set(found)) == 5
    assert max(found) < 2**32


@pytest.mark.parametrize("kind", SPACES)
def test_every_space_gives_the_same_files_on_every_transport(space, kind):
    results = []
    for transport in ("auto", "zmq", "inprocess"):
        task = {"observations": kind, "actions": kind}
        options = {"env_params": task, "transport": transport, "out": transport}
        with glue.launch(part("players:Strict"), part("tasks:Sampler"), **options) as session:
            session.rl_init()
            opening = session.rl_start()
            assert opening.observation in SPACES[kind]
            if SPACES[kind].shape:  # the agent has overwritten its own array with ones
                assert (opening.observation != 1).any()
            session.rl_episodes(5)
        results.append(tables(session.folder))
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("extra", [0, 200_000], ids=["in the lane", "too large for it"])
def test_a_reused_array_cannot_change_what_the_agent_kept(space, any_transport, extra):
    options = {"env_params": {"extra": extra}, "transport": any_transport}
    with glue.launch(DIARY, part("tasks:Reuser"), **options) as session:
        session.rl_init()
        session.rl_episode()
        start, first, second, end = session.rl_agent_message(bytes(extra))["entries"]
    assert [start[1][0], first[2][0], first[3][0], second[2][0], end[2][0]] == [0, 1, 1, 2, 3]


def test_a_64_mb_observation_arrives_intact(space, transport):
    options = {"env_params": {"size": 64 << 20}, "transport": transport}
    with glue.launch("random", part("tasks:Reuser"), **options) as session:
        session.rl_init()
        session.rl_start()
        expected = np.resize(np.arange(1, 252, dtype=np.uint8), 64 << 20)
        assert np.array_equal(session.rl_step().observation, expected)


def test_seed_options_info_and_metrics(space, any_transport):
    with glue.launch(
        "random", part("tasks:Informative"), transport=any_transport, out="o"
    ) as session:
        session.rl_init()
        info = session.rl_env_start(seed=7, options={"a": (1,)}).info
        assert (info["seed"], info["options"]) == (7, {"a": [1]})
        assert session.rl_episodes(3).returns == [3, 3, 3]
    assert rows(session.folder, "metrics")[0] == {
        "episode": "1",
        "name": 'env.=odd, "name"',
        "value": "0.5",
    }


def test_the_lane_is_used_only_by_default_and_leaves_no_names(space, transport):
    with glue.launch(DIARY, WALK, transport=transport) as session:
        session.rl_init()
        with open(f"/proc/{session.rl_env_message(0)['pid']}/maps") as maps:
            shared = [line for line in maps if "/dev/shm/" in line]
    assert bool(shared) == (transport == "auto")
    assert all("(deleted)" in line for line in shared)


@pytest.mark.quick
def test_a_swap_replaces_one_side_and_the_other_keeps_its_state(space, any_transport):
    with glue.launch(DIARY, WALK, transport=any_transport, out="out") as session:
        session.rl_init()
        session.rl_episode()
        with pytest.raises(glue.IncompatibleError, match=r"Discrete\(4\).*Discrete\(6\)"):
            session.swap(env=WALK, params={"length": 5})
        with pytest.raises(glue.ParameterError, match="did you mean 'chain'"):
            session.swap(env="chian")
        with pytest.raises(glue.IncompatibleError, match="needs pictures"):
            session.swap(agent=foreign("agent", "picky"))
        session.swap(env="chain", params={"layout": "110"})
        session.rl_episode()
        assert len(session.rl_agent_message(0)["entries"]) == 8

        session.swap(env=WALK)
        before = session.rl_env_message(0)
        session.swap(agent=foreign("agent"))
        assert session.rl_agent_message(0) == "foreign"
        assert session.rl_episode()
        assert session.rl_env_message(0) == before
    assert column(session.folder, "return") == [3, 0, 3]
    assert column(session.folder, "phase") == [1, 2, 4]
    assert manifest(session.folder)["phases"][1]["swapped"]["environment"]["name"] == "chain"


SCRIPT = """
import threading, time, glue
from gymnasium.spaces import Discrete

class Coin(glue.Environment):
    def env_init(self, seed): return glue.TaskSpec(Discrete(1), Discrete(2))
    def env_start(self): return 0
    def env_step(self, action): return glue.Step(1, 0, True)

if __name__ == "__main__":
    import torch
    torch.ones(500, 500) @ torch.ones(500, 500)
    threading.Thread(target=time.sleep, args=(99,), daemon=True).start()
session = glue.launch("random", Coin, out="out", transport="%s")
session.rl_init()
print("returns", session.rl_episodes(2).returns)
"""


def test_a_script_launches_its_own_class_with_no_main_guard_after_torch(space, any_transport):
    result = space.python(space.write("script.py", SCRIPT % any_transport))
    assert result.stdout == "returns [1.0, 1.0]\n"
    assert manifest("out/seed-0")["outcome"] == "done"


@pytest.mark.quick
def test_a_failure_is_raised_with_the_users_traceback(space, any_transport):
    options = {"env_params": {"how": "raise"}, "transport": any_transport, "out": "out"}
    with glue.launch("random", part("tasks:Broken"), **options) as session:
        session.rl_init()
        with pytest.raises(glue.GlueError, match="my own mistake") as caught:
            session.rl_episodes(5)
        with pytest.raises(glue.GlueError, match="my own mistake"):
            session.rl_episode()
    error = caught.value
    assert (error.role, error.call, error.episode, error.step) == ("environment", "env_step", 3, 2)
    assert manifest(session.folder)["outcome"] == "failed"


@pytest.mark.quick
def test_a_crash_and_a_bad_parameter_are_raised_too(space):
    with pytest.raises(glue.ParameterError, match="did you mean 'n'"):
        glue.launch("random", "chain", env_params={"N": 3})
    with glue.launch(part("players:Broken"), WALK, agent_params={"how": "segfault"}) as session:
        session.rl_init()
        with pytest.raises(glue.GlueError, match=r"agent \(agent_step.*SIGSEGV"):
            session.rl_episodes(5)


def test_what_an_agent_does_to_its_observation_is_not_shown_to_the_experiment(space, any_transport):
    members = "agent_start = agent_step = lambda *given: given[-1].fill(99) or 0"
    space.write("mine.py", f"import glue\nclass Mine(glue.Agent): {members}")
    with glue.launch("mine.py", part("tasks:Reuser"), transport=any_transport) as session:
        session.rl_init()
        seen = [session.rl_start().observation, *(session.rl_step().observation for _ in range(3))]
    assert [observation[0] for observation in seen] == [0, 1, 2, 3]

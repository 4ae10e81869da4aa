"""No training is lost, and nothing that holds results is deleted."""

import json
import signal
import sys
from pathlib import Path

import pytest

import glue
from glue.core.errors import BusyError
from glue.results.saves import read_agent

from .support import column, foreign, manifest, rows, tables, until, wait_for_line

PARTS = """
import glue, os, pathlib, time
from gymnasium.spaces import Discrete

def hold(name):
    '''Stays for as long as a test keeps a file of this name.'''
    while os.path.exists(name):
        pathlib.Path(f"in {name}").touch()
        time.sleep(0.01)

class Task(glue.Environment):
    total = 0
    def __init__(self, length: int = 0): self.length = length
    def env_init(self, seed): return glue.TaskSpec(Discrete(1), Discrete(2))
    def env_start(self, seed=None):
        self.steps = 0
        return 0
    def env_step(self, action):
        Task.total += 1
        time.sleep(0.001)
        # A test that keeps this file has all the time it needs before the budget is spent.
        time.sleep(0.1 * (Task.total > 1100 and os.path.exists("crawl")))
        assert not os.path.exists("crash")
        self.steps += 1
        return glue.Step(1.0, 0, self.steps == self.length)

class Counter(glue.Agent):
    steps = 0
    def agent_start(self, observation): return 0
    def agent_step(self, reward, observation):
        hold("update")
        self.steps += 1
        return 0
    def agent_end(self, reward, observation, terminal): self.steps += 1
    def agent_freeze(self, frozen): pass
    def agent_save(self):
        hold("save")
        return self.steps
    def agent_load(self, state): self.steps = state
"""
PAIR = ("parts.py", "parts.py")


@pytest.fixture(autouse=True)
def parts(space):
    space.write("parts.py", PARTS)


def trained(path):
    return read_agent(Path(path)).state


def test_a_long_episode_is_checkpointed_even_if_the_launcher_is_killed(space):
    run = space.begin(*PAIR, "-x", "steps=1e9", episodes=0)
    until(lambda: len(rows(run.folder, "rewards")) > 200)  # two seconds or more
    run.kill()
    until(lambda: not space.processes())
    assert trained(run.folder / "checkpoint.msgpack") >= 2000


def test_a_long_episode_is_checkpointed_and_its_steps_count_after_a_kill(space):
    crawl = space.write("crawl", "")
    run = space.begin(*PAIR, "-x", "steps=3000", "--checkpoint-every", 0.1, episodes=0)
    checkpoint = run.folder / "checkpoint.msgpack"
    until(lambda: checkpoint.exists() and trained(checkpoint))
    run.kill()
    until(lambda: not space.processes())
    crawl.unlink()
    kept = trained(checkpoint)
    space.glue("run", "--resume", run.folder, *PAIR)
    assert column(run.folder, "steps") == [kept, 3000 - kept]
    assert (trained(run.folder), manifest(run.folder)["phases"][0]["cut"]) == (3000, [1, 2])
    blocks = [column(run.folder, name, "rewards") for name in ("steps", "reward")]
    assert blocks[0] == blocks[1]
    assert sum(blocks[0]) == 3000


def test_resume_never_replaces_an_agent_with_one_that_has_trained_less(space):
    crawl = space.write("crawl", "")
    run = space.begin(*PAIR, "-e", "length=10", "-x", "episodes=300", episodes=100)
    crash = space.write("crash", "")
    crawl.unlink()
    space.finish(run, 1)
    before = trained(run.folder)
    assert before >= 1000
    assert not (run.folder / "checkpoint.msgpack").exists()
    crash.unlink()
    hold = space.write("update", "")
    again = space.start("run", "--resume", run.folder, *PAIR)
    until((space.path / "in update").exists)
    again.send_signal(signal.SIGINT)
    wait_for_line(again, "stopping")
    hold.unlink()
    space.finish(again, 130)
    assert trained(run.folder / "checkpoint.msgpack") < before == trained(run.folder)
    space.glue("run", "--resume", run.folder, *PAIR)
    assert trained(run.folder) == 3000


@pytest.mark.parametrize("served", [False, True])
def test_ctrl_c_waits_for_a_long_update_and_says_so(space, any_transport, served):
    agent = space.serve("parts.py:Counter", "ipc://agent").address if served else "parts.py"
    run = space.begin(
        agent, "parts.py", "-e", "length=5", "-x", "episodes=1e6", "--transport", any_transport
    )
    hold = space.write("update", "")
    until((space.path / "in update").exists)
    run.send_signal(signal.SIGINT)
    wait_for_line(run, "waiting for the agent to finish agent_step")
    hold.unlink()
    space.finish(run, 130)
    assert (
        trained(run.folder / "checkpoint.msgpack")
        == trained(run.folder)
        == 5 * len(rows(run.folder))
    )


def test_a_second_ctrl_c_does_not_wait(space):
    run = space.begin(*PAIR, "-e", "length=5", "-x", "episodes=1e6")
    space.write("update", "")
    until((space.path / "in update").exists)
    run.send_signal(signal.SIGINT)
    wait_for_line(run, "waiting for the agent")
    run.send_signal(signal.SIGINT)
    space.finish(run, 130)


SCRIPT = """
import glue, sys
options = {"env_params": {"length": 5}, "out": "out", "transport": sys.argv[1]}
with glue.launch("parts.py", "parts.py", **options) as session:
    session.rl_init()
    session.rl_episodes(10**6)
"""


@pytest.mark.parametrize("transport", ["auto", "inprocess"])
def test_ctrl_c_in_a_script_waits_for_a_long_update_too(space, transport):
    hold = space.write("update", "")
    script = space.start("-c", SCRIPT, transport, program=(sys.executable,))
    until((space.path / "in update").exists)
    script.send_signal(signal.SIGINT)
    wait_for_line(script, "waiting for the agent to finish agent_step")
    hold.unlink()
    assert "KeyboardInterrupt" in space.finish(script, -signal.SIGINT).stderr
    assert (trained("out"), manifest("out/seed-0")["outcome"]) == (2, "interrupted")


@pytest.mark.parametrize("how", ["raises", "is killed during an update"])
def test_the_save_finishes_after_the_environment_crashes(space, how):
    run = space.begin("parts.py", "parts.py:Task", "-e", "length=5", "-x", "episodes=1e6")
    holds = [space.write("save", "")]
    if how == "raises":
        space.write("crash", "")
    else:
        holds.append(space.write("update", ""))
        until((space.path / "in update").exists)
        space.process_of("parts.py:Task").kill()
    for hold in reversed(holds):
        wait_for_line(run, "is waiting for the agent to")
        hold.unlink()
    assert "glue: environment (env_" in space.finish(run, 1).stderr
    assert trained(run.folder) >= 5 * len(rows(run.folder)) > 0


def test_a_timeout_bounds_the_wait_for_an_agent(space):
    space.write("update", "")
    assert "no reply within the timeout" in space.run(*PAIR, "--timeout", 2, status=1).stderr


def test_evaluation_ends_where_the_task_has_no_step_limit(space):
    with glue.launch("q-learning", "gym:CliffWalking-v1", transport="inprocess") as session:
        session.rl_init()
        longest = max(session.rl_episodes(10).steps)
        assert session.rl_evaluate(1).steps == [max(10_000, 10 * longest)]
        session.rl_freeze()
        assert session.rl_episode() is False
    arguments = ("-x", "episodes=10", "-x", "eval_every=10", "-x", "eval_max_steps=7")
    folder = space.run("q-learning", "gym:CliffWalking-v1", *arguments).folder
    assert column(folder, "steps", "evaluation") == [7] * 10


def test_a_server_whose_kept_agent_hangs_says_that_it_is_busy(space):
    server = space.serve("parts.py:Counter", "ipc://agent", "--keep")
    hold = space.write("update", "")
    space.run(server.address, "wall", "--timeout", 2, status=1)
    with pytest.raises(BusyError, match="still in an earlier call"):
        glue.launch(server.address, "wall")
    hold.unlink()
    wait_for_line(server, "session ended")
    assert len(rows(space.run(server.address, "wall", "-x", "episodes=2").folder)) == 2


def test_runs_against_a_kept_agent_are_never_taken_for_seeds(space):
    address = space.serve("q-learning", f"ipc://{space.temporary}/agent", "--keep").address
    assert "is kept" in space.run(address, "wall", "--seeds", 2, status=2).stderr
    space.write("s.toml", f'seeds = 1\nagents = "{address}"\nenvironments = ["wall", "frozenlake"]')
    assert "is kept" in space.glue("study", "s.toml", status=2).stderr
    for seed in range(2):
        space.glue("run", address, "wall", "-x", "episodes=2", "--seed", seed, "--out", "kept")
    assert [
        each["seeds"] for each in json.loads(space.glue("report", "kept", "--json").stdout)
    ] == [1, 1]


HELD_TAXI = """
import gymnasium, parts
from gymnasium.envs.toy_text import TaxiEnv

class Held(TaxiEnv):
    resets = 0
    def reset(self, **given):
        self.resets += 1
        parts.hold("hold") if self.resets > 5 else None
        return super().reset(**given)

gymnasium.register("Held-v0", Held, max_episode_steps=200)
"""


def begin_study(space, agent, task):
    space.write(
        "s.toml",
        f'seeds = 1\nagents = "{agent}"\nenvironments = "{task}"\nexperiment.params.episodes = 150',
    )
    hold = space.write("hold", "")
    study = space.start("study", "s.toml")
    [table] = until(lambda: list(space.path.glob("runs/s/*/seed-0/episodes.csv")))
    until(lambda: len(rows(table.parent)) > 3)
    study.send_signal(signal.SIGINT)
    wait_for_line(study, "stopping")
    hold.unlink()
    space.finish(study, 130)
    return table.parent


def test_a_study_carries_on_a_task_that_cannot_save(space):
    space.write("taxi.py", HELD_TAXI)
    folder = begin_study(space, "q-learning", "gym:taxi:Held-v0")
    space.glue("study", "s.toml")
    assert len(manifest(folder)["resumed"]) == 1
    assert tables(folder) == tables(
        space.run("q-learning", "gym:Taxi-v4", "-x", "episodes=150").folder
    )


def test_a_study_sets_aside_what_it_cannot_carry_on_and_leaves_a_newer_format_alone(space):
    space.write("taxi.py", HELD_TAXI)
    folder = begin_study(space, foreign("agent"), "gym:taxi:Held-v0")
    before = tables(folder)
    space.glue("study", "s.toml")
    assert tables(folder.parent / "earlier/seed-0-try-1") == before
    record = folder / "run.json"
    record.write_text(text := record.read_text().replace('"format": 2', '"format": 99'))
    assert "has format 99" in space.glue("study", "s.toml", status=2).stderr
    assert (record.read_text(), len(rows(folder))) == (text, 150)


def test_studies_with_like_names_keep_their_own_folders(space):
    names = ["实验.toml", "对照.toml", "a/plan.toml", "b/plan.toml", "a/plan.toml"]
    for number, name in enumerate(names[:4], start=1):
        space.write(
            name,
            f'seeds = 1\nagents = "random"\nenvironments = {{name = "chain", params.n = {number}}}',
        )
    for name in names:
        space.glue("study", name)
    tasks = {out.name: glue.load_results(out)["task"][0] for out in space.path.glob("runs/*")}
    assert tasks == {
        "实验": "chain n=1",
        "对照": "chain n=2",
        "plan": "chain n=3",
        "plan_2": "chain n=4",
    }


def test_a_refused_run_and_a_report_remove_nothing_of_the_users(space):
    (space.path / "empty").mkdir()
    space.glue("run", "random", "chain", "-e", "nn=3", "--out", ".", cwd="empty", status=2)
    assert list((space.path / "empty").iterdir()) == []
    space.glue("run", "random", "chain", "--out", "empty")
    own = space.write("empty/summary.csv", "my own sums")
    assert "not glue's own" in space.glue("report", "empty", status=2).stderr
    assert own.read_text() == "my own sums"


def test_an_evaluation_that_is_broken_off_is_not_saved_as_training(space):
    space.write(
        "plain.py",
        PARTS.replace("self, seed=None", "self").replace(
            "frozen): pass", "frozen): open('frozen', 'w') if frozen and self.steps else 0"
        ),
    )
    limits = ("-x", "max_steps=3", "-x", "eval_every=1", "-x", "eval_max_steps=1e6")
    run = space.begin("plain.py", "plain.py", *limits, "--checkpoint-every", 0.5, episodes=1)
    until((space.path / "frozen").exists)
    run.send_signal(signal.SIGINT)
    space.finish(run, 130)
    assert read_agent(run.folder).steps == 3


def test_an_agent_is_saved_before_a_swap_can_fail(space):
    space.write("messy.py", "import parts\nclass Messy(parts.Counter): agent_cleanup = None")
    with glue.launch("messy.py", "parts.py", env_params={"length": 5}, out="out") as session:
        session.rl_init(), session.rl_episodes(2)
        with pytest.raises(glue.GlueError, match="agent_cleanup"):
            session.swap(agent="random")
    assert trained("out") == 10

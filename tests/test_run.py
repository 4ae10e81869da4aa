"""`glue run`, `list` and `describe`, as a user types them."""

import os
import pty
import select
import shutil
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

import glue

from .support import (
    COMPONENTS,
    GLUE,
    column,
    foreign,
    manifest,
    metric,
    need,
    part,
    rows,
    tables,
    until,
)
from .test_saving import HELD_TASK

WALK = part("tasks:Walk")


@pytest.mark.quick
def test_a_run_leaves_a_summary_and_a_folder(space):
    result = space.glue("run", "q-learning", "frozenlake", "-a", "alpha=0.5", "--seed", 3)
    [folder] = space.path.glob("runs/*/seed-3")
    assert "1,000 episodes" in result.stdout
    assert str(folder.relative_to(space.path)) in result.stdout
    assert {"agent.log", "environment.log", "experiment.log"} < set(os.listdir(folder))
    run = manifest(folder)
    assert (run["format"], run["seed"], run["outcome"], run["episodes"]) == (2, 3, "done", 1000)
    assert run["steps"] == sum(column(folder, "steps"))
    agent = run["components"]["agent"]
    assert (agent["params"]["alpha"], agent["params"]["epsilon"]) == (0.5, 0.1)
    assert len(agent["files"]["q_learning.py"]) == 64


def test_three_processes_and_torch_in_none_of_them(space):
    run = space.begin("random", "chain", "-x", "episodes=1e9")
    children = [p for p in space.processes() if p.ppid() == run.pid and "-m" in p.cmdline()]
    assert len({os.getpgid(child.pid) for child in children}) == 3
    assert not [m for p in space.processes() for m in p.memory_maps() if "torch" in m.path]


@pytest.mark.parametrize("pair", [("q-learning", "playroom"), ("c51-intrinsic", "frozenlake")])
def test_a_seed_gives_the_same_files_on_every_transport(space, pair):
    def run(*more):
        return tables(space.run(*pair, "-x", "episodes=20", "-x", "eval_every=10", *more).folder)

    assert run() == run("--transport", "zmq") == run("--transport", "inprocess") != run("--seed", 1)


@pytest.mark.parametrize("agent", ["random", "q-learning", "c51", "smdp-options", "smdp-planner"])
def test_evaluation_leaves_training_unchanged(space, agent):
    common = (agent, "frozenlake", "-e", "slip=gym", "-x", "episodes=30")
    plain, evaluated = space.run(*common).folder, space.run(*common, "-x", "eval_every=10").folder
    assert tables(plain)[::2] == tables(evaluated)[::2]
    assert column(evaluated, "episode", "evaluation") == [10] * 10 + [20] * 10 + [30] * 10
    assert len(set(column(evaluated, "steps", "evaluation"))) > 1


def test_evaluation_is_on_the_same_task(space):
    folder = space.run("smdp-planner", "chain", "-x", "episodes=200", "-x", "eval_every=200").folder
    assert column(folder, "return", "evaluation") == [1] * 10


def test_a_budget_in_steps(space):
    assert column(space.run("random", WALK, "-x", "steps=7").folder, "steps") == [3, 3, 1]


def test_stopping_at_the_first_episode_that_solves_the_task(space):
    folder = space.run("q-learning", "wall", "-a", "epsilon=0.05", "-x", "until_solved=true").folder
    returns = column(folder, "return")
    assert (
        sum(returns[-100:])
        == 90
        > max(sum(returns[max(0, n - 100) : n]) for n in range(len(returns)))
    )
    assert metric(folder, "experiment.solved_at") == [len(returns)]


def test_transfer_marks_the_change(space):
    onward = ("-x", "to=wall", "-x", "to_params=slip=gym max_steps=1", "-x", "episodes=5")
    folder = space.run("q-learning", "frozenlake", "transfer", *onward).folder
    assert column(folder, "phase") == [1] * 5 + [2] * 5
    assert column(folder, "steps")[5:] == [1] * 5
    assert manifest(folder)["phases"][1]["first_episode"] == 6


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["q-lerning", "chain"], "did you mean 'q-learning'?"),
        (["chain", "random"], "'chain' is an environment, not an agent"),
        (
            ["random", "chain", "-e", "layuot=1"],
            "environment: no parameter is named 'layuot'; did you mean 'layout'?",
        ),
        (["q-learning", "chain", "-a", "alpha=big"], "agent: alpha must be a number"),
        (["random", "chain", "-x", "episode=1"], "did you mean 'episodes'?"),
        (["random", "grid", "-e", "map=missing.txt"], "cannot read the map missing.txt"),
        (["random", "mine.py"], "there is no file 'mine.py'"),
        (["random", "no.such:Task"], "there is no module 'no.such'"),
        (["random", part("tasks:Wlak")], "did you mean 'Walk'?"),
        (["random", str(COMPONENTS / "tasks.py")], "several classes"),
        (["random", "exec:./maze"], "there is no program './maze'"),
        (["random", foreign("agent")], "is an agent, not an environment"),
        (["random", foreign("environment"), "-e", "n=1"], "no parameter is named 'n'"),
        (
            ["q-learning", foreign("environment")],
            "observations Box(-inf, inf, (2,), float32) and actions Discrete(2)",
        ),
        (["random", WALK, "-x", "until_solved=1"], "-x success="),
        (["random", "chain", "transfer", "-x", "to=wall"], "Discrete(26)"),
        ([part("players:Diary"), "chain", "-x", "eval_every=5"], "'freeze' capability"),
    ],
)
def test_a_usage_error_is_one_line_and_leaves_no_folder(space, arguments, complaint):
    [line] = space.glue("run", *arguments, status=2).stderr.splitlines()
    assert complaint in line
    assert not list(space.path.glob("runs/*"))


def test_a_run_is_never_overwritten(space):
    space.glue("run", "random", "chain", "--out", "out")
    before = tables("out/seed-0")
    assert "already holds" in space.glue("run", "random", "wall", "--out", "out", status=2).stderr
    assert tables("out/seed-0") == before


MINE = """
import glue
from gymnasium.spaces import Discrete
from {helper} import REWARD

class Task(glue.Environment):
    def env_init(self, seed): return glue.TaskSpec(Discrete(1), Discrete(1))
    def env_start(self): return 0
    def env_step(self, action): return glue.Step(REWARD, 0, True)

class Player(glue.Agent):
    def agent_start(self, observation): return 0
    def agent_step(self, reward, observation): return 0
"""


def test_users_files_and_packages(space):
    space.write("a folder/random.py", MINE.format(helper="sibling"))
    space.write("a folder/sibling.py", "REWARD = 2")
    space.write("zmq.py", "raise SystemExit('this is not the library')")
    folder = space.run("a folder/random.py", "a folder/random.py", "-x", "episodes=1").folder
    assert column(folder, "return") == [2]
    assert set(manifest(folder)["components"]["agent"]["files"]) == {"random.py", "sibling.py"}

    space.write("agents/__init__.py", "REWARD = 3")
    space.write("agents/mine.py", MINE.format(helper="."))
    folder = space.run("agents/mine.py", "agents.mine:Task", "-x", "episodes=1").folder
    assert column(folder, "return") == [3]


def test_a_plug_in_is_listed_and_run(space, monkeypatch):
    space.write("site/plug.py", MINE.format(helper="math").replace("REWARD", "pi"))
    space.write("site/plug-1.dist-info/METADATA", "Name: plug\nVersion: 1\n")
    points = "[glue.environments]\nplugged = plug:Task\nrotten = missing:Task\n"
    space.write("site/plug-1.dist-info/entry_points.txt", points)
    monkeypatch.setenv("PYTHONPATH", str(space.path / "site"))
    listing = space.glue("list").stdout
    assert all(
        name in listing for name in ("plugged", "cannot be loaded", "c51-intrinsic", "episodes")
    )
    assert column(space.run("random", "plugged", "-x", "episodes=1").folder, "return") == [np.pi]


@pytest.mark.parametrize(
    "roles",
    [
        (foreign("agent"), WALK, foreign("experiment")),
        (part("players:Diary"), foreign("environment", "tcp"), part("trials:Brief")),
        (foreign("agent", "tcp"), foreign("environment"), foreign("experiment", "tcp")),
    ],
)
@pytest.mark.quick
def test_programs_in_any_role(space, roles, any_transport):
    folder = space.run(*roles, "--transport", any_transport).folder
    assert column(folder, "return") == [3, 3]
    assert manifest(folder)["outcome"] == "done"


def test_a_users_experiment_records_arrays_and_metrics(space):
    result = space.run(part("players:Diary"), WALK, part("trials:Brief"))
    assert "return 3.0" in result.stdout
    assert np.load(result.folder / "arrays/curve.npy").tolist() == [[1, 2], [3, 4]]
    assert metric(result.folder, "experiment.score") == [2]
    assert (space.path / "agent-cleaned").exists()


@pytest.mark.quick
def test_trace_shows_calls_and_replies(space, any_transport):
    arguments = ("-x", "episodes=1", "--trace", "--transport", any_transport)
    trace = space.run(part("players:Diary"), WALK, *arguments).stderr
    assert "-> rl_init(" in trace
    assert "  -> env_step(1)\n  <- env_step: Step(reward=1" in trace


def test_describe_help_and_version(space):
    page = " ".join(space.glue("describe", "chain").stdout.split())
    assert "n int, 1 to 1,000,000 25 Right actions needed." in page
    assert "Alien." in space.glue("describe", foreign("agent")).stdout
    assert space.glue("--version").stdout == f"glue {glue.__version__}\n"
    check = "import sys; from glue.cli import main; main(%r, standalone_mode=False)"
    check += "; print(%r in sys.modules)"
    assert space.python("-c", check % (["--help"], "numpy")).stdout.endswith("False\n")
    assert space.python("-c", check % (["list"], "torch")).stdout.endswith("False\n")


def test_a_terminal_gets_a_progress_bar(space, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty()
    task, hold = space.write("task.py", HELD_TASK), space.write("hold", "")
    run = space.start(
        "run", "random", task, "-e", "held_after=25", "-x", "episodes=50", stderr=theirs
    )
    os.close(theirs)
    shown = bytearray()

    def shows(text):
        if select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 4096))
        return text.encode() in shown

    until(lambda: shows("25 episodes, "))
    assert shows("━")
    hold.unlink()
    with suppress(OSError):  # which is how a terminal ends
        while os.read(ours, 4096):
            pass
    os.close(ours)
    assert run.wait() == 0


def test_a_child_that_prints_megabytes_is_seen_and_logged(space):
    result = space.run("random", part("tasks:Chatty"))
    assert "hello from the task" in result.stdout
    assert len(result.stderr) > 3_000_000
    assert (result.folder / "environment.log").stat().st_size > 3_000_000


def test_twenty_runs_at_once_under_a_long_tmpdir_with_spaces(space, monkeypatch):
    long = space.path / "a b" / ("t" * 200)
    long.mkdir(parents=True)
    monkeypatch.setenv("TMPDIR", str(long))
    runs = [
        space.start("run", "q-learning", "wall", "-x", "episodes=20", cwd=long) for _ in range(20)
    ]
    for run in runs:
        space.finish(run)
    folders = list(long.glob("runs/*/seed-0"))
    assert len(folders) == 20
    assert len({tuple(tables(folder)) for folder in folders}) == 1


def in_small_mount(where, size):
    works = shutil.which("unshare") and subprocess.run(["unshare", "-rm", "true"]).returncode == 0
    need(works, "mount namespaces")
    script = f'mount -t tmpfs -o size={size} none {where} && "$@"; status=$?'
    script += f"; cp -r {where} copy; exit $status"
    return ("unshare", "-rm", "sh", "-c", script, "sh", GLUE)


@pytest.mark.parametrize("size", ["4k", "72k", "1m"])
def test_a_small_dev_shm_needs_no_flags(space, size):
    arguments = ("random", part("tasks:Reuser"), "-e", "size=3000", "-x", "episodes=3")
    result = space.run(*arguments, program=in_small_mount("/dev/shm", size))
    assert len(rows(result.folder)) == 3
    assert not os.listdir("copy")


def test_a_full_disk_is_an_error_and_rows_stay_whole(space):
    os.mkdir("disk")
    arguments = ("run", "random", "chain", "-x", "episodes=1e9", "--out", "disk")
    result = space.glue(*arguments, program=in_small_mount("disk", "64k"), status=1)
    assert "episodes.csv: No space left on device" in result.stderr
    assert tables("copy/seed-0")[0].endswith(b",1\n")
    assert manifest("copy/seed-0")["outcome"] == "failed"


def test_python_m_glue(space):
    assert "chain" in space.glue("list", program=(sys.executable, "-m", "glue")).stdout

"""Results belong to the code, the data and the libraries that made them."""

import json
import signal
import subprocess

import pytest

from glue.components import fingerprint

from .support import column, manifest, rows, tables, until, wait_for_line

TASK = """
import glue, os, pathlib, sys, time
from gymnasium.spaces import Discrete
{top}
class Task(glue.Environment):
    def __init__(self, log: str = ""): self.log, self.starts = log, 0
    def env_init(self, seed): return glue.TaskSpec(Discrete(1), Discrete(2))
    def env_start(self):
        if self.log:
            with open(self.log, "a") as log: log.write("started")
        self.starts += 1
        while self.starts > 2 and os.path.exists("hold"): time.sleep(0.01)
        return 0
    def env_step(self, action): return glue.Step({pay}, 0, True)
"""
WAYS = {  # how a task comes by its reward, and the file that holds that
    "own source": ("PAY = 1.0", "PAY", "task.py"),
    "module on a path": ("sys.path.append('lib'); import rules", "rules.PAY", "lib/rules.py"),
    "module imported late": ("", "__import__('late').PAY", "late.py"),
    "file read at import": ("PAY = float(open('pay.txt').read()[6:])", "PAY", "pay.txt"),
    "file read in a step": ("", "float(pathlib.Path('pay.txt').read_text()[6:])", "pay.txt"),
    "file mapped": ("import numpy", "float(bytes(numpy.memmap('pay.txt'))[6:])", "pay.txt"),
    "script that it runs": (
        "import subprocess; PAY = subprocess.check_output(['cat', 'sim.py'])",
        "float(PAY[6:])",
        "sim.py",
    ),
}
STUDY = 'seeds = 2\nagents = ["random"]\nenvironments = ["task.py", "chain"]\n'
STUDY += "experiment.params.episodes = 3"


def write_task(space, way="own source"):
    top, pay, holder = WAYS[way]
    space.write(holder, "PAY = 1.0")
    space.write("task.py", TASK.format(top=top, pay=pay))
    return space.path / holder


def edit(path, old="1.0", new="7.25"):
    path.write_text(path.read_text().replace(old, new))


def interrupted(space, *arguments):
    hold = space.write("hold", "")
    run = space.begin("random", "task.py", "-x", "episodes=60", *arguments, episodes=2)
    run.send_signal(signal.SIGINT)
    wait_for_line(run, "stopping")
    hold.unlink()
    space.finish(run, 130)
    return run.folder


def study(space, *arguments):
    result = space.glue("study", "study.toml", "--json", *arguments)
    return json.loads(result.stdout)[0]["iqm"], result.stderr


@pytest.mark.parametrize("way", WAYS)
def test_a_study_runs_again_just_the_cells_that_read_an_edited_file(space, way):
    holder = write_task(space, way)
    space.write("study.toml", STUDY)
    assert study(space)[0] == 1
    space.write("unrelated.txt", ""), space.write("unrelated.py", "")
    assert study(space) == (1, "4 of 4 runs are done already\n")
    edit(holder)
    score, said = study(space)
    assert (score, said) == (7.25, "2 of 4 runs are done already\n")
    edit(holder, "7.25", "1.0")
    assert study(space) == (1, "4 of 4 runs are done already\n")


@pytest.mark.parametrize("way", ["own source", "module imported late", "file read in a step"])
def test_resume_refuses_an_edit_and_names_the_file(space, way, any_transport):
    holder = write_task(space, way)
    folder = interrupted(space, "--transport", any_transport)
    before = tables(folder), manifest(folder)
    edit(holder)
    [line] = space.glue(
        "run", "--resume", folder, "random", "task.py", status=2
    ).stderr.splitlines()
    assert f"{WAYS[way][2]} has changed" in line
    assert (tables(folder), manifest(folder)) == before


def test_resume_refuses_another_file_but_not_another_folder_or_the_runs_own_output(space):
    write_task(space, "module imported late")
    space.write("steps.log", "from an earlier run")
    folder = interrupted(space, "-e", f"log={space.path}/steps.log")
    space.write("other.py", TASK.format(top="", pay="2"))
    refused = space.glue("run", "--resume", folder, "random", "other.py", status=2)
    assert "task.py has changed" in refused.stderr
    (space.path / "below").mkdir()
    space.glue("run", "--resume", folder, "random", "../task.py", cwd="below")
    assert column(folder, "return") == [1] * 60


def test_what_an_experiment_reads_and_a_file_that_was_missing_count_too(space):
    space.write(
        "trial.py",
        "import glue\nclass Trial(glue.Experiment):\n  def run(self, session):\n"
        "    session.rl_init()\n"
        "    try: count = int(open('count.txt').read())\n"
        "    except OSError: count = 2\n"
        "    session.rl_episodes(count)\n",
    )
    space.write(
        "s.toml", 'seeds = 1\nagents = "random"\nenvironments = "wall"\nexperiment = "trial.py"'
    )
    space.glue("study", "s.toml")
    space.write("count.txt", "5")
    space.glue("study", "s.toml")
    assert sorted(len(rows(folder)) for folder in space.path.glob("runs/s/*/seed-0")) == [2, 5]


@pytest.fixture
def library(space, monkeypatch):
    def install(version, pay):
        for old in space.path.glob("site/*.dist-info"):
            old.rename(space.path / f"site/payer-{version}.dist-info")
        space.write("site/paying.py", f"PAY = {pay}")
        space.write(
            f"site/payer-{version}.dist-info/METADATA", f"Name: payer\nVersion: {version}\n"
        )
        space.write(f"site/payer-{version}.dist-info/RECORD", "paying.py,,\n")

    monkeypatch.setenv("PYTHONPATH", str(space.path / "site"))
    space.write("task.py", TASK.format(top="import paying", pay="paying.PAY"))
    install("1.0", 1)
    return install


def test_an_upgrade_is_a_new_phase_of_a_resumed_run(space, library):
    folder = interrupted(space)
    done = len(rows(folder))
    library("2.0", 2.5)
    space.glue("run", "--resume", folder, "random", "task.py")
    run = manifest(folder)
    assert (run["versions"]["payer"], run["phases"][1]["versions"]) == ("1.0", {"payer": "2.0"})
    assert column(folder, "phase") == [1] * done + [2] * (60 - done)
    assert len(json.loads(space.glue("report", folder, "--json").stdout)) == 1


def test_a_study_says_which_cells_are_older_and_redoes_them_when_asked(space, library):
    space.write("study.toml", STUDY)
    study(space)
    library("2.0", 2.5)
    score, said = study(space)
    assert (score, said.count("is older")) == (1, 1)
    assert "random on task.py is older, and was made with payer 1.0" in said
    assert study(space, "--redo-older") == (2.5, "2 of 4 runs are done already\n")
    assert study(space) == (2.5, "4 of 4 runs are done already\n")


def test_a_package_installed_from_a_folder_is_the_users_own(space, library):
    space.write("site/payer-1.0.dist-info/direct_url.json", '{"dir_info": {}}')
    space.write("study.toml", STUDY)
    study(space)
    library("1.0", 2.5)
    assert study(space)[0] == 2.5


def test_a_report_keeps_apart_runs_that_disagree_on_a_file(space):
    holder = write_task(space, "file read in a step")
    for seed in range(3):
        space.glue("run", "random", "task.py", "-x", "episodes=2", "--seed", seed, "--out", "all")
        edit(holder, *(("1.0", "7.25") if seed == 0 else ("7.25", "1.0")))
    found = json.loads(space.glue("report", "all", "--json").stdout)
    assert [(each["seeds"], each["iqm"]) for each in found] == [(2, 1), (1, 7.25)]


def test_a_report_keeps_apart_what_was_served_at_one_address(space):
    for slip in ("firm", "gym"):
        server = space.serve("frozenlake", "ipc://lake", "-p", f"slip={slip}")
        space.glue("run", "random", server.address, "-x", "episodes=2", "--out", slip)
        server.terminate(), server.wait()
    found = json.loads(space.glue("report", "firm", "gym", "--json").stdout)
    assert [each["task"] for each in found] == ["ipc://lake slip=firm", "ipc://lake slip=gym"]


@pytest.mark.parametrize("way", ["own source", "file read at import", "file read in a step"])
def test_a_server_and_a_study_of_it_follow_an_edit(space, way):
    holder = write_task(space, way)
    server = space.serve("task.py", f"ipc://{space.temporary}/task")
    space.write("study.toml", STUDY.replace("task.py", server.address))
    assert study(space)[0] == 1
    edit(holder)
    assert study(space)[0] == 7.25


def test_a_server_outlives_a_bad_edit_and_tells_its_caller(space):
    holder = write_task(space)
    server = space.serve("task.py", "ipc://task")
    edit(holder, "1.0", "1 / 0")
    assert "ZeroDivisionError" in space.run("random", server.address, status=1).stderr
    edit(holder, "1 / 0", "3")
    assert column(space.run("random", server.address, "-x", "episodes=1").folder, "return") == [3]


def test_an_edit_during_a_study_fails_the_run_that_it_overtook(space):
    holder = write_task(space, "file read in a step")
    space.write("study.toml", STUDY.replace(', "chain"', ""))
    hold = space.write("hold", "")
    running = space.start("study", "study.toml", "--seeds", 1)
    until(lambda: any(rows(path.parent) for path in space.path.glob("runs/*/*/*/episodes.csv")))
    edit(holder)
    hold.unlink()
    assert "pay.txt changed while the study ran" in space.finish(running, 1).stderr
    assert study(space, "--seeds", 1)[0] == 7.25


def test_the_git_commit_is_recorded(space):
    def git(*arguments):
        who = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        return subprocess.check_output(["git", *who, *arguments], text=True).strip()

    def recorded():
        return manifest(space.run("random", "chain", "-x", "episodes=1").folder)["git"]

    holder = write_task(space)
    assert recorded() is None
    (
        git("init", "-q"),
        git("add", "task.py"),
        git("commit", "-qm", "first"),
        git("tag", "-am", "v", "v"),
    )
    assert recorded() == {"commit": git("rev-parse", "HEAD"), "modified": False}
    edit(holder)
    assert recorded()["modified"] is True


def test_a_very_large_file_is_known_by_its_size_and_time(tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(1 << 40)
    assert fingerprint.digest(tmp_path / "large").startswith(f"{1 << 40} bytes, modified at")


def test_a_new_file_in_a_folder_that_a_task_lists_is_an_edit(space):
    pay = "sum(float(p.read_text()) for p in pathlib.Path('levels').glob('*.txt'))"
    space.write("task.py", TASK.format(top="", pay=pay))
    space.write("study.toml", STUDY)
    space.write("levels/a.txt", "1")
    study(space)
    space.write("levels/notes.md", ""), space.write("notes.txt", "")
    assert study(space) == (1, "4 of 4 runs are done already\n")
    space.write("levels/b.txt", "5")
    assert study(space)[0] == 6


def test_what_a_tasks_own_simulator_writes_is_not_an_edit(space):
    pay = "os.system('echo $$ > out-%d' % os.getpid()) + bool(open('out-%d' % os.getpid()).read())"
    space.write("task.py", TASK.format(top="", pay=pay))
    space.write("study.toml", STUDY)
    study(space)
    assert study(space) == (1, "4 of 4 runs are done already\n")


def test_a_report_keeps_apart_the_runs_of_an_edited_script(space):
    for seed, count in enumerate((2, 2, 50)):
        lines = "import glue, sys\n"
        lines += "with glue.launch('random', 'wall', seed=int(sys.argv[1]), out='o') as s:"
        space.python(space.write("script.py", f"{lines} s.rl_init(), s.rl_episodes({count})"), seed)
    assert [each["seeds"] for each in json.loads(space.glue("report", "o", "--json").stdout)] == [
        2,
        1,
    ]

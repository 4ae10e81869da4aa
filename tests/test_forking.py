from .support import metric

TASK = """
import os, signal, subprocess, glue
from gymnasium.spaces import Discrete

class Task(glue.Environment):
    def __init__(self, status: int = 0):
        self.status = status
    def env_init(self, seed):
        if self.status:
            subprocess.Popen(["sleep", "600"])  # the workspace fails the test if this is left
            os._exit(self.status)
        return glue.TaskSpec(Discrete(1), Discrete(2))
    def env_start(self): return 0
    def env_step(self, action): return glue.Step(1.0, 0, True)
    def env_metrics(self):
        default = signal.getsignal(signal.SIGCHLD) == signal.SIG_DFL
        return {"default": default, "wakeup": signal.set_wakeup_fd(-1)}
"""


def test_forks_are_reaped_by_a_python_without_pidfd_open(space, monkeypatch):
    space.write("site/sitecustomize.py", "import os\nvars(os).pop('pidfd_open', None)")
    monkeypatch.setenv("PYTHONPATH", str(space.path / "site"))
    space.write("task.py", TASK)
    run = ("run", "random", "task.py", "-x", "episodes=1", "--seeds", 4, "--jobs", 2)
    space.glue(*run, "--out", "well")
    for seed in range(4):
        assert metric(f"well/seed-{seed}", "env.default") == [1]
        assert metric(f"well/seed-{seed}", "env.wakeup") == [-1]
    failed = space.glue(*run, "-e", "status=7", "--out", "ill", status=1)
    assert "status 7" in failed.stdout + failed.stderr


LEAVER = """
import atexit, glue, threading
class Leaver(glue.Agent):
    def agent_init(self, spec, seed):
        Leaver.notes = open(f"notes-{seed}", "w")
        Leaver.notes.write("never flushed")
        threading.Thread(target=threading.Event().wait).start()  # which never ends
        atexit.register(Leaver.notes.write, ", and added at exit")
    def agent_start(self, observation): return 0
    def agent_step(self, reward, observation): return 0
"""


def test_a_fork_runs_the_users_exit_handlers_and_flushes_files_but_waits_for_no_thread(space):
    space.run(space.write("leaver.py", LEAVER), "chain", "-x", "episodes=1", "--seeds", 2)
    notes = [path.read_text() for path in space.path.glob("notes-*")]
    assert notes == ["never flushed, and added at exit"] * 2

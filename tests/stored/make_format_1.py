"""Makes format-1.tar.xz. It must be run with the glue of commit cac1018 first on the PATH."""

import signal
import subprocess
import tarfile
import tempfile
import time
from contextlib import chdir
from pathlib import Path

TINY_NETWORK = "-a hidden=4 -a atoms=5 -a batch=4"
AGENTS = {  # the options of each agent, and the episodes of its interrupted run
    "random": ("", 6000),
    "q-learning": ("", 6000),
    "c51": (TINY_NETWORK, 100),
    "c51-count": (TINY_NETWORK, 100),
    "c51-intrinsic": (TINY_NETWORK, 100),
    "smdp-options": ("", 80),
    "smdp-planner": ("", 40),
}
STUDY = """
seeds = 2
agents = ["random", { name = "q-learning", params.epsilon = 0.01 }]
environments = ["wall", { name = "chain", params.n = 3 }]
experiment.params.episodes = 150
"""
ENDLESS = """
import glue
from gymnasium.spaces import Discrete

class Wheel(glue.Environment):
    def env_init(self, seed): return glue.TaskSpec(Discrete(1), Discrete(2), episodic=False)
    def env_start(self): return 0
    def env_step(self, action): return glue.Step(1.0, 0, False)

class Counter(glue.Agent):
    steps = 0
    def agent_start(self, observation): return 0
    def agent_step(self, reward, observation):
        self.steps += 1
        return 0
    def agent_save(self): return self.steps
    def agent_load(self, state): self.steps = state
"""


def glue(line):
    subprocess.run(["glue", *line.split()], check=True)


def interrupt(line, out, rows, pause=0):
    run = subprocess.Popen(["glue", "run", *line.split(), "--out", out])
    table, record = Path(out, "seed-0/episodes.csv"), Path(out, "seed-0/run.json")
    while not (record.exists() and table.read_text().count("\n") > rows):
        time.sleep(0.001)
    time.sleep(pause)
    run.send_signal(signal.SIGINT)
    assert run.wait() == 130


def make():
    for agent, (options, episodes) in AGENTS.items():
        task = "playroom -e toys=light" if "smdp" in agent else "frozenlake -e slip=gym"
        pair = f"{agent} {task} {options}"
        glue(f"run {pair} -x episodes=10 -x eval_every=5 --seed 3 --out finished/{agent}")
        interrupt(f"{pair} -x episodes={episodes}", f"interrupted/{agent}", episodes // 10)
    Path("study.toml").write_text(STUDY)
    glue("study study.toml")
    subprocess.run(["rm", "-r", "runs/study/figures", "runs/study/report.html"], check=True)
    Path("endless.py").write_text(ENDLESS)
    interrupt("endless.py endless.py -x steps=1000000", "endless", 0, pause=0.1)
    glue("run random gym:MountainCar-v0 -x steps=401 --out budget")
    glue("run q-learning chain -e n=10 -a initial=1 -a epsilon=0 --seed 3 --out layout")
    Path("closed.txt").write_text("SH\nHG\n")
    Path("open.txt").write_text("SG\nGG\n")
    onward = "-x to=grid -x to_params=map=open.txt -x episodes=200 -x until_solved=true"
    glue(f"run q-learning grid transfer -e map=closed.txt {onward} --out transfer")


if __name__ == "__main__":
    archive = Path(__file__).absolute().with_name("format-1.tar.xz")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        make()
        with tarfile.open(archive, "w:xz") as tar:
            for path in sorted(Path().iterdir()):
                tar.add(path, filter=lambda item: None if "__pycache__" in item.name else item)

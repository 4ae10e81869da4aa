"""A real Jupyter kernel: classes in cells, interrupts, and the trained agent."""

import pytest
from jupyter_client.manager import start_new_kernel

from .support import until

CELL = """
import pathlib, glue, gymnasium as gym

class Steps(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(2)
    def reset(self, *, seed=None, options=None):
        return 0, {}
    def step(self, action):
        return 0, 1.0, False, False, {}

class Mine(glue.Trainer):
    def train(self, env, seed, steps):
        self.steps = 0
        env.reset()
        while True:
            *_, truncated, _ = env.step(env.action_space.sample())
            self.steps += 1
            if self.steps % 100 == 0:
                pathlib.Path("begun").touch()
            if truncated is True:
                env.reset()
    def act(self, observation):
        return 0
"""


class Kernel:
    def __init__(self):
        self.manager, self.client = start_new_kernel()

    def start(self, code):
        self.client.execute(code, stop_on_error=False)

    def finish(self):
        return self.client.get_shell_msg(timeout=60)["content"].get("ename")

    def run(self, code, value="None"):
        self.client.execute(code, user_expressions={"value": value})
        reply = self.client.get_shell_msg(timeout=60)["content"]
        assert reply["status"] == "ok", reply.get("evalue")
        return reply["user_expressions"]["value"]["data"]["text/plain"]

    def interrupt(self, code, when):
        self.start(code)
        until(when)
        self.manager.interrupt_kernel()
        assert self.finish() == "KeyboardInterrupt"


@pytest.fixture
def kernel(space, monkeypatch):
    for variable in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(variable, str(space.path / "jupyter"))
    started = Kernel()
    yield started
    started.client.stop_channels()
    started.manager.shutdown_kernel()


@pytest.mark.parametrize("copies", [None, 2])
def test_classes_in_a_cell_train_on_after_an_interrupt(space, kernel, copies):
    kernel.run(CELL + f"session = glue.launch(Mine, Steps, copies={copies}); session.rl_init()")
    begun, counts = space.path / "begun", [0]
    for _ in range(2):
        kernel.interrupt("session.rl_episodes(1)", begun.exists)
        begun.unlink()
        counts.append(int(kernel.run("", "session.agent.steps")))
        assert kernel.run("", "session.rl_evaluate(1, 5).returns") == "[5.0]"
    assert counts[0] < counts[1] < counts[2]
    assert kernel.run("", "session.rl_totals().steps") == str(0 if copies else counts[2])
    assert kernel.run("session.close()", "session.agent.steps") == str(counts[2])


def test_an_agent_in_another_process_goes_on_too_and_can_be_reached(space, kernel):
    launch = "glue.launch('q-learning', 'chain', agent_params={'initial': 1}, out='out')"
    kernel.run(f"import glue; session = {launch}; session.rl_init()")
    table = space.path / "out/seed-0/episodes.csv"
    kernel.interrupt("session.rl_episodes(10**9)", lambda: table.stat().st_size > 50_000)
    assert kernel.run("", "session.rl_evaluate(1).returns") == "[1.0]"
    values = "agent_message({'values': 0})"
    assert kernel.run("", f"session.agent.{values} == session.rl_{values}") == "True"
    kernel.run("session.close()")

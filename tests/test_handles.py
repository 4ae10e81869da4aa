"""Every way to open a component has the same time-outs, logs, traces and account of an exit."""

from contextlib import closing

import numpy as np
import pytest

import glue
import glue.gym
from glue.core.errors import CallTimeoutError, LostError

from .support import foreign, part, until, wait_for_line

BROKEN = part("tasks:Broken")
TALKER = """
import glue
from gymnasium.spaces import Discrete

class Talker(glue.Environment):
    def __init__(self, timeout: int = 0, trace: str = "", log: str = ""):
        print(f"made with {timeout} {trace} {log}\\n", end="")  # one write, among those of others
    def env_init(self, seed): return glue.TaskSpec(Discrete(1), Discrete(2))
    def env_start(self, seed=None): return 0
    def env_step(self, action): return glue.Step(1.0, 0, True)

class Alone(Talker):
    batch = False
"""


def with_make(name, **keywords):
    with closing(glue.gym.make(name, **keywords)) as env:
        for _ in range(3):
            env.reset()
            while not env.step(1)[2]:
                pass


def with_make_vec(name, **keywords):
    with closing(glue.gym.make_vec(name, 2, workers=2, **keywords)) as envs:
        envs.reset()
        for _ in range(12):
            envs.step(np.ones(2, int))


adapters = pytest.mark.parametrize("play", [with_make, with_make_vec])


@adapters
def test_an_adapter_times_a_call_out(space, transport, play):
    with pytest.raises(CallTimeoutError, match=r"environment.*within the timeout of 2 s"):
        play(BROKEN, how="hang", call_timeout=2, transport=transport)


@adapters
def test_an_adapter_bounds_the_wait_for_a_program_to_connect(space, play):
    with pytest.raises(LostError, match=r"never connected in 0\.2 s"):
        play(foreign("environment", "absent"), call_timeout=0.2)


@adapters
def test_an_adapter_says_how_a_process_exited(space, transport, play):
    with pytest.raises(LostError, match=r"(?s)environment.*killed by SIGSEGV.*in misbehave"):
        play(BROKEN, how="segfault", transport=transport)


@pytest.mark.parametrize(
    ("play", "name", "call"),
    [
        (with_make, "Talker", "env_step(1)"),
        (with_make_vec, "Talker", "batch_step(actions=[1], restart=False)"),
        (with_make_vec, "Alone", "env_step(1)"),
    ],
)
def test_an_adapter_logs_and_traces_and_leaves_the_task_its_own_keywords(
    space, capsys, play, name, call
):
    name = f"{space.write('talker.py', TALKER)}:{name}"
    play(name, trace_calls=True, component_log="task.log", timeout=7, trace="a", log="b")
    assert set((space.path / "task.log").read_text().splitlines()) == {"made with 7 a b"}
    lines = capsys.readouterr().err.splitlines()
    assert f"  -> {call}" in lines
    assert sum(" -> " in line for line in lines) == sum(" <- " in line for line in lines)


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({"call_timeout": 0}, "above 0"),
        ({"call_timeout": 1, "transport": "inprocess"}, "cannot be timed out in-process"),
        ({"component_log": "a.log", "transport": "inprocess"}, "needs a process"),
        ({"component_log": "absent/a.log"}, "cannot write .*a.log"),
    ],
)
def test_an_option_that_cannot_work_is_refused(space, keywords, complaint):
    with pytest.raises(glue.GlueError, match=complaint):
        glue.gym.make("chain", **keywords)


def test_after_a_failure_a_vector_says_that_it_is_closed(space):
    envs = glue.gym.make_vec(BROKEN, 1, how="raise")
    with pytest.raises(glue.GlueError, match="my own mistake"):
        [envs.reset(seed=seed) and envs.step([0]) and envs.step([0]) for seed in range(3)]
    for call in (envs.reset, lambda: envs.step([0])):
        with pytest.raises(glue.GlueError, match="make it again"):
            call()


def test_a_failed_cleanup_is_shown(space, capsys):
    space.write("talker.py", TALKER + "    def env_cleanup(self): raise OSError('unwritten')")
    with_make("talker.py:Alone")
    assert "(env_cleanup): raised OSError: unwritten" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        (["chain", "--log", "absent/a.log"], 1, "glue: cannot write absent/a.log"),
        (["ipc://env", "--log", "a.log"], 2, "glue: a log needs a process"),
        (["chain", "--timeout", "nan"], 2, "glue: the timeout must be above 0"),
    ],
)
def test_check_does_not_blame_the_component_for_an_option(space, arguments, status, complaint):
    assert space.glue("check", *arguments, status=status).stderr.startswith(complaint)


def test_check_logs_and_traces(space):
    space.write("talker.py", TALKER.replace("return glue.Step(1.0, 0, True)", "return None"))
    result = space.glue("check", "talker.py:Talker", "--trace", "--log", "task.log", status=1)
    assert "  -> env_init(1)\n  <- env_init: TaskSpec(" in result.stderr
    assert "made with 0" in (space.path / "task.log").read_text()


def test_a_server_logs_and_traces_a_caller_on_its_own_host(space):
    space.write("talker.py", TALKER)
    server = space.serve("talker.py:Talker", "ipc://env", "--trace", "--log", "task.log")
    with_make(server.address, timeout=7)
    wait_for_line(server, "  -> env_step(action=1)\n")
    assert until((space.path / "task.log").read_text).startswith("made with 7")


def test_a_server_times_a_call_out_and_serves_the_next_caller(space, transport):
    server = space.serve(BROKEN, "ipc://env", "-p", "how=hang", "--timeout", 2)
    result = space.run("random", server.address, "--transport", transport, status=1)
    assert "environment (env_step, episode 3, step 2): no reply within the timeout" in result.stderr
    wait_for_line(server, "session ended")
    space.run("random", server.address, "-x", "episodes=2")

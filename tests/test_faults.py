"""Whatever breaks, the run ends, says why, and leaves nothing behind (see the `space` fixture)."""

import signal
import sys
import time

import pytest

import glue

from .support import column, foreign, goes_on, manifest, part, rows, until, wait_for_line

WALK, DIARY = part("tasks:Walk"), part("players:Diary")
DEATHS = {
    "raise": ("ValueError: my own mistake", 'raise ValueError("my own mistake")'),
    "exit": ("exited with status 3", "sys.exit(3)"),
    "vanish": ("exited with status 3", "last words"),
    "segfault": ("SIGSEGV", "in misbehave"),
    "kill": ("SIGKILL", "last words"),
}


def report(result):
    return result.stderr[result.stderr.index("glue: ") :]


@pytest.mark.parametrize("how", DEATHS)
@pytest.mark.parametrize("when", ["start-up", "step"])
@pytest.mark.parametrize("role", ["agent", "environment"])
def test_a_component_dies(space, transport, role, when, how):
    pair = (part("players:Broken"), WALK) if role == "agent" else (DIARY, part("tasks:Broken"))
    flag = f"-{role[0]}"
    result = space.run(
        *pair, flag, f"how={how}", flag, f"when={when}", "--transport", transport, status=1
    )
    call = {"agent": "agent_step", "environment": "env_step"}[role]
    place = "start-up" if when == "start-up" else f"{call}, episode 3, step 2"
    assert report(result).startswith(f"glue: {role} ({place}): ")
    assert all(clue in report(result) for clue in DEATHS[how])
    assert "glue/core" not in report(result) or how == "segfault"
    assert manifest(result.folder)["outcome"] == "failed"
    if when == "step":
        assert len(rows(result.folder)) == 2


@pytest.mark.parametrize("how", DEATHS)
def test_an_experiment_dies(space, transport, how):
    result = space.run(
        DIARY, WALK, part("trials:Broken"), "-x", f"how={how}", "--transport", transport, status=1
    )
    assert report(result).startswith("glue: experiment (run")
    assert all(clue in report(result) for clue in DEATHS[how])
    assert len(rows(result.folder)) == 1
    assert (space.path / "environment-cleaned").exists()


def test_a_file_that_cannot_be_imported(space):
    space.write("mine.py", "import no_such_library\n")
    result = space.run("random", "mine.py", status=1)
    assert "environment (start-up): raised ModuleNotFoundError" in result.stderr
    assert 'mine.py", line 1' in result.stderr


@pytest.mark.parametrize(
    ("how", "complaint"),
    [
        ("nan", "the reward is nan"),
        ("outside", "observation 99 is outside Discrete(4)"),
        ("shape", "must return glue.Step(reward, observation, terminal)"),
        ("flag", "terminal must be true or false"),
        ("deep", "limit of 32 levels"),
        ("object", "cannot be sent"),
    ],
)
def test_an_environment_returns_something_wrong(space, any_transport, how, complaint):
    result = space.run(
        DIARY, part("tasks:Broken"), "-e", f"how={how}", "--transport", any_transport, status=1
    )
    assert result.stderr.startswith("glue: environment (env_step, episode 3, step 2): ")
    assert complaint in result.stderr


def test_an_action_outside_its_space(space, transport):
    result = space.run(
        part("players:Broken"), WALK, "-a", "how=outside", "--transport", transport, status=1
    )
    assert "agent (agent_step, episode 3, step 2): action 7 is outside Discrete(2)" in result.stderr


@pytest.mark.quick
def test_a_call_out_of_order(space, transport):
    result = space.run(
        DIARY, WALK, part("trials:Broken"), "-x", "how=order", "--transport", transport, status=1
    )
    assert (
        "experiment (rl_step, episode 1, step 3): env_step cannot be called outside"
        in result.stderr
    )
    assert "session.rl_step()" in result.stderr


@pytest.mark.parametrize(
    ("quirk", "complaint"),
    [
        ("quits", "(start-up): exited with status 0 before its handshake"),
        ("version", "version 7 was offered, but this glue speaks version 1"),
        ("nonsense", "does not follow glue's protocol"),
        ("late", "request 4 got a reply to request 3"),
        ("lying", "needs 8 bytes, but has 3"),
        ("deep", "limit of 32 levels"),
        ("nan", "the reward is nan"),
        ("huge", "limit of 1 MB"),
    ],
)
def test_a_program_breaks_the_protocol(space, monkeypatch, quirk, complaint):
    monkeypatch.setenv("GLUE_MAX_MESSAGE_MB", "1")
    result = space.run("random", foreign("environment", quirk), status=1)
    assert result.stderr.startswith("glue: environment (")
    assert complaint in result.stderr


@pytest.mark.parametrize(
    ("quirk", "complaint"),
    [("quits", "before its handshake"), ("version", "version 7"), ("fails", "status 5")],
)
def test_an_experiment_program_fails(space, quirk, complaint):
    result = space.run("random", "chain", foreign("experiment", quirk), status=1)
    assert report(result).startswith("glue: experiment")
    assert complaint in report(result)


@pytest.mark.parametrize("role", ["environment", "experiment"])
def test_a_program_never_connects(space, role):
    names = (
        ["random", foreign(role, "absent")]
        if role == "environment"
        else ["random", "chain", foreign(role, "absent")]
    )
    result = space.run(*names, "--timeout", 1, status=1)
    assert f"{role} (start-up): it never connected in 1 s" in result.stderr


def test_a_message_over_the_limit(space, transport, monkeypatch):
    monkeypatch.setenv("GLUE_MAX_MESSAGE_MB", "1")
    result = space.run(
        DIARY, part("tasks:Broken"), "-e", "how=huge", "--transport", transport, status=1
    )
    assert "environment (env_step, episode 3, step 2): a message of 2,097," in result.stderr


@pytest.mark.parametrize("role", ["agent", "environment"])
def test_a_timeout_bounds_a_call(space, transport, role):
    pair = (part("players:Broken"), WALK) if role == "agent" else (DIARY, part("tasks:Broken"))
    result = space.run(
        *pair, f"-{role[0]}", "how=hang", "--timeout", 3, "--transport", transport, status=1
    )
    assert "_step, episode 3, step 2): no reply within the timeout of 3 s" in result.stderr
    assert report(result).startswith(f"glue: {role}")


def test_a_paused_process_is_not_taken_for_dead(space, transport):
    run = space.begin("random", WALK, "-x", "episodes=1e9", "--transport", transport)
    for word in ("tasks.py", "glue.runs.host"):
        process = space.process_of(word)
        process.suspend()
        time.sleep(1.5)
        process.resume()
    goes_on(run)
    space.finish(run, 130)


def test_an_environment_killed_during_the_agents_long_step(space):
    run = space.begin(part("players:Broken"), WALK, "-a", "how=hang", episodes=2)
    until((space.path / "hanging").exists)
    space.process_of("tasks.py").kill()
    assert "environment (env_step, episode 3, step 2): was killed" in space.finish(run, 1).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.quick
def test_a_stop_signal_prints_one_line_and_runs_cleanups(space, any_transport, number):
    run = space.begin(DIARY, WALK, "-x", "episodes=1e9", "--transport", any_transport)
    run.send_signal(number)
    result = space.finish(run, 130)
    assert len(result.stderr.strip().splitlines()) == 1
    assert (space.path / "agent-cleaned").exists()
    assert (space.path / "environment-cleaned").exists()
    assert manifest(run.folder)["outcome"] == "interrupted"
    assert column(run.folder, "steps") == [3] * manifest(run.folder)["episodes"]


@pytest.mark.parametrize("role", ["agent", "environment"])
def test_a_stop_signal_ends_a_stuck_call_and_drops_its_episode(space, transport, role):
    pair = (part("players:Broken"), WALK) if role == "agent" else (DIARY, part("tasks:Broken"))
    run = space.begin(*pair, f"-{role[0]}", "how=hang", "--transport", transport, episodes=2)
    until((space.path / "hanging").exists)
    run.send_signal(signal.SIGINT)
    assert "Traceback" not in space.finish(run, 130).stderr
    assert len(rows(run.folder)) == 2
    assert (space.path / "environment-cleaned").exists()


SLOW_CLEANUP = """
import pathlib, time, glue
class Slow(glue.Agent):
    def agent_start(self, observation): return 0
    def agent_step(self, reward, observation): return 0
    def agent_cleanup(self):
        pathlib.Path("cleaning").touch()
        time.sleep(1000)
"""


def test_a_second_signal_stops_at_once(space, any_transport):
    run = space.begin(
        space.write("slow.py", SLOW_CLEANUP),
        WALK,
        "-x",
        "episodes=1e9",
        "--transport",
        any_transport,
    )
    run.send_signal(signal.SIGINT)
    until((space.path / "cleaning").exists)
    run.send_signal(signal.SIGINT)
    space.finish(run, 130)
    assert manifest(run.folder)["outcome"] == "interrupted"


def test_killing_the_launcher_leaves_no_process_and_whole_rows(space, transport):
    wrapper = space.write(
        "wrapper.sh", f"#!/bin/sh\ntrap '' TERM\nsleep 1000 &\n{foreign('agent')[5:]}\n"
    )
    wrapper.chmod(0o755)
    run = space.begin(
        f"exec:{wrapper}", part("tasks:Parent"), "-x", "episodes=1e9", "--transport", transport
    )
    assert sum(process.name() == "sleep" for process in space.processes()) == 3
    run.kill()
    until(lambda: not space.processes(), 20)
    assert set(column(run.folder, "phase")) == {1}


SCRIPT = f"""
import os, time, glue
with glue.launch("random", {part("tasks:Parent")!r}, out="out") as session:
    session.rl_init()
    if not os.fork():
        while os.path.exists('hold'):  # and so every pipe of the launcher stays open
            time.sleep(0.01)
        os._exit(0)
    print("running", flush=True)
    session.rl_episodes(10**9)
"""


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_killing_a_launching_script_leaves_no_process(space, number):
    hold = space.write("hold", "")
    script = space.start("-c", SCRIPT, program=(sys.executable,))
    assert script.stdout.readline() == "running\n"
    until(lambda: len(rows("out/seed-0")) > 10)
    script.send_signal(number)
    script.wait(60)
    until(lambda: len(space.processes()) == 1, 20)
    hold.unlink()
    assert manifest("out/seed-0")["outcome"] == (
        "running" if number == signal.SIGKILL else "interrupted"
    )


def test_a_component_may_change_the_current_folder(space):
    base = "import os\nfrom glue.agents.q_learning import QLearning\n"
    space.write("mover.py", base + "class Mover(QLearning): os.chdir('/')")
    folder = space.run("mover.py", "wall", "-x", "episodes=4", "-x", "eval_every=2").folder
    assert len(rows(folder, "evaluation")) == 20


def test_a_program_that_cannot_be_started_is_the_one_at_fault(space, monkeypatch):
    patch = "import os\ndef none(): raise OSError(24, 'Too many open files')\nos.openpty = none"
    space.write("site/sitecustomize.py", patch)
    monkeypatch.setenv("PYTHONPATH", str(space.path / "site"))
    result = space.run(foreign("agent"), WALK, status=1)
    assert report(result).startswith("glue: agent (start-up): cannot start")


def test_a_second_signal_during_the_last_cleanup_keeps_the_finished_run(space):
    trial = "import glue\nclass Trial(glue.Experiment):\n  def run(self, s): s.rl_init()"
    names = space.write("slow.py", SLOW_CLEANUP), WALK, space.write("trial.py", trial)
    run = space.start("run", *names, "--out", "out")
    until((space.path / "cleaning").exists)
    run.send_signal(signal.SIGINT)
    wait_for_line(run, "stopping")
    run.send_signal(signal.SIGINT)
    space.finish(run, 130)
    assert manifest("out/seed-0")["outcome"] == "done"


def test_a_component_that_dies_as_it_is_swapped_in_is_blamed_for_its_start_up(space):
    with glue.launch(DIARY, WALK) as session:
        session.rl_init(), session.rl_episode()
        with pytest.raises(glue.GlueError, match=r"environment \(start-up.*status 3"):
            session.swap(env=part("tasks:Broken"), params={"how": "vanish", "when": "start-up"})

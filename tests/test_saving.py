import json
import signal

import msgpack
import pytest

import glue
from glue.core.errors import ParameterError

from .support import column, manifest, part, rows, tables, until

AGENTS = ["random", "q-learning", "c51-count", "c51-intrinsic", "smdp-options", "smdp-planner"]


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize("env", ["frozenlake", "playroom"])
def test_a_loaded_agent_acts_and_learns_as_the_original(space, agent, env):
    task = (
        {"slip": "gym"}
        if env == "frozenlake"
        else {"max_steps": 60, "pay": "light_on", "action_mask": True}
    )

    def play(session, seeds):
        return [
            (session.rl_episode(seed=s), session.rl_num_steps(), session.rl_return()) for s in seeds
        ]

    options = {"env_params": task, "transport": "inprocess"}
    with glue.launch(agent, env, out="whole", **options) as session:
        session.rl_init()
        expected = play(session, range(20))[10:]
    with glue.launch(agent, env, out="half", **options) as session:
        session.rl_init()
        play(session, range(10))
    with glue.launch(agent, env, out="rest", load_agent="half", **options) as session:
        session.rl_init()
        assert play(session, range(10, 20)) == expected
    saved = [(space.path / out / "seed-0/agent.msgpack").read_bytes() for out in ("whole", "rest")]
    assert saved[0] == saved[1]


def test_load_agent_brings_the_agents_parameters(space):
    first = space.run("q-learning", "wall", "-a", "epsilon=0.01", "-a", "alpha=0.5").folder
    second = space.run(
        "q-learning", "wall", "--load-agent", first, "-a", "alpha=0.3", "-x", "episodes=10"
    ).folder
    params = manifest(second)["components"]["agent"]["params"]
    assert (params["epsilon"], params["alpha"]) == (0.01, 0.3)
    assert sum(column(second, "return")) >= 9


def test_the_wrong_saved_agent_is_refused(space):
    folder = space.run("q-learning", "wall", "-x", "episodes=1").folder
    file = folder / "agent.msgpack"

    def refusal(agent="q-learning", env="wall"):
        return space.run(agent, env, "--load-agent", folder, status=2).stderr

    assert "is a QLearning, not a RandomAgent" in refusal(agent="random")
    assert "learned with observations Discrete(16)" in refusal(env="chain")
    file.write_bytes(file.read_bytes()[:-5])
    assert "is damaged" in refusal()
    file.write_bytes(msgpack.packb({"format": 9}))
    assert "has format 9" in refusal()


def test_state_larger_than_a_message_travels_in_chunks(space, monkeypatch):
    monkeypatch.setenv("GLUE_MAX_MESSAGE_MB", "1")
    server = space.serve(part("players:Hoarder"), "ipc://agent")
    folder = space.run(server.address, "chain", "-x", "episodes=1").folder
    with glue.launch(server.address, "chain", load_agent=folder) as session:
        session.rl_init()
        assert session.rl_agent_message(0)["entries"] == [sum(range(1 << 20))]


HELD = """
import os, pathlib, time
from glue.{} import {} as Base

class Held(Base):
    '''Stays at the end of its 25th episode for as long as a test keeps the file `hold`.'''
    episodes = frozen = 0
    def agent_freeze(self, frozen):
        self.frozen = frozen
        super().agent_freeze(frozen)
    def agent_end(self, reward, observation, terminal, info=None):
        self.episodes += not self.frozen
        if self.episodes == 12:
            time.sleep(0.5)  # outlasts --checkpoint-every, so that a checkpoint follows
        while self.episodes == 25 and os.path.exists("hold"):
            pathlib.Path("held").touch()
            time.sleep(0.01)
        super().agent_end(reward, observation, terminal, info)
"""


@pytest.mark.parametrize(
    ("base", "env", "number"),
    [
        (("agents.q_learning", "QLearning"), "frozenlake", signal.SIGINT),
        (("agents.q_learning", "QLearning"), "frozenlake", signal.SIGKILL),
        (("agents.options.agent", "SmdpOptions"), "playroom", signal.SIGTERM),
        (("agents.c51.agent", "C51Intrinsic"), "frozenlake", signal.SIGKILL),
    ],
)
def test_a_resumed_run_equals_an_unbroken_one(space, base, env, number):
    agent, episodes = space.write("held.py", HELD.format(*base)), 200
    arguments = (agent, env, "-x", f"episodes={episodes}", "-x", "eval_every=10")
    arguments += ("-e", "slip=gym") if env == "frozenlake" else ()
    hold = space.write("hold", "")
    run = space.begin(*arguments, "--checkpoint-every", 0.5)
    until((space.path / "held").exists)
    assert (run.folder / "checkpoint.msgpack").exists()
    run.send_signal(number)
    if number != signal.SIGKILL:
        assert any("waiting for the agent" in line for line in run.stderr)
        hold.unlink()
    run.wait()
    until(lambda: not space.processes())
    hold.unlink(missing_ok=True)
    assert len(rows(run.folder)) in (24, 25)
    assert "starts it again" not in space.glue("run", "--resume", run.folder.parent, agent).stderr
    assert tables(run.folder) == tables(space.run(*arguments).folder)
    assert (manifest(run.folder)["outcome"], manifest(run.folder)["episodes"]) == ("done", episodes)
    assert "has finished" in space.glue("run", "--resume", run.folder, status=2).stderr


HELD_TASK = """
import glue, os, time
from gymnasium.spaces import Discrete

class Held(glue.Environment):
    '''After some episodes, stays for as long as a test keeps the file `hold`.'''
    def __init__(self, held_after: int): self.left = held_after
    def env_init(self, seed): return glue.TaskSpec(Discrete(1), Discrete(2))
    def env_start(self): return 0
    def env_step(self, action):
        self.left -= 1
        while self.left < 0 and os.path.exists("hold"):
            time.sleep(0.01)
        return glue.Step(0, 0, True)
"""


def test_a_run_folder_cannot_choose_code_to_run(space):
    task, hold = space.write("task.py", HELD_TASK), space.write("hold", "")
    run = space.begin("random", task, "-e", "held_after=3", "-x", "episodes=50")
    assert (
        "still going" in space.glue("run", "--resume", run.folder, "random", task, status=2).stderr
    )
    run.kill()
    until(lambda: not space.processes())
    hold.unlink()
    record = manifest(run.folder)
    record["components"]["environment"]["given"]["name"] = "exec:touch planted"
    (run.folder / "run.json").write_text(json.dumps(record))
    assert "name it again" in space.glue("run", "--resume", run.folder, status=2).stderr
    assert not (space.path / "planted").exists()
    kept = tables(run.folder)
    assert (
        "no parameter"
        in space.glue("run", "--resume", run.folder, "random", "wall", status=2).stderr
    )
    planted = json.loads(json.dumps(record))
    planted["components"]["experiment"]["given"] = {
        "name": "transfer",
        "texts": {"to": "exec:touch planted"},
    }
    (run.folder / "run.json").write_text(json.dumps(planted))
    assert (
        "cannot be resumed"
        in space.glue("run", "--resume", run.folder, "random", task, status=2).stderr
    )
    assert tables(run.folder) == kept
    assert not (space.path / "planted").exists()
    (run.folder / "run.json").write_text(json.dumps(record))
    space.glue("run", "--resume", run.folder, "random", task)
    assert column(run.folder, "episode") == list(range(1, 51))


def test_an_agent_that_cannot_save_cannot_be_resumed_or_loaded(space):
    diary = part("players:Diary")
    run = space.begin(diary, "chain", "-x", "episodes=1e9")
    run.terminate()
    space.finish(run, 130)
    before = tables(run.folder)
    assert "cannot save" in space.glue("run", "--resume", run.folder, diary, status=2).stderr
    assert tables(run.folder) == before
    with pytest.raises(ParameterError, match="holds no saved agent"):
        glue.launch(diary, "chain", load_agent=run.folder)


@pytest.mark.parametrize(
    ("state", "complaint"), [("None", "it returned nothing"), ("{'rng': 2**99}", "in 'rng': 6338")]
)
def test_a_fault_in_saving_shows_after_the_first_episode(space, state, complaint):
    members = (
        f"agent_start = agent_step = agent_load = lambda *_: 0; agent_save = lambda _: {state}"
    )
    space.write("mine.py", f"import glue\nclass Mine(glue.Agent): {members}")
    result = space.run("mine.py", "chain", status=1)
    assert f"agent (agent_save): {complaint}" in result.stderr
    assert len(rows(result.folder)) == 1

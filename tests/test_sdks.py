import re
import shutil
import subprocess
import sys
from contextlib import closing
from functools import partial

import gymnasium
import msgspec
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env

import glue
from glue.protocol.caller import reply_decoder

from .programs import SUFFIXES, TOOLS, build
from .support import ROOT, column, foreign, metric, need, opened, tables, until
from .test_gym import same_as_sync

pytestmark = pytest.mark.xdist_group("programs")

LANGUAGES = list(SUFFIXES)
MIRRORED = ["c", "rust", "js", "java"]
EXAMPLES = ROOT / "sdks/c/examples"
LAYOUT = ("-e", "layout=01101")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("programs")


@pytest.fixture
def program(home):
    def made(language, kind="env", source=None):
        if language == "python":
            return str(ROOT / f"sdks/python/examples/{kind}.py")
        need(shutil.which(TOOLS[language]), TOOLS[language])
        return build(home, language, kind, source)

    return made


@pytest.fixture(params=MIRRORED)
def mirror(request, program):
    return program(request.param, source=ROOT / f"tests/mirrors/mirror.{SUFFIXES[request.param]}")


@pytest.mark.parametrize("agent", ["python", *LANGUAGES])
def test_every_agent_plays_every_environment_to_the_same_bytes(space, program, agent):
    def play(agent, env):
        with glue.launch(
            agent, env, env_params={"layout": "01101"}, out=f"out{len(results)}"
        ) as session:
            session.rl_init()
            results.append(session.rl_episodes(60))
        return tables(session.folder)

    results = []
    expected = play(program("python", "agent"), "chain")
    assert 0 < sum(results[0].returns) < 60
    for env in ("python", *LANGUAGES):
        assert play(program(agent, "agent"), program(env)) == expected, env


@pytest.mark.parametrize("language", ["python", *LANGUAGES])
def test_an_experiment_in_each_language(space, program, language):
    names = ("q-learning", "wall", program(language, "experiment"), "-x", "episodes=50")
    result = space.run(*names)
    assert tables(space.run(*names, "--transport", "zmq").folder) == tables(result.folder)
    returns = column(result.folder, "return")
    assert len(returns) == 50
    assert float(re.search(r"mean return (\S+)", result.stdout)[1]) == pytest.approx(
        np.mean(returns)
    )
    refused = space.run("q-learning", "gym:CartPole-v1", program(language, "experiment"), status=2)
    assert "it keeps a table" in refused.stderr


def test_overlapping_calls_in_javascript_each_get_their_own_reply(space, program):
    body = 'await Promise.all([1, 2].map((n) => call("rl_episodes", { count: n })))'
    script = space.write(
        "eager.js",
        'import { runExperiment } from "glue";\nawait runExperiment({}, async ({ call }) => {'
        f'await call("rl_init"); console.log(({body}).map((r) => r.steps.length).join()); }});',
    )
    assert "1,2\n" in space.run("random", "chain", program("js", "experiment", script)).stdout


def test_three_languages_in_one_run(space, program):
    roles = program("rust", "agent"), program("java"), program("js", "experiment")
    folder = space.run(*roles, *LAYOUT).folder
    assert metric(folder, "experiment.mean_return") == [np.mean(column(folder, "return"))]


@pytest.mark.parametrize("kind", ["env", "agent"])
@pytest.mark.parametrize("language", ["python", *LANGUAGES])
def test_each_example_passes_the_check(space, program, language, kind):
    report = space.glue("check", program(language, kind)).stdout
    assert re.search(r"passed +clean exit", report)
    assert re.search(r"passed +(lane|stream)", report)
    assert "steps a second" in report


@pytest.mark.parametrize("language", ["python", *LANGUAGES])
def test_each_environment_template_accepts_episode_seeds(space, program, language):
    with glue.launch("random", program(language)) as session:
        session.rl_init()
        assert session.rl_env_start(seed=5).observation == 0


@pytest.mark.parametrize(
    ("start", "seeded"),
    [
        ("start() { return Number(); }", False),
        ("async start(/* seed */) {}", False),
        ("start = () => 0;", False),
        ("start(seed) {}", True),
        ("start(seed = Math.random()) {}", True),
        ("start(...given) {}", True),
        ("restart = () => 0; start = seed => this.restart();", True),
    ],
)
def test_javascript_offers_seeds_only_if_start_takes_one(space, home, program, start, seeded):
    program("js")
    sdk = (home / "js projects/env/glue/index.js").as_uri()
    source = f'import {{ serveEnvironment }} from "{sdk}"; serveEnvironment(class {{ {start} }});'
    space.write("task.mjs", source)
    said = space.glue("describe", "exec:node task.mjs").stdout
    assert ("seed" in said.partition("Capabilities:")[2]) == seeded


@pytest.mark.parametrize("language", LANGUAGES)
def test_refusals_reach_the_user_with_their_message(space, program, language):
    refused = space.run("random", program(language), "-e", "layout=012", status=2)
    assert "environment: layout must be a string" in refused.stderr
    refused = space.run(program(language, "agent"), "gym:CartPole-v1", status=2)
    assert "agent: it needs Discrete observations and actions" in refused.stderr


def test_spaces_seeds_metrics_and_errors(space, mirror):
    with closing(glue.gym.make(mirror, fail=True)) as env:
        arrays = spaces.MultiDiscrete([3, 4]), spaces.MultiBinary(2), spaces.Box(-1, 2, (2,))
        word = spaces.Dict(word=spaces.Text(3, charset="ab"))
        assert env.observation_space == spaces.Tuple([spaces.Discrete(100), *arrays, word])
        np.testing.assert_equal(
            env.reset(seed=2**40 + 1)[0], (77, [2, 3], [1, 0], [-1, 1.5], {"word": "ab"})
        )
        with pytest.raises(glue.GlueError, match="the mirror cracked"):
            env.step(0)


class Raw(msgspec.Struct):
    observation: msgspec.Raw


def test_the_shared_byte_vectors(space, mirror):
    lines = [line.split("|") for line in (ROOT / "sdks/vectors.txt").read_text().splitlines()[2:]]
    with opened(mirror) as handle:
        env = handle.checked
        env.init(0), env.start()
        assert env.metrics() == {"shine": 0.5}
        big = "c6 00 10 00 00" + "07" * (1 << 20)  # too large for the lane
        for what, *forms in [*lines, ["a megabyte", big]]:
            action = {"action": msgspec.Raw(bytes.fromhex(forms[0]))}
            echo = handle.caller.call("env_step", action, reply_decoder(Raw))
            assert bytes(echo.observation) == bytes.fromhex(forms[-1]), what


@pytest.mark.parametrize("language", MIRRORED)
def test_a_component_exits_when_its_launcher_has_gone(space, program, language):
    run = space.start("run", "random", "attach", "-x", "episodes=1e9", "--out", "out")
    line = [run.stderr.readline() for _ in range(3)][2].replace(
        "YOUR_PROGRAM", f"exec {program(language)[5:]}"
    )
    by_hand = space.start("-c", line, program=("sh",))
    until(lambda: (space.path / "out/seed-0/run.json").exists())
    run.kill()
    space.finish(by_hand)


@pytest.mark.parametrize("example", ["frozenlake", "catch"])
def test_the_other_c_examples(space, program, example):
    task = program("c", source=EXAMPLES / f"{example}.c")
    space.glue("check", task)
    with closing(glue.gym.make(task)) as env:
        check_env(env, skip_close_check=True)
    assert len(column(space.run("c51", task, "-x", "episodes=5").folder, "return")) == 5


@pytest.mark.parametrize("mode", list(gymnasium.vector.AutoresetMode))
def test_batched_copies_in_c(space, program, mode):
    lake = program("c", source=EXAMPLES / "frozenlake.c")
    same_as_sync(lake, partial(glue.gym.make, lake, slippery=True), mode, slippery=True)


def test_a_dead_worker_on_a_stream_names_itself(space, program):
    with closing(glue.gym.make_vec(program("rust"), num_envs=2)) as envs:
        envs.reset()
        victim = next(p for p in space.processes() if p.name() == "env")
        victim.kill()
        until(lambda: victim not in space.processes())
        with pytest.raises(
            glue.GlueError, match=r"worker (\d), with copies \1 to \1: .*killed by SIGKILL"
        ):
            envs.step(np.zeros(2, int))
        assert envs.closed


def test_ppo_learns_the_c_frozenlake(space, program):
    result = space.python(ROOT / "examples/ppo.py", program("c", source=EXAMPLES / "frozenlake.c"))
    assert "mean return 1.00" in result.stdout


def test_mistakes_in_c_are_named(space, program):
    task = program("c", source=ROOT / "tests/components/mistaken.c")
    for mistake, complaint in enumerate(
        [
            "(env_start, episode 1, step 0): it gave no observation",
            "it wrote more values than are due",
            "it wrote fewer values than are due",
            "glue_int was given 0.5",
            "the default of 'rate' belongs in .number",
        ]
    ):
        with pytest.raises(glue.GlueError, match=re.escape(complaint)):  # noqa: SIM117
            with glue.launch("random", f"{task} {mistake}") as session:
                session.rl_init(), session.rl_start()
    assert "rate must be at most 1" in space.run("random", f"{task} 9", "-erate=2", status=2).stderr


def test_an_edit_to_a_programs_source_is_noticed(space):
    script = space.write("maze/maze", f"#!/bin/sh\nexec {foreign('environment')[5:]}")
    script.chmod(0o755)
    space.write("s.toml", 'agents = "random"\nenvironments = "exec:maze/maze"\nseeds = 1')
    space.write("maze/maze.js", "one")
    space.glue("study", "s.toml")
    assert "done already" in space.glue("study", "s.toml").stderr
    space.write("maze/maze.js", "another")
    assert "done already" not in space.glue("study", "s.toml").stderr
    space.write("maze/maze.c", "")
    warning = "maze/maze.c has changed since maze/maze was built"
    assert warning in space.run("random", "exec:maze/maze", "-x", "episodes=1").stderr
    assert "did you mean exec:maze/maze?" in space.run("random", "exec:maze", status=2).stderr


def test_cmake_builds_the_c_sdk_into_a_project(space):
    need(shutil.which("cmake"), "cmake")
    space.glue("new", "env", "maze", "--lang", "cpp")
    project = (
        "cmake_minimum_required(VERSION 3.16)\nproject(maze C CXX)\nset(CMAKE_CXX_STANDARD 17)\n"
    )
    project += "add_subdirectory(glue)\nadd_executable(maze maze.cpp)\n"
    project += "target_link_libraries(maze PRIVATE glue)\n"
    space.write("maze/CMakeLists.txt", project)
    space.glue("-c", "cmake -S maze -B built && cmake --build built", program=("sh",))
    assert (
        len(column(space.run("random", "exec:built/maze", "-x", "episodes=3").folder, "steps")) == 3
    )


def test_rust_is_linted(home, program):
    program("rust")
    folder = shutil.copytree(ROOT / "sdks/rust", home / "linted")
    dry = subprocess.check_output(["make", "-nB", "-C", home / "rust projects/env"], text=True)
    source = re.search(r"cargo (.*)build", dry)[1]
    lint = f"cargo fmt --check && cargo clippy {source} --all-targets"
    lint += " --target-dir ../target -- -D warnings"
    subprocess.run(lint, shell=True, cwd=folder, check=True)


def test_javascript_is_linted_against_its_types(home, program):
    program("js")
    folder = home / "js projects/env"
    for example in ("agent.js", "experiment.js"):
        shutil.copy(ROOT / "sdks/js/examples" / example, folder)
    install = "npm install --no-save --no-audit --no-fund typescript@5.6 @types/node@20"
    options = "--noEmit --allowJs --checkJs --strict --noUnusedLocals --skipLibCheck"
    options += " --module nodenext --target es2022"
    subprocess.run(
        f"{install} && npx tsc {options} *.js glue/*.js", shell=True, cwd=folder, check=True
    )


def test_new_prints_commands_that_work_and_overwrites_nothing(space):
    commands = space.glue("new", "env", "my projects/maze", "--lang", "c").stdout.splitlines()[1:]
    assert len(commands) == 3
    for command in commands:
        line = command.replace("glue", f"{sys.executable} -m glue", 1) + " -x episodes=50" * (
            "run" in command
        )
        space.glue("-c", line, program=("sh",))
    assert column(next(space.path.glob("runs/*/seed-0")), "return")[-1] == 1
    assert "exists already" in space.glue("new", "agent", "my projects/maze", status=2).stderr
    assert "will not do" in space.glue("new", "env", "$(x)", status=2).stderr

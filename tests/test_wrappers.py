"""Wrappers change what the agent sees, and not what is recorded."""

import json
import signal
import time
from contextlib import closing

import gymnasium
import numpy as np
import pytest

import glue
from glue.components.wrappers import read_wrapper
from glue.results.saves import read_agent
from glue.runs.wrappers import same_wrappers

from .components.brought import Bonus, Ladder, normalised_ladder
from .support import column, foreign, manifest, part, rows, tables, until

SPY, LADDER = part("brought:Spy"), part("brought:Ladder")


def launch(task=LADDER, *wrappers, **keywords):
    return glue.launch(SPY, task, wrappers=wrappers, **keywords)


def seen(session, when):
    return np.array(session.rl_agent_message("seen")[when])[:, 0]


def test_the_agent_sees_through_them_in_order_and_returns_are_the_tasks(space, any_transport):
    wrappers = (
        f"{part('brought:Bonus')}(scale=5)",
        "ClipReward(0, 12)",
        "FrameStackObservation(2)",
    )
    with launch(LADDER, *wrappers, env_params={"height": 3}, transport=any_transport) as session:
        assert session.rl_init().observations.shape == (2, 1)
        assert session.rl_episodes(1).returns == session.rl_evaluate(1).returns == [30]
        assert session.rl_agent_message("rewards") == [12] * 6
        assert session.rl_agent_message("seen")["training"] == [[100, 100], [100, 101], [101, 102]]


@pytest.mark.parametrize("agent", ["random", foreign("agent")])
@pytest.mark.parametrize("task", ["frozenlake", foreign("environment"), "served"])
def test_a_wrapper_that_changes_only_rewards_changes_no_row(space, agent, task):
    task = space.serve("nchain", "ipc://task").address if task == "served" else task
    arguments = (agent, task, "-x", "episodes=10", "-x", "max_steps=30")
    wrapped = space.run(*arguments, "-w", "NormalizeReward", "-w", "ClipReward(-9, -8)").folder
    assert tables(wrapped) == tables(space.run(*arguments).folder)


def test_steps_count_decisions_and_an_end_that_a_wrapper_makes_is_a_cut_off(space):
    def recorded(wrapper):
        folder = space.run("random", LADDER, "-e", "height=5", "-w", wrapper, "-x", "episodes=3")
        return [column(folder.folder, name) for name in ("steps", "return", "terminal")]

    assert recorded("MaxAndSkipObservation(2)") == [[3] * 3, [50] * 3, [1] * 3]
    assert recorded("TimeLimit(4)") == [[4] * 3, [40] * 3, [0] * 3]
    assert recorded(part("brought:Lives")) == [[2, 2, 1], [20, 20, 10], [0, 0, 1]]


def test_flags_of_one_instances_episode_do_not_reach_evaluation(space):
    with launch(LADDER, part("brought:Lives"), env_params={"height": 5}) as session:
        session.rl_init()
        session.rl_episodes(1)
        assert session.rl_agent_message("terminal")
        assert session.rl_evaluate(3).returns == [20, 20, 10]


@pytest.mark.parametrize(
    ("wrapper", "has_events", "has_returns"),
    [
        ("TimeLimit(9)", True, True),
        ("NormalizeReward", True, False),
        (part("brought:Bonus"), True, False),
        ("FlattenObservation", False, True),
        (part("brought:Lives"), False, False),
    ],
)
def test_what_a_wrapper_makes_untrue_leaves_the_spec(wrapper, has_events, has_returns):
    class Task(glue.Environment):
        def env_init(self, seed):
            two, events = gymnasium.spaces.Discrete(2), [glue.Event("on", (), 1)]
            return glue.TaskSpec(two, two, returns=(0, 1), success=1, events=events)

        env_start = env_step = lambda *_: None

    with glue.launch("random", Task, wrappers=[wrapper]) as session:
        spec = session.rl_init()
    assert (bool(spec.events), bool(spec.returns), spec.success) == (has_events, has_returns, 1)


@pytest.mark.parametrize("inside", [False, True])
def test_running_means_reach_evaluation_frozen_and_are_saved(space, inside):
    given = (normalised_ladder,) if inside else (LADDER, "NormalizeObservation")
    params = {} if inside else {"height": 3}
    expected = pytest.approx((np.arange(3) - 1.5) / np.std(range(4)), abs=0.01)
    with launch(*given, env_params=params, out="first") as session:
        session.rl_init()
        session.rl_episodes(500)
        session.rl_evaluate(2)
        session.rl_freeze()
        session.rl_episodes(1)
        episodes = seen(session, "frozen").reshape(3, 3)
        assert episodes[0] == expected
        assert (episodes == episodes[0]).all()
    statistics = read_agent(space.path / "first").wrapper_states["NormalizeObservation"]
    assert statistics["attributes"]["obs_rms"][1]["count"] == pytest.approx(2000, abs=0.01)
    with launch(given[0], env_params=params, load_agent="first") as session:
        session.rl_init()
        session.rl_evaluate(1)
        assert seen(session, "frozen").tolist() == episodes[0].tolist()
    with (
        launch(LADDER, unbounded, load_agent="first") as session,
        pytest.raises(glue.IncompatibleError, match="NormalizeObservation, which this task lacks"),
    ):
        session.rl_init()


def unbounded(env):
    space = gymnasium.spaces.Box(-np.inf, np.inf, (1,))
    return gymnasium.wrappers.TransformObservation(env, lambda seen: seen, space)


@pytest.mark.parametrize("task", [LADDER, part("brought:Dice"), foreign("environment")])
def test_evaluation_teaches_the_wrappers_nothing(space, task):
    counts = []
    for evaluations in (0, 4):
        with launch(
            task,
            "NormalizeReward",
            "FlattenObservation",
            "NormalizeObservation",
            out=f"out{evaluations}",
        ) as session:
            session.rl_init()
            steps = sum(session.rl_episodes(3, 2).steps)
            session.rl_evaluate(evaluations, 5)
            steps += sum(session.rl_episodes(3, 2).steps)
        states = read_agent(space.path / f"out{evaluations}").wrapper_states
        for name, part_name in {"Reward": "return_rms", "Observation": "obs_rms"}.items():
            statistics = states[f"Normalize{name}"]["attributes"][part_name][1]
            counts.append(round(statistics["count"]) - steps)
    assert counts == [0, 6] * 2  # each of the six starts brings an observation too


def test_the_state_of_a_users_own_wrapper_is_shared_too(space):
    with launch(LADDER, part("brought:Tally"), env_params={"height": 2}, out="first") as session:
        session.rl_init()
        session.rl_episodes(7)
        session.rl_evaluate(2)
        assert seen(session, "frozen").tolist() == [8] * 4
    with launch(LADDER, part("brought:Tally"), load_agent="first") as session:
        session.rl_init()
        session.rl_episode(2)
        assert seen(session, "training").tolist() == [8, 8]


def test_an_agent_saved_after_its_task_crashes_has_its_statistics(space):
    run = space.begin("random", LADDER, "-w", "NormalizeObservation", "-x", "episodes=1e9")
    for _ in range(2):  # by then, it has looked at them since its first episodes
        time.sleep(1)
        size = len(rows(run.folder))
        until(lambda size=size: len(rows(run.folder)) > size + 2)
    space.process_of("Ladder").kill()
    space.finish(run, 1)
    saved = read_agent(run.folder)
    mean = saved.wrapper_states["NormalizeObservation"]["attributes"]["obs_rms"][1]["mean"]
    assert mean == pytest.approx(102, abs=1.1)


def test_a_swapped_task_gets_the_wrappers_and_what_they_have_learned(space):
    with launch(LADDER, part("brought:Tally"), env_params={"height": 2}) as session:
        session.rl_init()
        session.rl_episodes(3)
        session.swap(env=LADDER, params={"height": 1})
        session.rl_episode()
        assert seen(session, "training")[-1] == 4


def test_resume_and_watch_use_the_same_wrappers_and_a_folder_cannot_choose_code(space):
    space.write("mine.py", "open('ran', 'w')\ndef same(env): return env")
    wrappers = ("-w", "FlattenObservation", "-w", "NormalizeObservation")
    run = space.begin("random", "nchain", *wrappers, "-x", "episodes=1e9")
    run.send_signal(signal.SIGINT)
    space.finish(run, 130)
    before = read_agent(run.folder).wrapper_states["NormalizeObservation"]["attributes"]["obs_rms"]
    assert (
        "keeps to that" in space.glue("run", "--resume", run.folder, *wrappers[:2], status=2).stderr
    )
    record = manifest(run.folder)
    more = record["episodes"] + 2
    record["components"]["experiment"]["given"]["texts"]["episodes"] = str(more)
    (run.folder / "run.json").write_text(json.dumps(record))
    space.glue("run", "--resume", run.folder)
    after = read_agent(run.folder).wrapper_states["NormalizeObservation"]["attributes"]["obs_rms"]
    last_two = sum(column(run.folder, "steps")[-2:])
    assert after[1]["count"] - before[1]["count"] == pytest.approx(last_two + 2)
    space.glue("watch", run.folder, "--steps", 2, "--fps", 1000)

    own = space.run("random", "chain", "-w", "mine.py:same", "-x", "episodes=1").folder
    (space.path / "ran").unlink()
    for command in (("watch", own), ("run", "random", "chain", "--load-agent", own)):
        assert "if you trust them: -w mine.py:same" in space.glue(*command, status=2).stderr
        assert not (space.path / "ran").exists()
    space.glue("watch", own, "-w", "mine.py:same", "--fps", 1000)


@pytest.mark.quick
def test_a_wrappers_text_is_parsed_and_never_run():
    call = read_wrapper("a b/w.py:Mine((84, 84), -inf, on=true, dtype=np.uint8, to='x.py:y(')")
    assert (call.name, call.arguments) == ("a b/w.py:Mine", [(84, 84), -np.inf])
    assert call.keywords == {"on": True, "dtype": np.uint8, "to": "x.py:y("}
    for text in ("TimeLimit(open('x'))", "TimeLimit(1)(2)", "TimeLimit(**{})", "Timelimit", "a.py"):
        with pytest.raises(glue.ParameterError):
            read_wrapper(text)
    harmless = ("ClipReward(0, 1)", "minigrid.wrappers:ImgObsWrapper")
    others = ("RecordVideo('x')", "os:system", "ClipReward.py:ClipReward")
    assert [read_wrapper(t).is_harmless for t in harmless + others] == [True] * 2 + [False] * 3


def test_a_script_may_give_classes_and_functions(space):
    def bonus(scale):
        def wrap(env):
            return Bonus(env, scale)

        return wrap

    wrappers = [Bonus, lambda env: Bonus(env, 2), bonus(4), bonus(8)]
    with launch(LADDER, *wrappers) as session:
        session.rl_init()
        session.rl_episode(1)
        assert session.rl_agent_message("rewards") == [25]


def test_a_wrapper_that_does_not_fit_says_so(space):
    said = space.run("random", "chain", "-w", "FrameStackObservation", status=2).stderr
    assert "FrameStackObservation cannot be applied" in said
    assert "stack_size" in said


def test_wrappers_that_reach_into_atari_and_minigrid(space):
    with launch(
        "gym:ALE/Pong-v5",
        "AtariPreprocessing",
        "FrameStackObservation(4)",
        env_params={"frameskip": 1},
    ) as session:
        assert session.rl_init(env_seed=3).observations.shape == (4, 84, 84)
        ours = session.rl_env_start().observation, session.rl_env_step(2).observation
    with closing(gymnasium.make("ale_py:ALE/Pong-v5", frameskip=1)) as env:
        env = gymnasium.wrappers.FrameStackObservation(
            gymnasium.wrappers.AtariPreprocessing(env), 4
        )
        np.testing.assert_equal(ours, (env.reset(seed=3)[0], env.step(2)[0]))
    with launch("gym:MiniGrid-Empty-5x5-v0", "minigrid.wrappers:ImgObsWrapper") as session:
        assert session.rl_init().observations.shape == (7, 7, 3)


def test_in_a_study_they_belong_to_an_agent_or_to_a_task(space):
    skip = "MaxAndSkipObservation(2)"
    space.write(
        "study.toml",
        f"""
        seeds = 1
        agents = ["random", {{name = "random", wrappers = "TimeLimit(2)"}}]
        environments = [
            {{name = "{LADDER}", label = "whole", params.height = 6}},
            {{name = "{LADDER}", label = "skip", params.height = 6, wrappers = ["{skip}"]}},
        ]
        experiment.params.episodes = 2
        """,
    )
    found = json.loads(space.glue("study", "study.toml", "--json").stdout)
    assert {(each["task"], each["agent"]): each["iqm"] for each in found} == {
        ("whole", "random"): 60,
        ("whole", "random TimeLimit(2)"): 20,
        ("skip", "random"): 60,
        ("skip", "random TimeLimit(2)"): 40,
    }


def test_a_report_keeps_runs_with_other_wrappers_apart(space):
    for limit in (1, 2):
        space.glue("run", "random", LADDER, "-w", f"TimeLimit({limit})", "--out", f"all/{limit}")
    found = json.loads(space.glue("report", "all", "--json").stdout)
    assert {each["agent"]: each["iqm"] for each in found} == {
        "random -w TimeLimit(1)": 10,
        "random -w TimeLimit(2)": 20,
    }


def test_a_part_of_the_task_that_a_wrapper_holds_is_not_its_state(space):
    class Simulated(Ladder):
        def __init__(self, pay):
            super().__init__(height=1)
            self.simulator, self.log = Ladder(pay), {}

        def step(self, action):
            self.simulator.steps += 1
            self.log["pay"] = self.pay = self.log.get("pay", self.simulator.pay)
            return super().step(action)

    class Peeking(gymnasium.Wrapper):
        def __init__(self, env):
            super().__init__(env)
            self.simulator, self.parts = env.unwrapped.simulator, [env.unwrapped.log]

    for pay, folders in ((1, {"out": "out"}), (7, {"load_agent": "out"})):
        with launch(Simulated, Peeking, env_params={"pay": pay}, **folders) as session:
            session.rl_init()
            assert session.rl_episodes(1).returns + session.rl_evaluate(1).returns == [pay] * 2


def test_a_saved_state_cannot_set_the_tasks_attributes(space):
    planted = {"env": ["object", {"pay": -1.0}], "step": 0}
    with closing(glue.gym.make(lambda: gymnasium.wrappers.NormalizeReward(Ladder()))) as env:
        env._env.load_wrappers({"NormalizeReward": {"attributes": planted, "observes": False}})
        env.reset()
        assert env.step(0)[1] > 0


@pytest.mark.parametrize("wrapper", ["TimeLimit(9)", "NormalizeObservation"])
def test_a_served_tasks_own_normaliser_is_frozen_and_saved_too(space, wrapper):
    served = space.serve(part("brought:normalised_ladder"), "ipc://ladder").address
    with launch(served, wrapper, out="out") as session:
        session.rl_init()
        session.rl_episodes(2)
        session.rl_evaluate(5)
    states = read_agent(space.path / "out").wrapper_states.values()
    counts = [round(state["attributes"]["obs_rms"][1]["count"]) for state in states]
    assert counts == [8] * (1 + ("Normalize" in wrapper))


@pytest.mark.quick
def test_a_wrapper_named_again_must_be_the_same():
    assert same_wrappers(["w.py:B(1)"], ["../w.py:B( 1 )"]) == ["../w.py:B( 1 )"]
    for other in ("v.py:B(1)", "w.py:B(2)"):
        with pytest.raises(glue.ParameterError, match="keeps to that"):
            same_wrappers(["w.py:B(1)"], [other])


def test_unrecorded_play_leaves_no_game_half_played(space):
    for folders in ({"out": "out"}, {"load_agent": "out"}):
        with launch(LADDER, part("brought:Lives"), env_params={"height": 5}, **folders) as session:
            session.rl_init()
            for _ in range(2):
                assert session.rl_episodes(3).steps == [2, 2, 1]
                assert session.rl_evaluate(1).steps == [2]
            assert seen(session, "frozen").tolist() == [100, 101] * 2
            assert seen(session, "training").tolist() == [100, 101, 102, 103, 104] * 2


def test_state_in_a_closure_or_a_slot_is_shared_too(space):
    firsts = []
    for folders in ({"out": "out"}, {"load_agent": "out"}):
        with launch(
            LADDER, part("brought:counted"), env_params={"height": 1}, **folders
        ) as session:
            session.rl_init()
            session.rl_episodes(2)
            session.rl_evaluate(2)
            firsts += [*seen(session, "training"), *seen(session, "frozen")]
    assert firsts == [1, 3, 5, 5, 5, 7, 9, 9]


def test_atari_is_evaluated_without_disturbing_training(space):
    wrapper = "stable_baselines3.common.atari_wrappers:EpisodicLifeEnv"
    arguments = ("random", "gym:ALE/Breakout-v5", "-w", wrapper, "-x", "episodes=6")
    evaluated = space.run(*arguments, "-x", "eval_every=2", "-x", "eval_episodes=1").folder
    assert manifest(evaluated)["phases"][0]["evaluated_on"] == "second instance"
    assert column(evaluated, "steps") == column(space.run(*arguments).folder, "steps")

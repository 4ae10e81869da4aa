"""Agents that own their loop, on one copy of a task and on many."""

import json
import signal

import pytest
import torch

import glue
from glue.results.saves import read_agent

from .components.brought import Counter
from .support import column, foreign, manifest, metric, part, rows, tables, wait_for_line

COUNTER, SAME_STEP = part("brought:Counter"), part("brought:SameStep")
LADDER, DICE = part("brought:Ladder"), part("brought:Dice")


def recorded(folder):
    return [[int(r["steps"]), float(r["return"]), r["terminal"] == "1"] for r in rows(folder)]


def interrupted(space, *arguments):
    hold = space.write("hold", "")
    run = space.begin(*arguments)
    run.send_signal(signal.SIGINT)
    wait_for_line(run, "stopping")
    hold.unlink()
    return run


@pytest.mark.parametrize("copies", [None, 1])
def test_what_a_trainer_sees_is_what_is_recorded(space, any_transport, copies):
    with glue.launch(COUNTER, LADDER, out="out", transport=any_transport, copies=copies) as session:
        session.rl_init()
        session.rl_expect(steps=100)
        session.rl_episodes(5, step_budget=100)
        assert session.rl_evaluate(3).terminals == [True] * 3
        session.rl_episodes(99, step_budget=100 - session.rl_totals().steps)
        ask = session.rl_agent_message
        assert (ask("steps"), ask("budget"), ask("kind")) == (100, 100, copies == 1)
        assert ask("episodes") == recorded(session.folder)


def test_any_experiment_can_drive_one_and_it_can_be_served(space):
    with glue.launch(space.serve(COUNTER, "ipc://trainer").address, LADDER) as session:
        session.rl_init()
        session.rl_start()
        session.rl_step()
        session.rl_start()  # which abandons that episode
        assert session.rl_agent_message("episodes") == [[2, 10, False]]
        assert session.rl_agent_message("budget") is None


def test_a_trainer_may_end_an_episode_itself(space):
    folder = space.run(COUNTER, LADDER, "-a", "limit=2", "-x", "episodes=4").folder
    assert recorded(folder) == [[2, 20, False]] * 4
    assert "cut" not in manifest(folder)["phases"][0]


@pytest.mark.parametrize("copies", [(), ("--copies", 3)])
def test_a_trainer_that_returns_ends_the_run(space, copies):
    result = space.run(COUNTER, LADDER, "-e", "height=4", "-a", "stop_after=18", *copies)
    assert "finished by itself, after 18 steps" in result.stdout
    assert sum(column(result.folder, "steps")) == read_agent(result.folder).state["steps"] == 18
    assert metric(result.folder, "experiment.finished_at_step") == [18]
    assert len(manifest(result.folder)["phases"][0]["cut"]) == (3 if copies else 1)


def test_a_fault_in_train_shows_the_users_own_line(space):
    said = space.run(COUNTER, LADDER, "-e", "height=4", "-a", "fail_after=6", status=1).stderr
    assert "agent (agent_step, episode 2, step 2): raised AssertionError" in said
    assert "in train_on_one" in said


@pytest.mark.parametrize("copies", [(), ("--copies", 4)])
def test_ctrl_c_saves_it_and_the_run_resumes_with_the_budget_that_is_left(space, copies):
    run = interrupted(space, SAME_STEP, DICE, "-x", "steps=3000", *copies)
    assert "train has ended" in space.finish(run, 130).stdout
    assert 0 < read_agent(run.folder).state["steps"] < 3000
    space.glue("run", "--resume", run.folder, SAME_STEP, DICE)
    assert sum(column(run.folder, "steps")) == 3000
    assert 3000 - 4 < read_agent(run.folder).state["steps"] <= 3000


def test_it_passes_glue_check_and_can_be_watched(space):
    for copies in ((), ("--copies", 1)):
        said = space.glue("check", COUNTER, "-p", "limit=3", *copies).stdout
        assert " 0 failed" in said
        assert "passed         save" in said
    folder = space.run(COUNTER, LADDER, "-e", "height=2", "--copies", 2).folder
    assert "step 2, return 20" in space.glue("watch", folder, COUNTER, LADDER, "--fps", 999).stdout


def test_misuse_is_named():
    class Hasty(glue.Trainer):
        def train(self, env, seed, steps):
            env.step(0)

    with glue.launch(Hasty, "chain") as session:
        session.rl_init()
        with pytest.raises(glue.UnsupportedError, match="which needs act"):
            session.rl_evaluate(1)
        with pytest.raises(glue.GlueError, match=r"env\.reset must come before env\.step"):
            session.rl_episode()


def test_waiting_inside_no_grad_does_not_leak_into_the_script():
    class Collector(Counter):
        def train(self, env, seed, steps):
            with torch.no_grad():
                env.reset()
                env.step(0)
                self.had_grad = torch.is_grad_enabled()
                env.reset()

    with glue.launch(Collector, LADDER) as session:
        session.rl_init()
        session.rl_episode()
        assert (torch.is_grad_enabled(), session.agent.had_grad) == (True, False)


@pytest.mark.parametrize("trainer", [COUNTER, SAME_STEP])
@pytest.mark.parametrize("task", [LADDER, DICE, foreign("environment")])
@pytest.mark.parametrize("wrappers", [(), ("NormalizeReward",)])
def test_every_episode_of_every_copy_is_recorded_in_order(space, trainer, task, wrappers):
    with glue.launch(trainer, task, copies=3, wrappers=wrappers, out="out") as session:
        session.rl_init()
        played = session.rl_episodes(7, 3)
        assert len(played.steps) == 7
        session.rl_evaluate(2, 4)
        session.rl_episodes(999, 3, step_budget=200 - sum(played.steps))
        ours = recorded(session.folder)
        theirs, steps_seen = map(session.rl_agent_message, ("episodes", "steps"))
    assert sum(steps for steps, *_ in ours) == 200
    assert max(steps for steps, *_ in ours) == 3
    # The trainer is not shown a last step that only some copies had the budget for.
    assert 200 - 3 < steps_seen <= 200
    if wrappers:  # and so it has other rewards
        ours_alike, theirs = ([row[::2] for row in table] for table in (ours, theirs))
    else:
        ours_alike = ours
    if steps_seen == 200:
        assert sorted(theirs) == sorted(ours_alike)
        theirs = theirs[:-3]  # the record puts those that the budget cut last
    assert len(theirs) >= len(ours) - 3
    assert theirs == ours_alike[: len(theirs)]
    if task == LADDER:
        assert [total for _, total, _ in ours] == [10 * steps for steps, *_ in ours]


def test_a_budget_that_the_copies_do_not_divide_is_kept_exactly(space):
    folder = space.run(
        SAME_STEP, LADDER, "-e", "height=99", "--copies", 3, "-x", "steps=100"
    ).folder
    assert recorded(folder) == [[34, 340, False], [33, 330, False], [33, 330, False]]
    assert read_agent(folder).state["steps"] == 99


def test_copies_repeat_whatever_the_transport_and_evaluation(space):
    arguments = (COUNTER, "frozenlake", "-e", "slip=gym", "--copies", 5, "-x", "episodes=60")
    first = space.run(*arguments).folder
    assert len(rows(first)) == 60
    assert tables(first) == tables(space.run(*arguments, "--transport", "inprocess").folder)
    assert rows(first) == rows(space.run(*arguments, "-x", "eval_every=7").folder)
    assert rows(first) != rows(space.run(*arguments, "--seed", 1).folder)


def test_copies_share_a_layout_and_messages_but_not_episodes(space):
    with glue.launch(COUNTER, DICE, copies=4, out="out") as session:
        session.rl_init()
        session.rl_env_message(9)
        played = session.rl_episodes(12, 4)
        assert played.returns == [10 * steps for steps in played.steps]
        faces, draws = zip(*session.rl_agent_message("firsts"), strict=True)
        assert (len(set(faces)), len(set(draws))) == (1, 4)
    assert [min(length, 4) for length in metric(session.folder, "env.length")] == played.steps
    with glue.launch(COUNTER, DICE, copies=4, load_agent="out") as session:
        session.rl_init()
        session.rl_episode()
        later_faces, later_draws = zip(*session.rl_agent_message("firsts"), strict=True)
    assert later_faces == faces
    assert not set(later_draws) & set(draws)


def test_the_statistics_of_a_copy_reach_evaluation_and_the_saved_agent(space):
    class Looker(Counter):
        def act(self, observation):
            self.looked = float(observation[0])
            return 0

    given = {"wrappers": ["NormalizeObservation"], "env_params": {"height": 1}, "copies": 2}
    for load in (None, "out"):
        with glue.launch(
            Looker, LADDER, **given, load_agent=load, out=None if load else "out"
        ) as s:
            s.rl_init()
            s.rl_episodes(1 if load else 2000)
            s.rl_evaluate(1)
            assert s.agent.looked == pytest.approx(-1, abs=0.02)


def test_a_task_that_never_ends_is_scored_by_its_copies_rewards(space):
    arguments = (COUNTER, LADDER, "-e", "height=99999", "--copies", 4, "-x", "steps=4000", "--json")
    result = space.run(*arguments)
    assert json.loads(result.stdout)[0]["iqm"] == 10
    assert sum(column(result.folder, "reward", "rewards")) == 40000


def test_transfer_carries_a_trainer_on_to_other_copies(space):
    budget = ("-x", f"to={LADDER}", "-x", "to_params=pay=1", "-x", "episodes=9")
    folder = space.run(SAME_STEP, LADDER, "transfer", *budget, "--copies", 2).folder
    assert [total / steps for steps, total, _ in recorded(folder)] == [10] * 9 + [1] * 9


def test_copies_are_refused_where_they_cannot_be_used(space):
    assert "cannot use copies" in space.run("q-learning", "chain", "--copies", 2, status=2).stderr
    space.write("study.toml", 'copies = 2\nagents = "random"\nenvironments = "chain"')
    assert "cannot use copies" in space.glue("study", "study.toml", status=2).stderr
    with glue.launch(COUNTER, "chain", copies=2) as session:
        session.rl_init()
        for call in (session.rl_start, session.rl_step, session.rl_env_start):
            with pytest.raises(glue.UnsupportedError, match="cannot be used with copies"):
                call()


def test_a_copy_that_dies_ends_the_run_and_the_agent_is_saved(space):
    arguments = (COUNTER, LADDER, "-e", "crash_after=500", "--copies", 4, "-w", "NormalizeReward")
    result = space.run(*arguments, status=1)
    assert "environment (env_step" in result.stderr
    assert "exited with status 3" in result.stderr
    assert read_agent(result.folder).state["steps"] > 1000


def test_budgets_for_single_calls_invent_no_step(space):
    with glue.launch(COUNTER, LADDER, out="out") as session:
        session.rl_init()
        for _ in range(2):
            session.rl_episodes(99, step_budget=10)
        assert session.rl_agent_message("steps") == 20
    with glue.launch(COUNTER, LADDER, load_agent="out") as session:
        session.rl_init()
        assert session.rl_agent_message("steps") == session.agent.steps == 20


@pytest.mark.parametrize("copies", [1, 2])
def test_a_trainer_reaches_the_attributes_of_its_copies(copies):
    class Setter(Counter):
        def train(self, env, seed, steps):
            env.set_attr("pay", env.call("double", 1)[0])
            super().train(env, seed, steps)

    with glue.launch(Setter, LADDER, copies=copies, env_params={"height": 3}) as session:
        session.rl_init()
        assert session.rl_episodes(2).returns == [6, 6]


def test_a_resume_spends_no_episodes_on_those_under_way(space):
    run = interrupted(space, COUNTER, LADDER, "-x", "episodes=400", "--copies", 16)
    space.finish(run, 130)
    space.glue("run", "--resume", run.folder, COUNTER, LADDER)
    assert column(run.folder, "terminal") == [1] * 400

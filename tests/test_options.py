"""The option learners' rules, against exact solutions of small problems."""

import random

import numpy as np
import pytest
from gymnasium.spaces import Discrete

import glue
from glue.agents.options.agent import SmdpOptions
from glue.agents.options.option import OUTSIDE_INITIATION_SET
from glue.agents.options.planner import SmdpPlanner
from glue.environments.playroom import Playroom

from .support import column, metric, part

GAMMA = 0.9
# A ring of four states. The one action moves on, and pays 1 for leaving state 1.
RING = glue.TaskSpec(
    Discrete(4), Discrete(1), events=[glue.Event("two", (), 2), glue.Event("home", (), 0)]
)


def circle(agent, laps):
    agent.agent_init(RING, 0)
    agent.agent_start(0)
    for step in range(1, 4 * laps + 1):
        agent.agent_step(float(step % 4 == 2), step % 4)
    return agent


def test_an_option_is_made_at_its_event_and_its_initiation_set_grows_backward():
    def initiation_set(laps):
        rows = circle(SmdpOptions(), laps).option_states
        return [state for state in range(4) if rows[state][1] is not OUTSIDE_INITIATION_SET]

    assert [initiation_set(laps) for laps in (1, 2, 3)] == [[3], [2, 3], [1, 2, 3]]


def test_values_and_models_converge_to_the_exact_ones():
    agent = circle(SmdpOptions(gamma=GAMMA, tau=0), 3000)
    home = [row[1] for row in agent.option_states]
    assert [s.values[0] for s in home] == pytest.approx([GAMMA**3, GAMMA**2, GAMMA, 1])
    assert [s.probabilities[0] for s in home] == pytest.approx([GAMMA**k for k in (4, 3, 2, 1)])
    assert [s.reward for s in home] == pytest.approx([GAMMA, 1, 0, 0])
    exact = [GAMMA**k / (1 - GAMMA**4) for k in (1, 0, 3, 2)]
    # With one action, each option is as good as it.
    for row, value in zip(agent.values, exact, strict=True):
        assert row == pytest.approx([value] * 3, rel=1e-4)
    # Calling `two` from state 3 takes three steps, and leaves `home` one discount from its event.
    assert home[3].values[1] == pytest.approx(GAMMA**3 * GAMMA, rel=1e-4)


def test_an_option_that_ends_the_episode_earns_nothing_beyond_it():
    agent = SmdpOptions(tau=0, initial=5)
    agent.agent_init(RING, 0)
    for _ in range(200):
        agent.agent_start(1)
        agent.agent_end(-1.0, 2, terminal=True)
    assert max(agent.values[0]) == pytest.approx(-1)


@pytest.mark.parametrize(("form", "floor"), [("printed", 0.5 * (1 - GAMMA)), ("normalised", 0)])
def test_surprise_falls_to_its_floor(form, floor):
    assert circle(SmdpOptions(surprise=form), 1).agent_metrics()["intrinsic_reward"] == 2 * 0.5
    agent = circle(SmdpOptions(surprise=form), 200)
    agent.agent_metrics()
    agent.agent_step(0, 1), agent.agent_step(1, 2)
    assert agent.agent_metrics()["intrinsic_reward"] == pytest.approx(floor, abs=1e-9)


def test_sweeping_reaches_the_exact_values_of_its_counted_model():
    rng, counts, paid = random.Random(0), np.zeros((5, 2, 5)), np.zeros((5, 2))
    agent = SmdpPlanner(
        gamma=GAMMA, bonus=0, wariness=0, practice=0, backups=1000, option_backups=1000
    )
    agent.agent_init(glue.TaskSpec(Discrete(5), Discrete(2), events=[glue.Event("end", (), 4)]), 0)
    for state in range(5):
        agent.agent_start(state)  # so that states are numbered as they are named
    action = agent.agent_start(state := 0)
    for _ in range(2000):
        following, reward = (state + rng.choice([action, 1, 2])) % 5, rng.random() * action
        counts[state, action, following] += 1
        paid[state, action] += reward
        action, state = agent.agent_step(reward, following), following
    probabilities, values, skill = (
        counts / counts.sum(2, keepdims=True),
        np.zeros((5, 2)),
        np.zeros((5, 2)),
    )
    fires = np.outer(np.arange(5) != 4, np.arange(5) == 4)[:, None]
    for _ in range(500):
        values = paid / counts.sum(2) + GAMMA * probabilities @ values.max(1)
        skill = (probabilities * np.where(fires, 1, GAMMA * skill.max(1))).sum(2)
    assert np.array(agent.behaviour.values) == pytest.approx(values, rel=0.01)
    assert np.array(agent.options[0].values) == pytest.approx(skill, rel=0.01)


@pytest.mark.parametrize("agent", ["smdp-options", "smdp-planner"])
@pytest.mark.parametrize("env", ["chain", "four-rooms"])
def test_with_no_events_declared_options_are_found_and_used_and_the_task_solved(space, agent, env):
    folder = space.run(agent, env, "-x", "until_solved=true", "-a", "max_options=3").folder
    assert metric(folder, "experiment.solved_at")
    assert metric(folder, "agent.options")[-1] == 3
    assert sum(metric(folder, "agent.option_runs")) > 0


def test_the_rooms_optimum_is_what_counting_gives():
    room = Playroom()
    room.env_init(0)
    # Two steps south, the hand, and use; for the music, three more of the eye, the hand, and use.
    assert [
        room.env_message({"optimum": e}) for e in ("light_on", "light_off", "music_on")
    ] == pytest.approx([4, 5, 9])


def test_skills_reports_each_skill_and_what_practice_is_worth(space):
    result = space.run(
        "smdp-planner", "playroom", "skills", "-e", "toys=music", "-x", "goal_count=20"
    )
    assert "music_off 20 times" in result.stdout

    def measured(name):
        [value] = metric(result.folder, f"experiment.{name}")
        return value

    for skill in ("light_on", "light_off", "music_on", "music_off"):
        assert measured(f"learned.{skill}") > 0
        assert measured(f"length.{skill}") >= measured(f"optimum.{skill}")
    assert measured("goal_steps.practised") < measured("goal_steps.fresh")
    assert set(column(result.folder, "phase")) == {1, 2}
    assert "step " in space.glue("watch", result.folder, "--skill", "music_on").stdout
    assert (
        "the task has none"
        in space.run("smdp-options", part("tasks:Walk"), "skills", status=2).stderr
    )

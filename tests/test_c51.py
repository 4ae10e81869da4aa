import math
import random
from collections import Counter
from functools import partial

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, Tuple
from hypothesis import given
from hypothesis import strategies as st

import glue
from glue.agents.c51 import policies, returns, rules
from glue.agents.c51.agent import C51, C51Intrinsic
from glue.agents.c51.experience import Experience
from glue.agents.c51.inputs import inputs_for
from glue.agents.c51.replay import EARNS_BONUS, OFFSET, SLOPE
from glue.agents.c51.settings import PRESETS, Settings
from glue.agents.c51.weights import Adam

from .support import column, manifest, metric
from .test_agents import assert_learns_cues

UNIFORM, SURE = torch.full((4,), 0.25), torch.tensor([0.0, 1, 0, 0])


def started(spec, cls=C51, **params):
    agent = cls(**params)
    agent.agent_init(spec, 0)
    return agent


def means(agent, observations):
    found = agent.agent_message({"distributions": observations})
    return found["probabilities"] @ found["atoms"]


def test_projection_by_hand():
    positions = torch.tensor([[0.25, 1.0, 7.0], [-3.0, 2.0, 1.5]])
    probabilities = torch.tensor([[0.4, 0.5, 0.1], [0.2, 0.3, 0.5]])
    expected = torch.tensor([[0.3, 0.6, 0.1], [0.2, 0.25, 0.55]])
    torch.testing.assert_close(rules.project(positions, probabilities), expected)


@given(st.lists(st.floats(0, 4) | st.integers(0, 4), min_size=5, max_size=5), st.integers(0, 99))
def test_projection_conserves_mass_and_mean(positions, seed):
    positions = torch.tensor([positions], dtype=torch.float64)
    probabilities = torch.from_numpy(np.random.default_rng(seed).dirichlet(np.ones(5), 1))
    mass = rules.project(positions, probabilities)
    assert mass.min() >= 0
    assert mass.sum().item() == pytest.approx(1)
    assert (mass * torch.arange(5)).sum().item() == pytest.approx(
        (probabilities * positions).sum().item()
    )


def test_the_mixed_target_by_hand():
    rewards, discounts = np.array([1.0, 2]), np.array([0.5, 0.5])
    found = returns.discounted_returns(rewards, discounts, last_value=4)
    assert found.tolist() == [3, 4]
    offsets, slopes = returns.mixed_target(rewards, discounts, found, 0.25)
    assert (offsets.tolist(), slopes.tolist()) == ([1.5, 2.5], [0.375, 0.375])


def test_the_bonuses_by_hand():
    # On four atoms, a sure outcome overlaps the uniform by sqrt(1/4), and lies sqrt(1/2) from it.
    states = torch.stack(
        [torch.stack(pair) for pair in [(UNIFORM, UNIFORM), (UNIFORM, SURE), (SURE, SURE)]]
    )
    distance = math.sqrt(0.5)
    expected = {
        "hellinger": [1, math.exp(-distance), math.exp(-2 * distance)],
        "kl": [1, 1 / 4, 1 / 16],
        "inverse": [10, 1 / distance, 0.5 / distance],
        "fading": [1, 1, 2**-16],
    }
    assert {
        name: pytest.approx(bonus(states).tolist())
        for name, bonus in rules.DISTRIBUTION_BONUSES.items()
    } == expected
    assert returns.count_bonus(np.array([1, 4])).tolist() == [1, 0.5]


def test_the_double_network_chooses_among_allowed_actions():
    values = torch.tensor([[1.0, 3, 2]])
    assert rules.double_q_choice(values, None).item() == 1
    assert rules.double_q_choice(values, torch.tensor([[False, True, False]])).item() == 2


def test_the_thesiss_epsilon_reaches_zero_and_stays_there():
    table = PRESETS["thesis-5"]
    schedule = [table[name] for name in ("epsilon", "epsilon_decay", "epsilon_cutoff")]
    assert [returns.epsilon_at(step, *schedule) > 0 for step in (1198, 1199, 10**6)] == [
        True,
        False,
        False,
    ]


def test_thompson_and_ucb_favour_the_wider_distribution():
    atoms, rng = np.array([0.0, 1, 2]), random.Random(0)
    probabilities = np.array([[0, 1, 0], [0.75, 0, 0.25]])
    assert policies.scores("greedy", probabilities, atoms, 2, rng).tolist() == [1, 0.5]
    assert policies.scores("ucb", probabilities, atoms, 2, rng) == pytest.approx(
        [1, 0.5 + math.sqrt(3)]
    )
    wins = [policies.scores("thompson", probabilities, atoms, 2, rng).argmax() for _ in range(4000)]
    assert np.mean(wins) == pytest.approx(0.25, abs=0.02)


class WithAutograd(C51Intrinsic):
    losses = 0

    def loss(self, logits, target):
        self.losses += 1
        return rules.cross_entropy(logits, target)


@pytest.mark.parametrize("space", [Discrete(5), Box(-1, 1, (3,))], ids=["index", "vector"])
@pytest.mark.parametrize("hidden", [(), (6,), (6, 7)], ids=str)
@pytest.mark.parametrize("per_action", [False, True])
@pytest.mark.parametrize("biases", [False, True])
def test_the_hand_written_gradient_is_autograds(space, hidden, per_action, biases):
    gradients = []
    for cls in (C51Intrinsic, WithAutograd):
        shape = {
            "hidden": hidden,
            "per_action": per_action,
            "biases": biases,
            "first_layer_scale": 1,
        }
        agent = started(glue.TaskSpec(space, Discrete(3)), cls, learning_rate=0, epsilon=1, **shape)
        space.seed(0)
        agent.agent_start(space.sample())
        for step in range(20):
            agent.agent_step(step % 2, space.sample())
        gradients.append(agent._learner._gradient)
    assert agent.losses == 20  # or both would be by hand
    assert gradients[0].abs().max() > 1e-3
    torch.testing.assert_close(*gradients)


def test_adam_is_torchs():
    ours, gradient = torch.ones(3), torch.zeros(3)
    theirs = torch.ones(3, requires_grad=True)
    adam, reference = (
        Adam(ours, gradient, 0.1, 0.5, 1e-5),
        torch.optim.Adam([theirs], 0.1, (0.5, 0.999), 1e-5),
    )
    for step in range(5):
        theirs.grad = gradient.copy_(torch.tensor([1.0, -step, 0]))
        adam.step(), reference.step()
    torch.testing.assert_close(ours, theirs.detach())


def experience(**settings):
    return Experience(Settings(**settings), inputs_for(Discrete(10)), 2, 0)


def test_pairs_are_replayed_evenly_and_their_outcomes_as_often_as_seen():
    memory = experience(replay="pairs", memory=5000)
    for outcome in [1] * 900 + [2] * 100:
        memory.begin(0, False)
        memory.add(0, 0.0, 0.9, outcome, False)
    memory.add(1, 0.0, 0.0, 3, False)
    shares = Counter(memory.sample(20_000).following.tolist())
    assert [shares[state] / 20_000 for state in (1, 2, 3)] == pytest.approx(
        [0.45, 0.05, 0.5], abs=0.01
    )


@pytest.mark.parametrize("replay", ["pairs", "episodes", "uniform"])
def test_a_full_memory_gives_only_true_and_recent_transitions(replay):
    memory, rng = experience(replay=replay, memory=20), random.Random(0)
    for episode in range(60):
        memory.begin(0, False)
        for state in range(1, rng.randint(2, 9)):
            memory.add(state % 2, episode, 0.5, state, False)
        memory.end_segment(0)
        sample = memory.sample(100)
        assert (sample.following == sample.frames + 1).all()
        assert (sample.actions == sample.following % 2).all()
        assert sample.targets[:, OFFSET].min() > episode - 10


def test_a_terminal_state_ends_the_target_and_a_cut_off_does_not():
    memory = experience(replay="uniform", mc_weight=0.5, first_visits=True)
    memory.begin(0, False)
    for state, discount in ((1, 0.5), (0, 0.5), (2, 0.0)):
        memory.add(0, 1.0, discount, state, False)
    assert memory.end_segment(last_value=100) == (1, 1.75)
    memory.begin(0, False)
    memory.add(0, 1.0, 0.5, 3, False)
    assert memory.end_segment(last_value=100) == (51, 51)
    sample = memory.sample(100)
    rows = dict(
        zip(
            sample.following.tolist(),
            sample.targets[:, [OFFSET, SLOPE, EARNS_BONUS]].tolist(),
            strict=True,
        )
    )
    assert rows == {1: [1.375, 0.25, 1], 0: [1.25, 0.25, 0], 2: [1, 0, 0], 3: [26, 0.25, 1]}


def test_the_support_widens_for_returns_that_it_would_clip():
    agent = started(glue.TaskSpec(Discrete(2), Discrete(1)), v_min=0, v_max=1)
    for _ in range(100):
        for state, reward in ((0, 50), (1, -20)):
            agent.agent_start(state)
            agent.agent_end(reward, 0, True)
    assert means(agent, [0, 1])[:, 0] == pytest.approx([50, -20], abs=1)


def test_images_are_stored_once_as_bytes_with_channels_first():
    inputs = inputs_for(Box(0, 255, (16, 20, 3), np.uint8))
    assert (inputs.kind, inputs.shape, inputs.dtype) == ("image", (3, 16, 20), np.uint8)
    memory = Experience(Settings(replay="uniform"), inputs, 2, 0)
    memory.begin(np.zeros(inputs.shape), False)
    for _ in range(9):
        memory.add(0, 0.0, 1.0, np.zeros(inputs.shape), False)
    assert memory.save()["memory"]["frames"].nbytes == 10 * 3 * 16 * 20


@pytest.mark.parametrize("kind", ["box", "image", "tuple"])
def test_it_learns_from_other_observations(space, kind):
    assert_learns_cues(space, "c51-intrinsic", kind, 200)


OWN = """
import torch
from glue.agents.c51.agent import C51

class Mine(C51):
    def network(self, inputs, actions, settings):
        self.table = table = torch.nn.Embedding(inputs.size, actions * settings.atoms)
        torch.nn.init.zeros_(table.weight)
        return torch.nn.Sequential(table, torch.nn.Unflatten(1, (actions, settings.atoms)))
    def agent_metrics(self): return {"moved": self.table.weight.abs().max().item()}
"""


def test_a_users_own_module_learns(space):
    arguments = ("chain", "-e", "n=5", "-a", "learning_rate=0.1", "-x", "episodes=40")
    folder = space.run(space.write("mine.py", OWN), *arguments).folder
    assert column(folder, "return")[-10:] == [1] * 10
    assert metric(folder, "agent.moved")[-1] > 0


def test_acting_on_the_whole_distribution_learns_a_chain(space):
    played = set()
    for policy in ("greedy", "thompson", "ucb"):
        arguments = ("-e", "n=8", "-a", f"policy={policy}", "-x", "episodes=150")
        folder = space.run("c51", "chain", *arguments).folder
        assert np.mean(column(folder, "return")[-30:]) > 0.8, policy
        played.add(tuple(column(folder, "steps")))
    assert len(played) == 3


def test_a_preset_is_recorded_and_can_be_overridden(space):
    folder = space.run(
        "c51-count", "chain", "-a", "preset=thesis-5", "-a", "batch=8", "-x", "episodes=3"
    ).folder
    params = manifest(folder)["components"]["agent"]["params"]
    assert [params[name] for name in ("gamma", "mc_weight", "batch", "bonus")] == [
        0.995,
        0.05,
        8,
        "count",
    ]
    assert (
        "cannot use the device" in space.run("c51", "chain", "-a", "device=abacus", status=2).stderr
    )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_learns_the_chain(space):
    folder = space.run("c51-intrinsic", "chain", "-a", "device=cuda", "-x", "episodes=60").folder
    assert column(folder, "return")[-10:] == [1] * 10


VECTOR, WIDE = Box(-1, 1, (2,)), Box(-1, 1, (2,), np.float64)


@pytest.mark.parametrize(
    ("observations", "observation", "complaint"),
    [
        (VECTOR, np.float32([0, np.nan]), r"observation\[1\] is nan"),
        (WIDE, np.array([1e39, 0]), r"observation\[0\] is 1e\+39"),
        (Box(-1, 1, (), np.float16), np.array(np.inf, np.float16), "observation is inf"),
        (Box(0, 1, (8, 8, 1)), np.full((8, 8, 1), -np.inf), r"observation\[0, 0, 0\] is -inf"),
        (
            Dict(arm=Tuple([Discrete(2), VECTOR])),
            {"arm": (1, np.float32([np.nan, 0]))},
            r"observation\['arm'\]\[1\]\[0\] is nan",
        ),
    ],
)
def test_an_observation_that_is_not_finite_is_named(observations, observation, complaint):
    agent = started(glue.TaskSpec(observations, Discrete(2)))
    agent.agent_start(observations.sample())
    for call in (
        partial(agent.agent_step, 0.0),
        partial(agent.agent_end, 0.0, terminal=True),
        agent.agent_start,
    ):
        with pytest.raises(glue.BadValueError, match=complaint):
            call(observation=observation)


EXTREME = """
import glue, numpy as np
from gymnasium.spaces import Box, Discrete
class Extreme(glue.Environment):
    def __init__(self, seen: str = "0", paid: float = 0):
        self.seen, self.paid, self.steps = float(seen), paid, 0
    def env_init(self, seed): return glue.TaskSpec(Box(-1, 1, (64,)), Discrete(2))
    def env_start(self): return np.zeros(64)
    def env_step(self, action):
        self.steps += 1
        late = self.steps >= 25
        return glue.Step(late * self.paid, np.full(64, late and self.seen), self.steps % 10 == 0)
"""


@pytest.mark.parametrize(
    ("agent", "setting", "complaint"),
    [
        ("c51", "seen=nan", "(agent_step, episode 3, step 5): observation[0] is nan"),
        ("c51", "seen=3e38", "output is not finite; scale down the observations"),
        ("c51-intrinsic", "seen=3e38", "output is not finite; scale down the observations"),
        ("c51", "paid=1e39", "a reward of 1e+39 is too large"),
        ("c51", "paid=9e17", "a return of 5.27e+18 is too large"),
    ],
)
def test_numbers_that_it_cannot_learn_from_end_the_run_with_one_line(
    space, agent, setting, complaint
):
    space.write("extreme.py", EXTREME)
    said = space.run(agent, "extreme.py", "-e", setting, "-x", "episodes=9", status=1).stderr
    assert complaint in said
    assert len(said.splitlines()) == 1

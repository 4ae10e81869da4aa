"""Every kind of task, crossed with evaluation, resuming, loading, swapping and seeds.

The rules are that a layout is kept, that no episode is played twice, and that a seed repeats.
Each case draws its seed, its transport and its lengths from a generator seeded with its own name.
"""

import random
import shutil
from contextlib import closing
from typing import NamedTuple

import pytest

import glue

from .components.cards import read
from .programs import build
from .support import COMPONENTS, column, manifest, metric, need, part, tables

GAMBLER = part("cards:Gambler")


class Kind(NamedTuple):
    name: str
    second_instance: bool = False  # is evaluated on one, so that training is undisturbed
    resumes_exactly: bool = True
    messages: bool = True


KINDS = {
    "plain": Kind(part("cards:Plain")),
    "seeded": Kind(part("cards:Seeded"), second_instance=True),
    "saving": Kind(part("cards:Saving"), second_instance=True),
    "seeded and saving": Kind(part("cards:SeededSaving"), second_instance=True),
    "ignores its seed": Kind(part("cards:IgnoresItsSeed"), second_instance=True),
    "saving, ignores its seed": Kind(part("cards:SavesNothing"), second_instance=True),
    "hidden, ignores its seed": Kind(part("cards:HiddenIgnoring"), resumes_exactly=False),
    "refuses some moves": Kind(part("cards:Strict"), resumes_exactly=False),
    "global stream": Kind(part("cards:Global")),
    "saving, global stream": Kind(part("cards:SavingGlobal"), second_instance=True),
    "hidden stream": Kind(part("cards:Hidden"), resumes_exactly=False),
    "course": Kind(part("cards:Course")),
    "gymnasium": Kind("gym:cards:Cards-v0", second_instance=True, messages=False),
    "gymnasium, laid out by its seed": Kind(
        "gym:cards:LaidOutBySeed-v0", second_instance=True, messages=False
    ),
    "dm_env": Kind(part("cards:Dm"), messages=False),
    "c": Kind("", second_instance=True, resumes_exactly=False, messages=False),
    "c, seedless": Kind(" seedless", resumes_exactly=False, messages=False),
    "c, ignoring": Kind(" ignoring", resumes_exactly=False, messages=False),
}
SEEDABLE = [name for name in KINDS if name not in ("hidden, ignores its seed", "c, ignoring")]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    need(shutil.which("cc"), "a C compiler")
    return build(tmp_path_factory.mktemp("cards"), "c", "env", COMPONENTS / "cards.c")


@pytest.fixture(params=KINDS)
def kind(request, space, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(COMPONENTS))
    monkeypatch.syspath_prepend(COMPONENTS)
    kind = KINDS[request.param]
    if request.param.partition(",")[0] == "c":
        return kind._replace(name=request.getfixturevalue("program") + kind.name)
    return kind


@pytest.fixture
def dice(request):
    return random.Random(request.node.name)


def run_options(dice):
    return {"seed": dice.randrange(1000), "transport": dice.choice(["auto", "zmq", "inprocess"])}


def flags(options):
    return [word for name, value in options.items() for word in (f"--{name}", value)]


def spaces_for(kind):
    spaces = {"observation_space": "Discrete(30000)", "action_space": "Discrete(2)"}
    return spaces if "Course" in kind.name else {}


def layouts(returns):
    return {read(total)[0] for total in returns}


def all_differ(*series):
    cards = [read(total)[2] for returns in series for total in returns]
    return len(set(cards)) == len(cards) > 0


def test_evaluation_plays_new_episodes_of_the_task_as_training_has_it(kind, dice):
    options, lengths = run_options(dice), [dice.randrange(3, 12) for _ in range(3)]

    def play(evaluating):
        trained, evaluated = [], []
        with glue.launch(GAMBLER, kind.name, out=f"{evaluating}", **options) as session:
            session.rl_init()
            for length in lengths:
                if kind.messages:
                    session.rl_env_message("harder")
                trained += session.rl_episodes(length).returns
                for _ in range(2 * evaluating):
                    evaluated += (returns := session.rl_evaluate(length).returns)
                    assert {read(total)[:2] for total in returns} == {read(trained[-1])[:2]}
        return trained, evaluated, session.folder

    trained, evaluated, folder = play(evaluating=True)
    assert all_differ(trained, evaluated)
    assert read(trained[-1])[1] == 3 * kind.messages
    where = "second instance" if kind.second_instance else "training instance"
    assert manifest(folder)["phases"][0]["evaluated_on"] == where
    alone, _, other = play(evaluating=False)
    assert (alone == trained) == kind.second_instance
    assert metric(folder, "agent.global") == metric(other, "agent.global") != []


def test_a_resumed_run_keeps_its_layout_and_repeats_no_episode(space, kind, dice):
    options, names = run_options(dice), (GAMBLER, kind.name)
    arguments = (*names, "-x", "episodes=24", "-x", "eval_every=5", *flags(options))
    faults = [space.write(f"fail at {dice.randrange(n, n + 8)}", "") for n in (4, 14)]
    folder = space.run(*arguments, "--checkpoint-every", 1e-6, status=1).folder
    for status, fault in zip((1, 0), faults, strict=True):
        fault.unlink()
        again = ("--checkpoint-every", 1e-6, "--transport", run_options(dice)["transport"])
        space.glue("run", "--resume", folder, *names, *again, status=status)
    trained, evaluated = column(folder, "return"), column(folder, "return", "evaluation")
    assert (len(trained), len(evaluated), len(layouts(trained + evaluated))) == (24, 40, 1)
    assert all_differ(trained, evaluated)
    assert len(set(metric(folder, "agent.global") + metric(folder, "agent.own"))) == 48
    if kind.resumes_exactly:
        assert tables(folder) == tables(space.run(*arguments).folder)


def test_seeds_of_a_loaded_agent_differ_on_the_layout_that_it_learned(space, kind, dice):
    arguments = (GAMBLER, kind.name, "-x", f"episodes={dice.randrange(5, 20)}")
    first = space.run(*arguments, *flags(run_options(dice))).folder
    learned = column(first, "return")
    space.glue("run", *arguments, "--load-agent", first, "--seeds", 2, "--out", "more")
    folders = [first, "more/seed-0", "more/seed-1"]
    assert column(folders[1], "return") != column(folders[2], "return")
    for folder in folders[1:]:
        assert layouts(returns := column(folder, "return")) == layouts(learned)
        assert all_differ(learned, returns)
    draws = [x for f in folders for name in ("own", "global") for x in metric(f, f"agent.{name}")]
    assert len(set(draws)) == len(draws) == 2 * len(folders) * len(learned)
    other = space.run(*arguments, "--load-agent", first, "--seed", 1000).folder
    assert layouts(column(other, "return")) != layouts(learned)


def test_a_seed_repeats_through_a_swap_and_another_seed_does_not(space, kind, dice):
    def play(seed, transport):
        options = {"seed": seed, "transport": transport, "out": f"{transport} {seed}"}
        with glue.launch(GAMBLER, part("cards:SeededSaving"), **options) as session:
            session.rl_init()
            before = session.rl_episodes(4).returns + session.rl_evaluate(4).returns
            session.swap(env=kind.name, texts=spaces_for(kind))
            after = session.rl_episodes(4).returns + session.rl_evaluate(4).returns
        assert len(layouts(before)) == len(layouts(after)) == 1
        assert layouts(before) != layouts(after)
        return before + after, tables(session.folder)

    seed = dice.randrange(1000)
    returns, files = play(seed, "inprocess")
    assert play(seed, dice.choice(["auto", "zmq"]))[1] == files
    assert all_differ(returns, play(seed + 1, "inprocess")[0])


@pytest.mark.parametrize("kind", SEEDABLE, indirect=True)
def test_gymnasium_copies_differ_and_repeat_whatever_the_workers(kind, dice):
    def play(seed, **options):
        with closing(glue.gym.make_vec(kind.name, 3, **spaces_for(kind), **options)) as envs:
            envs.reset(seed=seed)
            return [total for _ in range(7) for total in envs.step([0] * 3)[1] if total]

    seed = dice.randrange(1000)
    seeded = play(seed, workers=1)
    assert play(seed, workers=2) == play(seed, transport="inprocess") == seeded
    assert all_differ(seeded, play(None, workers=1), play(None, transport="inprocess"))


@pytest.mark.parametrize("kind", SEEDABLE, indirect=True)
def test_unseeded_gymnasium_environments_differ(kind):
    def play():
        with closing(glue.gym.make(kind.name, transport="inprocess", **spaces_for(kind))) as env:
            return [env.reset() and env.step(0)[1] for _ in range(4)]

    assert all_differ(play(), play())


@pytest.mark.parametrize(
    "kind", ["plain", "seeded", "global stream", "gymnasium", "dm_env", "c"], indirect=True
)
def test_task_seed_fixes_the_layout_of_every_copy(kind):
    def layouts_with(task_seed):
        with closing(glue.gym.make_vec(kind.name, 3, task_seed=task_seed, workers=1)) as envs:
            envs.reset(seed=5)
            returns = envs.step([0] * 3)[1]
            assert all_differ(returns)
            return layouts(returns)

    assert len(layouts_with(1)) == len(layouts_with(2) - layouts_with(1)) == 1


def test_a_task_with_no_chance_in_its_episodes_keeps_the_layout_of_its_task_seed(space):
    def layout(**options):
        with closing(glue.gym.make(part("cards:Fixed"), transport="inprocess", **options)) as env:
            return env.reset() and read(env.step(0)[1])[0]

    assert layout() == layout() != layout(task_seed=3) == layout(task_seed=3)


@pytest.mark.parametrize("task", ["DrawsItsLevel", "Unrepeatable"])
def test_evaluation_follows_what_no_seed_of_an_init_decides(space, task, any_transport):
    with glue.launch(GAMBLER, part(f"cards:{task}"), transport=any_transport) as session:
        session.rl_init()
        for _ in range(5):
            session.rl_env_message("again")
            returns = session.rl_episodes(2).returns + session.rl_evaluate(2).returns
            assert len({read(total)[:2] for total in returns}) == 1

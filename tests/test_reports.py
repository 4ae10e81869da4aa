"""Every figure of a report, worked out again from the CSV files with none of glue's code."""

import csv
import json
import math
from statistics import fmean, median

import numpy as np
import pytest

import glue
from glue.reports.analysis import analyse_all
from glue.reports.figures import fonts_for
from glue.reports.runs import collect

from .support import column, manifest, part, rows

NOISY = """
import glue, random
from gymnasium.spaces import Discrete

class Noisy(glue.Environment):
    '''Pays more as time goes on. Each seed has its own pace, and some may fail.'''
    def __init__(self, ends: bool = True, fails: bool = False, metrics: int = 1, gain: float = 1):
        self.ends, self.fails, self.metrics, self.gain = ends, fails, metrics, gain
    def env_init(self, seed):
        self.rng, self.count, self.age = random.Random(seed), 0, 0
        self.pace, self.doomed = self.rng.uniform(0.2, 2), self.fails and seed % 2
        return glue.TaskSpec(Discrete(1), Discrete(2), success=1, episodic=self.ends)
    def env_start(self, seed=None):
        self.left, self.count = self.rng.randint(3, 9), self.count + 1
        assert not (self.doomed and self.count == 30)
        return 0
    def env_step(self, action):
        self.left, self.age = self.left - 1, self.age + 1
        pay = self.gain * (self.pace * self.age / 1000 + self.rng.gauss(0, 0.05))
        return glue.Step(pay, 0, self.ends and not self.left)
    def env_metrics(self): return {f"m{n}": self.count + 1e-7 / 3 for n in range(self.metrics)}
"""


@pytest.fixture(autouse=True)
def noisy(space):
    space.write("noisy.py", NOISY)


def iqm(scores):
    drop = len(scores) // 4
    return fmean(sorted(scores)[drop : len(scores) - drop])


def interval(scores):
    """Over every resample, which is what 2,000 of them estimate."""
    indices = np.indices([len(scores)] * len(scores)).reshape(len(scores), -1).T
    return np.percentile(
        [iqm([scores[i] for i in each]) for each in indices], [1.5, 3.5, 96.5, 98.5]
    )


def whole_episodes(folder, phase):
    """Each with the steps by its end. This task ends all its episodes, so any other was cut."""
    own = [row for row in rows(folder) if int(row["phase"]) == phase]
    ends = np.cumsum([int(row["steps"]) for row in own])
    return [
        (number, int(end), float(row["return"]), int(row["episode"]))
        for number, (row, end) in enumerate(zip(own, ends, strict=True), start=1)
        if row["terminal"] == "1"
    ]


def solved_at(episodes, rule):
    returns = [total for _, _, total, _ in episodes]
    for count in range(1, len(returns) + 1):
        if rule(returns[max(0, count - 100) : count]):
            return episodes[count - 1][:2]
    return math.inf, math.inf


def finite(value):
    return value if math.isfinite(value) else None


def nine_in_ten(window):
    return sum(total >= 1 for total in window) >= 90


@pytest.mark.parametrize(
    ("arguments", "rule"),
    [
        (("-x", "steps=2000"), nine_in_ten),
        (("-x", "steps=2000", "-x", "mean_return=4"), lambda w: len(w) == 100 and fmean(w) >= 4),
        (("-x", "episodes=300", "-x", "until_solved=1", "-e", "fails=1"), nine_in_ten),
        (
            ("transfer", "-x", "steps=1000", "-x", "to=noisy.py", "-x", "to_params=gain=3"),
            nine_in_ten,
        ),
    ],
    ids=["step budget", "mean return", "failures and early stops", "transfer"],
)
def test_every_figure_of_a_report(space, arguments, rule):
    running = space.start(
        "run", "random", "noisy.py", *arguments, "-x", "eval_every=40", "--seeds", 5, "--out", "out"
    )
    running.communicate()
    folders = [f"out/seed-{seed}" for seed in range(5)]
    done = [manifest(folder)["outcome"] == "done" for folder in folders]
    assert any(done)
    assert all(done) == ("fails=1" not in arguments)
    summaries = json.loads(space.glue("report", "out", "--json").stdout)
    with open("out/summary.csv", newline="") as file:
        table = list(csv.DictReader(file))
    page, analyses = (
        (space.path / "out/report.html").read_text(),
        analyse_all(collect([space.path / "out"])),
    )
    assert len(summaries) == len(table) == 1 + ("transfer" in arguments)

    for phase, (summary, line, analysis) in enumerate(
        zip(summaries, table, analyses, strict=True), 1
    ):
        seeds = [whole_episodes(folder, phase) for folder in folders]
        worst = min(total for episodes in seeds for _, _, total, _ in episodes)
        scores = [
            fmean(e[2] for e in s[-100:]) if ok else worst
            for s, ok in zip(seeds, done, strict=True)
        ]
        times = [solved_at(s if ok else [], rule) for s, ok in zip(seeds, done, strict=True)]
        expected = {
            "seeds": 5,
            "failed": done.count(False),
            "iqm": pytest.approx(iqm(scores)),
            "solved": sum(math.isfinite(episodes) for episodes, _ in times),
            "median_episodes_to_solve": finite(median(episodes for episodes, _ in times)),
            "median_steps_to_solve": finite(median(steps for _, steps in times)),
        }
        assert expected["solved"] > 0
        assert {key: summary[key] for key in expected} == expected
        assert {key: float(line[key]) if line[key] else None for key in expected} == expected
        assert f"<td>{iqm(scores):.3g} [" in page
        bounds = interval(scores) + np.array([-1e-9, 1e-9, -1e-9, 1e-9])
        assert bounds[0] <= summary["iqm_low"] <= bounds[1]
        assert bounds[2] <= summary["iqm_high"] <= bounds[3]

        counts, evaluations = [], []
        for folder, episodes in zip(folders, seeds, strict=True):
            last = {episode for *_, episode in episodes[-100:]}
            metrics = [row for row in rows(folder, "metrics") if row["name"] == "env.m0"]
            counts.append(fmean(float(r["value"]) for r in metrics if int(r["episode"]) in last))
            own = {int(r["episode"]) for r in rows(folder) if int(r["phase"]) == phase}
            if played := [r for r in rows(folder, "evaluation") if int(r["episode"]) in own]:
                since = int(played[-1]["episode"]) - 100
                evaluations.append(
                    fmean(float(r["return"]) for r in played if int(r["episode"]) > since)
                )
        assert summary["metrics"]["env.m0"]["final"] == pytest.approx(median(counts))
        assert summary["metrics"]["evaluation return"]["final"] == pytest.approx(
            median(evaluations)
        )

        for axis, curve in enumerate((analysis.by_episode, analysis.by_step)):
            edges = [0, *curve.x]
            assert len(curve.mean.value) == len(curve.x) > 1
            for point, mean in enumerate(curve.mean.value):
                bins = [
                    [e[2] for e in s if edges[point] < e[axis] <= edges[point + 1]] for s in seeds
                ]
                assert mean == pytest.approx(fmean(fmean(each) for each in bins if each))


def test_a_task_that_never_ends_gets_a_budget_and_is_scored_by_reward_per_step(space):
    result = space.run("random", "noisy.py", "-e", "ends=no")
    assert "No episode ended in 100,000 steps" in result.stdout
    blocks = rows(result.folder, "rewards")
    assert sum(float(row["reward"]) for row in blocks) == pytest.approx(
        *column(result.folder, "return")
    )
    score = sum(float(r["reward"]) for r in blocks if int(r["total_steps"]) > 90_000) / 10_000
    assert f"{score:.4g}" in next(line for line in result.stdout.splitlines() if "per step" in line)
    [analysis] = analyse_all(collect([result.folder]))
    assert (analysis.summary.unit, analysis.summary.iqm) == (
        "reward per step",
        pytest.approx(score),
    )
    pace = score / 95
    assert analysis.by_step.x[-1] == 100_000
    assert analysis.by_step.mean.value == pytest.approx(
        pace * (analysis.by_step.x - 500) / 1000, abs=0.02
    )
    assert "per step" in space.glue("report", result.folder).stdout


def test_an_episode_that_a_budget_cuts_short_solves_nothing_and_is_marked(space):
    rule = ("-x", "mean_return=-150", "-x", "window=2", "-x", "until_solved=true")
    result = space.run("random", "gym:MountainCar-v0", "-x", "steps=401", *rule)
    [summary] = json.loads(space.glue("report", result.folder, "--json").stdout)
    assert (summary["iqm"], summary["solved"]) == (-200, 0)
    assert ["return", "-200", "-200"] in [line.split() for line in result.stdout.splitlines()]
    assert glue.load_results(result.folder)["cut"].tolist() == [False, False, True]
    exact = space.run("random", "gym:MountainCar-v0", "-x", "steps=400").folder
    assert not glue.load_results(exact)["cut"].any()


def test_gymnasiums_threshold_is_on_the_mean(space):
    folder = space.run(
        "smdp-planner", "gym:FrozenLake-v1", "-x", "episodes=3000", "-x", "until_solved=on"
    ).folder
    returns = column(folder, "return")
    assert (len(returns) < 3000, sum(returns[-100:])) == (True, 70)


def test_an_experiment_of_ones_own_gets_the_tasks_rule_or_declares_one(space):
    with glue.launch("random", part("tasks:Walk"), out="out") as session:
        session.rl_init()
        with pytest.raises(glue.ParameterError, match="does not say what counts"):
            session.rl_episodes(1, until_solved=True)
        session.rl_criterion(success=0, window=10)
        assert (len(session.rl_episodes(50, until_solved=True).steps), session.rl_solved()) == (
            9,
            9,
        )
        session.swap(env="chain", params={"layout": "111"})
        session.rl_episodes(5)
    walk, chain = (each.summary for each in analyse_all(collect([session.folder])))
    assert (walk.solved, walk.median_steps_to_solve) == (1, 27)
    assert (chain.solved, chain.criterion) == (0, "a return of 1 in 90 of 100 episodes")


def test_the_closing_summary_of_each_phase_with_a_thousand_metrics(space):
    onward = ("-x", "to=noisy.py", "-x", "to_params=metrics=2", "-x", "episodes=200")
    said = space.run("random", "noisy.py", "transfer", "-e", "metrics=1000", *onward).stdout
    lines = [line.split() for line in said.splitlines()]
    assert lines.count(["env.m1", "50.5", "150.5"]) == 2
    assert lines.count(["env.m999", "50.5", "150.5"]) == 1


def test_identical_seeds_are_named_and_have_no_interval(space):
    arguments = (part("players:Diary"), part("tasks:Walk"), "-x", "episodes=3", "--seeds", 3)
    said = space.glue("run", *arguments, "--out", "out").stdout
    assert "3 (identical seeds)" in said
    [summary] = json.loads(space.glue("report", "out", "--json").stdout)
    assert (summary["identical"], summary["iqm_low"], summary["iqm_high"]) == (True, None, None)


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        ("run.json", lambda text: text[:50]),
        ("run.json", lambda text: text.replace('"format": 2', '"format": 99')),
        ("episodes.csv", lambda text: text[: text.index("\n3,") + 1]),
        ("episodes.csv", lambda text: text[:-9]),
        ("metrics.csv", lambda text: "\0" * 100),
    ],
    ids=range(5),
)
def test_a_damaged_run_is_named_and_the_rest_are_reported(space, file, damage):
    space.glue("run", "random", "noisy.py", "-x", "episodes=5", "--seeds", 3, "--out", "out")
    path = space.path / "out/seed-1" / file
    path.write_text(damage(path.read_text()))
    result = space.glue("report", "out", "--json")
    [summary] = json.loads(result.stdout)
    sound = [fmean(column(f"out/seed-{seed}", "return")) for seed in (0, 2)]
    assert (summary["seeds"], summary["iqm"]) == (2, pytest.approx(fmean(sound)))
    assert f"seed-1/{file}" in result.stderr
    assert f"seed-1/{file}" in (space.path / "out/report.html").read_text()


def test_a_letter_that_no_font_has_costs_one_line(space):
    assert fonts_for(["ε-greedy, é"]) == (["DejaVu Sans"], set())
    label = "\U00017000"  # Tangut
    agents = f'[{{name = "random", label = "{label}"}}]'
    space.write("s.toml", f'seeds = 1\nagents = {agents}\nenvironments = "chain"')
    said = space.glue("study", "s.toml").stderr.splitlines()
    assert len(said) == len(fonts_for([label]).missing)


def test_a_seed_that_ends_no_episode_is_not_given_a_score(space):
    space.write("pole.py", NOISY.replace("self.ends and not", "self.pace > 1 and not"))
    said = space.glue("run", "random", "pole.py", "-x", "steps=100", "--seeds", 5, "--out", "out")
    endless = sum(len(rows(f"out/seed-{seed}")) == 1 for seed in range(5))
    assert 0 < endless < 5
    assert f"none: {endless} of the seeds stayed in one episode" in said.stdout


def test_nor_is_one_that_learns_never_to_fall(space):
    space.write("pole.py", NOISY.replace("self.ends and not", "self.count < 9 and not"))
    result = space.run("random", "pole.py", "-x", "steps=1000")
    assert f"cut short at step {int(column(result.folder, 'steps')[-1])}," in result.stdout
    [summary] = json.loads(space.glue("report", result.folder, "--json").stdout)
    assert (summary["iqm"], summary["unscored"]) == (None, 1)


def test_a_seed_that_a_study_has_not_run_is_named_and_not_scored(space):
    space.write("s.toml", 'seeds = 2\nagents = "random"\nenvironments = "wall"')
    space.glue("study", "s.toml")
    next(space.path.glob("runs/s/*/seed-1")).rename("elsewhere")
    result = space.glue("report", "runs/s", "--json")
    assert "random on wall has not run seed 1" in result.stderr
    assert [(each["seeds"], each["failed"]) for each in json.loads(result.stdout)] == [(1, 0)]


def test_every_table_of_a_transfer_has_its_phase(space):
    budget = ("-x", "episodes=2", "-x", "eval_every=2", "-x", "eval_episodes=2")
    folder = space.run("random", "noisy.py", "transfer", "-x", "to=noisy.py", *budget).folder
    for table in ("episodes", "evaluation", "metrics"):
        assert glue.load_results(folder, table=table)["phase"].tolist() == [1, 1, 2, 2]

"""Each check is proved by a component that is broken on purpose."""

import pytest

from glue.checks import agents, environments
from glue.checks.suite import verdicts
from glue.processes.names import registered

from .support import foreign, part

# A Python component gets these from glue itself, so only a foreign one can be wrong in them.
FOREIGN = {"refusals", "lane", "speed"}
# A task that no seed repeats must fail each check that compares two walks, and so on.
SPREADING = {"same seed", "values", "init again", "cut-off"}


def statuses(name, timeout=30, **texts):
    return {verdict.name: verdict.status for verdict in verdicts(name, texts, timeout)}


def failed(found):
    return {name for name, status in found.items() if status == "FAILED"}


@pytest.mark.parametrize(
    ("component", "flaw"),
    [
        *(("Task", c.name) for c in environments.CHECKS if c.name not in FOREIGN),
        *(("Player", c.name) for c in agents.CHECKS if c.name not in FOREIGN),
        ("Task", "handshake"),
    ],
)
def test_a_flaw_fails_its_own_check(space, component, flaw):
    found = failed(statuses(part(f"flawed:{component}"), flaw=flaw))
    assert flaw in found if flaw in SPREADING else found == {flaw}


@pytest.mark.parametrize("component", ["Task", "Player"])
def test_with_no_flaw_every_check_passes(space, component):
    assert set(statuses(part(f"flawed:{component}"), flaw="none").values()) == {"passed"}


@pytest.mark.parametrize("role", ["environment", "agent"])
def test_a_program_that_refuses_nothing_and_claims_a_lane(space, role):
    found = statuses(foreign(role, "boasts"))
    assert {"refusals", "lane"} <= failed(found)
    assert found["save"] == found["telepathy"] == "not exercised"


def test_what_a_spec_disclaims_is_not_exercised(space):
    assert statuses(part("flawed:Task"), flaw="disclaimed")["same seed"] == "not exercised"


def test_a_hang_fails_with_advice(space):
    result = space.glue("check", part("flawed:Task"), "-p", "flaw=hang", "--timeout", 0.5, status=1)
    assert "no reply within 0.5 s" in result.stdout
    assert "To mend: " in result.stdout


@pytest.mark.parametrize(
    "name", [*registered("environment"), *registered("agent"), "gym:CartPole-v1"]
)
def test_the_built_in_components_pass(space, name):
    assert [verdict for verdict in verdicts(name, {}, 60) if verdict.status == "FAILED"] == []

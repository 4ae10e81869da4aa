"""Each check is proved by a component that is broken on purpose."""

import pytest

from glue.checks.agents import AgentSuite
from glue.checks.environments import EnvironmentSuite
from glue.checks.verdicts import verdicts
from glue.components.handle import Options
from glue.components.refs import registered

from .support import foreign, part

# A Python component gets these from glue itself, so only a foreign one can be wrong in them.
FOREIGN = {"refusals", "lane", "stream", "spelling", "speed"}
# A task that no seed repeats must fail each check that compares two walks, and so on.
SPREADING = {"same seed", "values", "init again", "cut-off"}


def statuses(name, timeout=30, **cli_params):
    return {
        verdict.name: verdict.status for verdict in verdicts(name, timeout, Options(cli_params))
    }


def failed(found):
    return {name for name, status in found.items() if status == "FAILED"}


@pytest.mark.parametrize(
    ("component", "flaw"),
    [
        *(("Task", c.name) for c in EnvironmentSuite.checks() if c.name not in FOREIGN),
        *(("Player", c.name) for c in AgentSuite.checks() if c.name not in FOREIGN),
        ("Task", "handshake"),
    ],
)
def test_a_flaw_fails_its_own_check(space, component, flaw):
    found = failed(statuses(part(f"flawed:{component}"), flaw=flaw))
    assert flaw in found if flaw in SPREADING else found == {flaw}


@pytest.mark.parametrize("component", ["Task", "Player"])
def test_with_no_flaw_every_check_passes(space, component):
    found = statuses(part(f"flawed:{component}"), flaw="none")
    assert found.pop("stream") == "not exercised"
    assert set(found.values()) == {"passed"}


@pytest.mark.parametrize("role", ["environment", "agent"])
def test_a_program_that_refuses_nothing_and_claims_shortcuts(space, role):
    found = statuses(foreign(role, "boasts"))
    assert {"refusals", "lane", "stream"} <= failed(found)
    assert ("spelling" in failed(found)) == (role == "environment")
    assert found["save"] == found["telepathy"] == "not exercised"


def test_what_a_spec_disclaims_is_not_exercised(space):
    assert statuses(part("flawed:Task"), flaw="disclaimed")["same seed"] == "not exercised"


@pytest.mark.quick
def test_a_hang_fails_with_advice(space):
    result = space.glue("check", part("flawed:Task"), "-p", "flaw=hang", "--timeout", 0.5, status=1)
    assert "no reply within the timeout of 0.5 s" in result.stdout
    assert result.stdout.count("To mend: ") == 1


@pytest.mark.parametrize(
    "name", [*registered("environment"), *registered("agent"), "gym:CartPole-v1"]
)
def test_the_built_in_components_pass(space, name):
    assert [
        verdict for verdict in verdicts(name, 60, Options()) if verdict.status == "FAILED"
    ] == []

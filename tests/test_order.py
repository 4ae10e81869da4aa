"""Random calls, against the table of legal order: the caller's side and the component's agree."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from glue.agents.random_agent import RandomAgent
from glue.core.checked import CheckedAgent, CheckedEnvironment
from glue.core.errors import OrderError
from glue.core.interfaces import capabilities_of
from glue.core.status import RunStatus
from glue.environments.chains import NChain
from glue.protocol.caller import Caller
from glue.protocol.component_handlers import AgentHandlers, EnvironmentHandlers
from glue.protocol.dispatcher import DirectLink, Dispatcher, handlers_of
from glue.protocol.proxies import AgentProxy, EnvironmentProxy

pytestmark = pytest.mark.quick

SPEC = NChain(2).env_init(0)


def both_sides(make, checked, handlers, proxy):
    capabilities = capabilities_of(type(make()))
    served = handlers(checked(make(), capabilities, RunStatus()))
    link = DirectLink(Dispatcher(handlers_of(served, "env_", "agent_")))
    return checked(make(), capabilities, RunStatus()), proxy(Caller(link))


def expect(legal, *calls):
    for call, arguments in calls:
        if legal:
            call(*arguments)
        else:
            with pytest.raises(OrderError):
                call(*arguments)


@given(st.lists(st.sampled_from(["init", "start", "step", "save"]), max_size=30))
def test_an_environment_takes_calls_only_in_order(verbs):
    local, remote = both_sides(
        lambda: NChain(2), CheckedEnvironment, EnvironmentHandlers, EnvironmentProxy
    )
    initialised, steps_left = False, 0
    for verb in verbs:
        legal = {"init": True, "step": steps_left > 0}.get(verb, initialised)
        arguments = (0,) if verb in ("init", "step") else ()
        expect(
            legal, (getattr(local, verb), arguments), (getattr(remote, f"env_{verb}"), arguments)
        )
        if legal:
            initialised = True
            steps_left = {"init": 0, "start": 2, "step": steps_left - 1, "save": steps_left}[verb]


@given(st.lists(st.sampled_from(["init", "start", "step", "end"]), max_size=30))
def test_an_agent_takes_calls_only_in_order(verbs):
    local, remote = both_sides(RandomAgent, CheckedAgent, AgentHandlers, AgentProxy)
    given = {
        "init": (SPEC, 0),
        "start": (0, None),
        "step": (0.0, 0, None),
        "end": (0.0, 0, True, None),
    }
    initialised = playing = False
    for verb in verbs:
        legal = {"init": True, "start": initialised}.get(verb, playing)
        expect(
            legal,
            (getattr(local, verb), given[verb]),
            (getattr(remote, f"agent_{verb}"), given[verb]),
        )
        if legal:
            initialised, playing = True, verb in ("start", "step")

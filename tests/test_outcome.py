"""The outcome machine, under any order of events and whatever the host is doing."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glue.core.errors import (
    CallTimeoutError,
    FailedError,
    LostError,
    OrderError,
    ParameterError,
    StoppedError,
    StorageError,
)
from glue.core.status import AGENT, ENVIRONMENT, GO, NOBODY, STOP_NOW, RunStatus
from glue.runs.outcome import Actions, OutcomeMachine

pytestmark = pytest.mark.quick

ROLES = ("agent", "environment", "experiment")
FAULTS = (FailedError, LostError, OrderError, StorageError)
MOVES = {
    "running": {"done", "interrupted", "failed"},
    "done": {"interrupted", "failed"},
    "interrupted": {"failed"},
    "failed": set(),
}

errors = st.tuples(
    st.sampled_from([*FAULTS, ParameterError, StoppedError]), st.sampled_from([*ROLES, None])
)
activities = st.tuples(st.sampled_from([NOBODY, AGENT, ENVIRONMENT]), st.booleans(), st.booleans())
events = st.lists(
    st.one_of(
        st.tuples(st.sampled_from(["finished", "signalled", "killed"])),
        st.tuples(st.just("introduced"), st.sampled_from(ROLES)),
        st.tuples(st.sampled_from(["failed", "call_failed"]), errors),
        st.tuples(st.just("exited"), st.sampled_from(ROLES), st.booleans(), st.booleans()),
        st.tuples(st.just("tick"), st.sampled_from([0.05, 1, 5])),
        st.tuples(st.just("activity"), activities),
    ),
    max_size=12,
)


class Run:
    """A machine whose host is the agent's process."""

    def __init__(self, timeout=None, introduced=(), text="something"):
        self.status, self.text = RunStatus(), text
        self.machine = OutcomeMachine(self.status, "agent", timeout)
        for role in ROLES:
            self.machine.started(role == "agent", role)
        for role in introduced:
            self.machine.introduced(role)

    def send(self, name, *arguments):
        machine = self.machine
        match name, *arguments:
            case "activity", activity:
                return self.does(*activity)
            case "failed" | "call_failed", (kind, role):
                call = ["rl_step"] * (name == "call_failed")
                return getattr(machine, name)(kind(self.text, role=role), *call)
            case "exited", role, expected, clean:
                fault = None if expected else LostError(self.text)
                return machine.exited(role == "agent", role, fault, clean)
        return getattr(machine, name)(*arguments)

    def does(self, turn=NOBODY, finishing=False, unsaved=False):
        self.status.turn, self.status.finishing, self.status.unsaved = turn, finishing, unsaved
        self.status.serial += 1

    def wait(self, seconds):
        """The signals that fall due meanwhile."""
        ticks = (self.machine.tick(0.05) for _ in range(round(seconds / 0.05)))
        return list(dict.fromkeys(actions.signal for actions in ticks if actions.signal))

    def verdict(self):
        failure = self.machine.failure
        blame = failure and (failure.kind, failure.role, failure.call)
        return self.machine.outcome, blame, self.machine.is_over, self.status.stop


def after(history, **settings):
    run = Run(**settings)
    for event in history:
        run.send(*event)
    return run


@settings(max_examples=500)
@given(events)
def test_outcomes_move_one_way_and_the_first_fault_stands(history):
    run = Run(timeout=2)
    for event in history:
        outcome, failure = run.machine.outcome, run.machine.failure
        run.send(*event)
        assert run.machine.outcome in {outcome, *MOVES[outcome]}
        assert failure in (None, run.machine.failure)
        assert (run.machine.outcome == "failed") == (run.machine.failure is not None)
        assert (run.machine.outcome == "running") == (run.status.stop == GO)
        assert not isinstance(run.machine.failure, StoppedError)


@given(events, st.sampled_from(["", "its connection closed", "the run was stopped"]))
def test_no_decision_depends_on_the_text_of_a_message(history, text):
    assert after(history, text=text).verdict() == after(history).verdict()


@given(events, st.sampled_from(FAULTS), st.sampled_from(ROLES[:2]))
def test_a_fault_of_a_component_is_never_reported_as_success(history, kind, role):
    run = after(history)
    assert run.send("call_failed", (kind, role)) is True
    run.send("finished")
    assert run.machine.outcome == "failed"


@settings(max_examples=300)
@given(events, st.sampled_from([NOBODY, AGENT, ENVIRONMENT]))
def test_a_stopped_run_with_nothing_to_save_ends_even_if_its_host_hangs(history, turn):
    run = after([*history, ("signalled",)])
    run.does(turn)
    if run.machine.outcome != "done":
        assert "kill" in run.wait(7) or run.machine.is_over
        assert run.status.stop == STOP_NOW


@given(events, st.sampled_from(["update", "save"]))
def test_the_agent_gets_as_long_as_it_needs_to_be_saved(history, work):
    run = after(event for event in history if event[:2] != ("exited", "agent"))
    run.does(AGENT, finishing=work == "save", unsaved=True)
    run.send("signalled")
    assert run.wait(20) == []
    assert not run.machine.is_over


@pytest.mark.parametrize(
    ("history", "outcome", "blame"),
    [
        ([("exited", "experiment", False, True)], "done", None),
        ([("exited", "experiment", False, False)], "failed", ("lost", "experiment", "run")),
        ([("exited", "environment", True, False)], "running", None),
        ([("exited", "agent", False, True)], "failed", ("lost", "agent", "start-up")),
        ([("finished",), ("exited", "agent", False, True)], "done", None),
        ([("signalled",), ("exited", "environment", False, False)], "interrupted", None),
        ([("signalled",), ("finished",)], "interrupted", None),
        ([("finished",), ("killed",), ("exited", "agent", False, False)], "done", None),
        ([("activity", (NOBODY, True, True)), ("finished",), ("killed",)], "interrupted", None),
        ([("call_failed", (OrderError, None))], "running", None),
        ([("call_failed", (ParameterError, "agent"))], "running", None),
        ([("call_failed", (StorageError, None))], "failed", ("storage", None, None)),
    ],
)
def test_who_is_at_fault(history, outcome, blame):
    assert after(history, introduced=ROLES).verdict()[:2] == (outcome, blame)


def test_before_its_handshake_an_experiment_survives_nothing():
    run = after([("call_failed", (OrderError, None))])
    assert run.verdict()[:2] == ("failed", ("order", "experiment", "rl_step"))
    run = after([("exited", "experiment", False, True)])
    assert str(run.machine.failure) == "experiment (start-up): something before its handshake"


def test_one_long_call_of_the_hosted_role_times_out_and_many_short_ones_do_not():
    run = Run(timeout=1, introduced=ROLES)
    for turn, seconds in [(AGENT, 0.9), (AGENT, 0.9), (ENVIRONMENT, 9), (NOBODY, 9)]:
        run.does(turn, unsaved=True)
        run.wait(seconds)
    assert run.machine.outcome == "running"
    run.does(AGENT, unsaved=True)
    run.wait(2)
    assert isinstance(run.machine.failure, CallTimeoutError)
    assert run.machine.is_over


def test_a_host_that_is_stuck_in_its_environment_is_terminated_and_then_killed():
    run = Run(introduced=ROLES)
    run.does(ENVIRONMENT, unsaved=True)
    run.send("signalled")
    assert [run.wait(seconds) for seconds in (1.9, 3, 2)] == [
        [],
        ["terminate"],
        ["terminate", "kill"],
    ]


def test_a_finished_run_says_once_that_a_process_lingers_and_leaves_it_alone():
    run = after([("tick", 60), ("activity", (NOBODY, True, False)), ("finished",)])
    assert {run.send("tick", 1) for _ in range(9)} == {Actions()}
    run.does()
    [(notice, signal)] = filter(any, (run.send("tick", 1) for _ in range(60)))
    assert ("waiting for a process to exit" in notice, signal) == (True, None)

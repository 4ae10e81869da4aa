"""How a run ends. This is the only place that decides it, and it does no I/O.

    running  ->  done           the experiment finished
    running  ->  interrupted    a signal came
    done     ->  interrupted    it was killed before the agent was saved
    any      ->  failed         there was a fault

The first fault is the run's failure, since later ones follow from it. An exit is a fault unless
glue asked for it, or it is the clean exit of a process that has finished its work. Once a run is
interrupted or has failed, the host is told to stop. It then gets as long as it takes to save the
agent, and otherwise only a moment.

Events come from the launcher. What the host is doing is read from the run's status.
"""

from typing import Literal, NamedTuple

from ..core.errors import CallTimeoutError, GlueError, Role, StoppedError, StorageError, UsageError
from ..core.status import AGENT, ENVIRONMENT, STOP_BETWEEN_EPISODES, STOP_NOW, RunStatus
from ..results.manifest import Outcome

_TO_END_THE_EPISODE = 1.0
_TO_END_THE_CALL = 2.0
_TO_CLOSE_AFTER_A_FAILURE = 0.7
_TO_HEED_TERMINATE = 4.0
_LINGERING = "a process to exit, which a thread that it started may be preventing"
_TO_STOP = "Ctrl-C twice stops at once."
_TURNS: dict[Role | None, int] = {"agent": AGENT, "environment": ENVIRONMENT}


class Actions(NamedTuple):
    """What the launcher is to do now: tell the user something, or signal the host."""

    notice: str = ""
    signal: Literal["terminate", "kill"] | None = None


def may_give_up_call(status: RunStatus) -> bool:
    """Whether the host is to stop waiting for a component. An agent left in a call cannot save."""
    is_owed_time = status.finishing or (status.unsaved and status.turn == AGENT)
    return status.stop == STOP_NOW and not is_owed_time


class OutcomeMachine:
    """`hosted` is the role that runs in the host's own process, where no handle can time it out."""

    def __init__(self, status: RunStatus, hosted: Role | None, timeout: float | None) -> None:
        self.outcome: Outcome = "running"
        self.failure: GlueError | None = None
        self._status, self.hosted, self._timeout = status, hosted, timeout
        self._introduced: set[Role] = set()
        self._host_runs = self._experiment_runs = self.was_killed = False
        self._may_save = True
        self._announced: set[str] = set()
        self._now = self._call_began = self._stop_began = self._episode_from = self._last_busy = 0.0
        self._call = status.current_call()
        self._update_at_stop: tuple[int, ...] | None = None

    def started(self, is_host: bool, role: Role | None) -> None:
        self._host_runs |= is_host
        self._experiment_runs |= role == "experiment"

    def introduced(self, role: Role) -> None:
        self._introduced.add(role)

    def call_failed(self, error: GlueError, call: str | None) -> bool:
        """A call from the experiment ended in `error`. Returns whether that ends the session.

        A refusal does not, and nor does a mistake in the call itself, which this attributes.
        """
        is_refusal = isinstance(error, UsageError)
        is_glues_own = isinstance(error, StoppedError | StorageError)
        if not (error.role or is_refusal or is_glues_own):
            self._status.add_position(error.at("experiment", call))
        is_survivable = is_refusal or (error.role == "experiment" and not is_glues_own)
        if is_survivable and "experiment" in self._introduced:
            return False
        self.failed(error)
        return True

    def failed(self, error: GlueError) -> None:
        """Something went wrong that the run cannot survive. Being stopped is no such fault."""
        if self.failure is None and not isinstance(error, StoppedError):
            self.failure = error
            self._become("failed")

    def finished(self) -> None:
        """The experiment has done all that it meant to."""
        if self.outcome == "running":
            self._become("done")

    def exited(
        self, is_host: bool, role: Role | None, fault: GlueError | None, clean: bool
    ) -> None:
        """`fault` tells how the process exited, and is None if glue had asked it to."""
        if is_host:
            self._host_runs = self._may_save = False
        self._experiment_runs &= role != "experiment"
        if fault is None or self.was_killed or self.outcome == "interrupted":
            return
        if clean and role == "experiment" and role in self._introduced:
            self.finished()
        elif not (clean and is_host and self.outcome != "running"):
            self.failed(self._status.add_position(self._attribute_exit(fault, role)))

    def signalled(self) -> None:
        """The user wants it to stop: at the end of this episode if that comes soon."""
        if self.outcome == "running":
            self._become("interrupted")

    def killed(self) -> None:
        """The user will not wait, and so every process is about to be killed."""
        self.was_killed = True
        if self.outcome == "running" or (self.outcome == "done" and self._status.unsaved):
            self._become("interrupted")

    def tick(self, seconds: float) -> Actions:
        """So much time has passed."""
        self._now += seconds
        self._status.wake = 1
        self._time_the_call()
        if self.outcome in ("interrupted", "failed"):
            return self._stop_the_host()
        if self.outcome == "running" or self._status.finishing or self.is_over:
            self._last_busy = self._now
        # What lingers may be writing the user's own files, so it is not for glue to end.
        return self._announce(_LINGERING if self._now - self._last_busy > _TO_END_THE_CALL else "")

    @property
    def is_over(self) -> bool:
        """Whether nothing more is waited for, so that any process still there can be ended."""
        if self.outcome == "failed" and not self._is_busy():
            allowed = _TO_CLOSE_AFTER_A_FAILURE + _TO_HEED_TERMINATE * self._owes_a_save()
            if self._now - self._last_busy > allowed:
                return True
        awaits_experiment = self._experiment_runs and self.outcome in ("running", "done")
        return not (self._host_runs or awaits_experiment)

    @property
    def time_to_exit(self) -> tuple[float, float]:
        """Once it is over: the seconds until a process is terminated, and then until a kill."""
        return (0.1, 0.3) if self.failure else (2, 3)

    def _become(self, outcome: Outcome) -> None:
        self.outcome, status = outcome, self._status
        status.stop = STOP_BETWEEN_EPISODES if outcome == "interrupted" else STOP_NOW
        status.wake = 1
        self._stop_began = self._episode_from = self._last_busy = self._now
        self._update_at_stop = status.current_call() if status.turn == AGENT else None

    def _attribute_exit(self, fault: GlueError, role: Role | None) -> GlueError:
        if role is None:
            return fault
        if role not in self._introduced:
            fault.message += " before its handshake"
            return fault.at(role, "start-up")
        return fault.at(role, "run" if role == "experiment" else self._status.latest_call(role))

    def _time_the_call(self) -> None:
        status, role = self._status, self.hosted
        if (call := status.current_call()) != self._call or status.turn != _TURNS.get(role):
            self._call, self._call_began = call, self._now
        elif role and self._timeout and self._now - self._call_began > self._timeout:
            error = CallTimeoutError.after(self._timeout).at(role, status.latest_call(role))
            self.failed(status.add_position(error))
            if role == "agent" or status.finishing:
                self._may_save = False

    def _stop_the_host(self) -> Actions:
        now, failed = self._now, self.outcome == "failed"
        patience = _TO_CLOSE_AFTER_A_FAILURE if failed else _TO_END_THE_CALL
        if self._owes_a_save() and self._status.current_call() == self._update_at_stop:
            self._episode_from = now  # the episode still gets its time, after a long update
        if now - self._episode_from > _TO_END_THE_EPISODE:
            self._status.stop = STOP_NOW
        if self._is_busy():
            self._last_busy = now
            return self._announce(self._work() if now - self._stop_began > patience else "")
        if self._host_runs and (self._owes_a_save() or not failed):
            # It may be stuck in an environment of its own process, which terminating breaks out of.
            if now - self._last_busy > patience + _TO_HEED_TERMINATE:
                return Actions(signal="kill")
            if now - self._last_busy > patience:
                return Actions(signal="terminate")
        return Actions()

    def _owes_a_save(self) -> bool:
        return self._may_save and bool(self._status.unsaved)

    def _is_busy(self) -> bool:
        """Whether the host is doing work that is worth waiting for."""
        status = self._status
        if self._owes_a_save():
            return bool(status.finishing) or status.turn != ENVIRONMENT
        return bool(status.finishing) and self.outcome != "failed"  # cleanups, after Ctrl-C

    def _work(self) -> str:
        status = self._status
        if status.turn == AGENT and not status.finishing:
            return f"the agent to finish {status.latest_call('agent')}, so that it can be saved"
        return "the agent to be saved" if self._owes_a_save() else "the components to clean up"

    def _announce(self, what: str) -> Actions:
        if not what or what in self._announced:
            return Actions()
        self._announced.add(what)
        if self.outcome == "interrupted":
            return Actions(f"glue is waiting for {what}; another Ctrl-C stops at once.")
        so_far = "has failed" if self.failure else "is done"
        return Actions(f"The run {so_far}, and glue is waiting for {what}; {_TO_STOP}")

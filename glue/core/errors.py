"""The closed list of things that go wrong. Each error says which side is at fault, and where."""

import difflib
import os
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

Role = Literal["agent", "environment", "experiment"]

_LAYERS = ("core", "protocol", "transport", "adapters", "components", "runs", "system")
HIDDEN_FRAMES = (*(os.path.join(Path(__file__).parents[1], n, "") for n in _LAYERS), "<frozen ")


class GlueError(Exception):
    """The base of every error that glue reports; `kind` is its name on the wire."""

    kind: ClassVar[str]

    def __init__(self, message: str, *, role: Role | None = None, detail: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.role = role
        self.detail = detail
        self.call: str | None = None
        self.episode: int | None = None
        self.step: int | None = None

    def at(self, role: Role, call: str | None = None) -> Self:
        self.role, self.call = role, call
        return self

    def __str__(self) -> str:
        place = [self.call] if self.call else []
        if self.episode is not None:
            place.append(f"episode {self.episode}, step {self.step}")
        who = f"{self.role or 'glue'} ({', '.join(place)})" if place else self.role
        headline = f"{who}: {self.message}" if who else self.message
        return f"{headline}\n{self.detail}".rstrip()


class UsageError(GlueError):
    """The request cannot work as given. Nothing is broken."""


class ParameterError(UsageError):
    """A name or a parameter is unknown, or its value is not allowed."""

    kind = "parameter"


class IncompatibleError(UsageError):
    """An agent cannot work on this task."""

    kind = "incompatible"


class UnsupportedError(UsageError):
    """A component lacks the capability that a call needs."""

    kind = "unsupported"


class EpisodeEndedError(UsageError):
    """A trainer has called `reset` before its episode was over."""

    kind = "ended"


class FinishedError(UsageError):
    """A trainer's `train` has returned, so it can take no more steps of training."""

    kind = "finished"


class PausedError(UsageError):
    """Ctrl-C has ended a call of a script's, and its session goes on."""

    kind = "paused"

    def __init__(self, message: str = "the call was interrupted", **keywords: Any) -> None:
        super().__init__(message, **keywords)


class VersionError(GlueError):
    kind = "version"


class ProtocolError(GlueError):
    kind = "protocol"


class OrderError(GlueError):
    kind = "order"


class BadValueError(GlueError):
    kind = "value"


class LimitError(GlueError):
    kind = "limit"


class BusyError(GlueError):
    kind = "busy"


class FailedError(GlueError):
    kind = "failed"


class LostError(GlueError):
    kind = "lost"


class CallTimeoutError(GlueError):
    kind = "timeout"

    @classmethod
    def after(cls, seconds: float) -> Self:
        return cls(f"no reply within the timeout of {seconds:g} s")


class StorageError(GlueError):
    kind = "storage"


class StoppedError(GlueError):
    kind = "stopped"


KINDS: dict[str, type[GlueError]] = {
    error.kind: error
    for error in (*GlueError.__subclasses__(), *UsageError.__subclasses__())
    if error is not UsageError
}

# sys.exit() in a component is a failure like any other.
COMPONENT_FAULTS = (Exception, SystemExit)


def explain(error: BaseException) -> GlueError:
    """Turn whatever a component raised into a GlueError that carries the user's own traceback."""
    if isinstance(error, GlueError):
        return error
    if isinstance(error, SystemExit):
        message = f"exited with status {error.code or 0}"
    else:
        message = f"raised {type(error).__name__}: {error}"
    failure = FailedError(message, detail=user_traceback(error))
    failure.__cause__ = error
    return failure


@contextmanager
def attributed_to(role: Role | None) -> Iterator[None]:
    """Whatever the body raises is a fault of this role as it starts up."""
    try:
        yield
    except COMPONENT_FAULTS as error:
        failure = explain(error)
        if role:
            failure.at(role, None if isinstance(failure, ParameterError) else "start-up")
        raise failure  # noqa: B904 - explain() sets the cause


@contextmanager
def reported_to(report: Callable[[GlueError], object]) -> Iterator[None]:
    """An error in the body is reported, and does not stop the work that follows."""
    try:
        yield
    except GlueError as error:
        report(error)


def user_traceback(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [each for each in report.stack if not each.filename.startswith(HIDDEN_FRAMES)]
    return "".join(report.format())


def printable(text: str) -> str:
    """Text that can be encoded, though it may quote a file name that cannot."""
    return text.encode(errors="backslashreplace").decode()


def listing(words: Sequence[str], most: int = 5) -> str:
    """Some words for one line of a message, however many there are."""
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def nearest(word: str, known: Iterable[str]) -> str:
    """The end of a sentence about an unknown word: its nearest match, or all there is."""
    choices = sorted(known)
    folded = {choice.lower(): choice for choice in choices}
    if match := difflib.get_close_matches(word.lower(), folded, n=1, cutoff=0.5):
        return f"did you mean {folded[match[0]]!r}?"
    return f"choose from {', '.join(choices)}" if choices else "there are none"

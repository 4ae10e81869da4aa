"""A server that has done the slow imports, and forks in place of starting an interpreter.

It never runs a component, opens a socket of ZeroMQ's or starts a thread, so each fork is as clean
as a new process. Requests come on its standard input, which is a socket.
"""

import atexit
import gc
import importlib
import io
import os
import selectors
import signal
import socket
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec

from .processes import Command, ProcessGroup, python_command

_LONGEST_REQUEST = 1 << 18
_TO_END_THREADS = 0.1
_PREAMBLE = len(python_command("")) - 1


class _Request(msgspec.Struct):
    module: str
    arguments: Sequence[str]
    environment: dict[str, str]
    folder: str


class _Fork(ProcessGroup):
    """Its pid, and later its exit status, come as lines on the pipe `reports`."""

    def __init__(self, reports: int) -> None:
        self._reports = open(reports, "rb")  # noqa: SIM115 - closed by `wait`
        if not (line := self._reports.readline()):
            raise OSError(0, "the fork server has gone")
        super().__init__(int(line))

    def wait(self) -> int:
        with self._reports:
            status = int(self._reports.readline() or -signal.SIGKILL)
        self.kill()  # in case it was the server that died
        self._is_reaped = True
        return status


class ForkServer:
    """`run` starts the server's process, which imports `modules`."""

    def __init__(self, modules: Sequence[str], run: Callable[[Command], object]) -> None:
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            run(Command(python_command(__name__, *modules), {}, theirs.fileno()))

    def start(self, command: Command, stdout: int, stderr: int) -> ProcessGroup:
        """Call `main` of the module in a `python_command`, in the current folder."""
        module, *arguments = command.argv[_PREAMBLE:]
        request = _Request(module, arguments, dict(command.environment), os.getcwd())
        reports, theirs = os.pipe()
        try:
            message = msgspec.msgpack.encode(request)
            socket.send_fds(self._socket, [message], [theirs, stdout, stderr])
        finally:
            os.close(theirs)
        return _Fork(reports)

    def close(self) -> None:
        self._socket.close()


def _serve(requests: socket.socket) -> tuple[_Request, list[int]] | None:
    """Returns in each fork with its request, and in the server with None when it is to exit."""
    forks: dict[int, int] = {}  # each one's pid, and where to report its exit
    exits, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    signal.set_wakeup_fd(wakeup.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)  # only a handled signal writes to `wakeup`
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
    selector = selectors.PollSelector()
    for source in (requests, exits):
        selector.register(source, selectors.EVENT_READ)
    while True:
        for key, _ in selector.select():
            if key.fileobj is exits:
                exits.recv(4096)
                for pid in list(filter(_has_exited, forks)):  # one signal can stand for several
                    _report_exit(pid, forks.pop(pid))
                continue
            message, descriptors, _, _ = socket.recv_fds(requests, _LONGEST_REQUEST, 3)
            if not message:
                return None
            if (pid := os.fork()) == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                signal.set_wakeup_fd(-1)
                for own in (requests, exits, wakeup):
                    own.close()
                for reports in forks.values():
                    os.close(reports)
                return msgspec.msgpack.decode(message, type=_Request), descriptors
            for descriptor in descriptors[1:]:
                os.close(descriptor)
            forks[pid] = descriptors[0]


def _has_exited(pid: int) -> bool:
    """It is left unreaped, so that its pid still names its process group and no other."""
    return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def _report_exit(pid: int, reports: int) -> None:
    ProcessGroup(pid).kill()
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    with suppress(OSError):
        os.write(reports, b"%d\n" % status)
    os.close(reports)


def _run(request: _Request, reports: int, stdout: int, stderr: int) -> None:
    status = 1
    # Handlers run last to first, so this comes after the user's and before the libraries' own.
    atexit.register(lambda: _exit_quickly(status))
    os.setsid()
    os.write(reports, b"%d\n" % os.getpid())
    os.dup2(stdout, 1)
    os.dup2(stderr, 2)
    for descriptor in (reports, stdout, stderr):
        os.close(descriptor)
    try:
        os.chdir(request.folder)
        os.environ.update(request.environment)
        importlib.import_module(request.module).main(*request.arguments)
        status = 0
    except BaseException:
        traceback.print_exc()
    # Python now waits for the user's threads, which may never end, so break into that wait.
    atexit.register(setattr, sys, "unraisablehook", sys.unraisablehook)
    sys.unraisablehook = lambda interruption: None
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, _TO_END_THREADS)
    atexit.register(signal.setitimer, signal.ITIMER_REAL, 0)


def _exit_quickly(status: int) -> None:
    """Flush the user's files as an ordinary exit would, without the slow teardown of torch."""
    files = [item for item in gc.get_objects() if issubclass(type(item), io.IOBase)]
    for file in (*files, sys.stdout, sys.stderr):
        with suppress(Exception):
            file.flush()
    os._exit(status)


def _main(modules: Sequence[str]) -> None:
    requests = socket.socket(fileno=os.dup(0))
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    for name in modules:
        with suppress(Exception):  # the fork that needs it will meet the error, and report it
            importlib.import_module(name)
    gc.freeze()
    if not (forked := _serve(requests)):
        _exit_quickly(0)
    else:
        _run(forked[0], *forked[1])


if __name__ == "__main__":
    _main(sys.argv[1:])

"""A server that has done the slow imports, and forks in place of starting an interpreter.

It never runs a component, opens a socket of ZeroMQ's or starts a thread, so each fork is as clean
as a new process.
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
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import msgspec

from .child import Command
from .names import python_command
from .supervisor import Supervisor

_LONGEST_REQUEST = 1 << 18
_PREAMBLE = len(python_command("")) - 1


class _Request(msgspec.Struct):
    module: str
    arguments: Sequence[str]
    environment: dict[str, str]
    folder: str


class _Forked:
    def __init__(self, news: int) -> None:
        self._news = open(news, "rb")  # noqa: SIM115 - closed by `reap`
        if not (line := self._news.readline()):
            raise OSError(0, "the fork server has gone")
        self.pid = int(line)

    def await_exit(self) -> None:
        self._status = int(self._news.readline() or -signal.SIGKILL)

    def reap(self) -> int:
        self._news.close()
        return self._status


class ForkServer:
    def __init__(self, supervisor: Supervisor, modules: Sequence[str]) -> None:
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            argv = python_command("glue.processes.forking", *modules)
            supervisor.start(Command(argv, {}, theirs.fileno()), None, lambda child: None)

    def spawn(self, command: Command, stdout: int, stderr: int) -> _Forked:
        """Run what `python_command` made, in the current folder."""
        module, *arguments = command.argv[_PREAMBLE:]
        environment = dict(command.environment)
        request = _Request(module, arguments, environment, os.getcwd())
        news, their_news = os.pipe()
        descriptors = [their_news, stdout, stderr, *filter(None, [command.channel])]
        try:
            socket.send_fds(self._socket, [msgspec.msgpack.encode(request)], descriptors)
        finally:
            os.close(their_news)
        return _Forked(news)

    def close(self) -> None:
        self._socket.close()


def _serve(requests: socket.socket) -> None:
    forks: dict[int, int] = {}  # each one's pid, and where to write news of it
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
            message, descriptors, _, _ = socket.recv_fds(requests, _LONGEST_REQUEST, 4)
            if not message:
                return
            if (pid := os.fork()) == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                signal.set_wakeup_fd(-1)
                for own in (requests, exits, wakeup):
                    own.close()
                for news in forks.values():
                    os.close(news)
                _become(msgspec.msgpack.decode(message, type=_Request), *descriptors)
            for descriptor in descriptors[1:]:
                os.close(descriptor)
            forks[pid] = descriptors[0]


def _has_exited(pid: int) -> bool:
    """It is left unreaped, so that its pid still names its process group and no other."""
    return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def _report_exit(pid: int, news: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    with suppress(OSError):
        os.write(news, b"%d\n" % status)
    os.close(news)


def _become(request: _Request, news: int, stdout: int, stderr: int, channel: int = -1) -> NoReturn:
    status = 1
    try:
        os.setsid()
        os.write(news, b"%d\n" % os.getpid())
        os.dup2(stdout, 1)
        os.dup2(stderr, 2)
        for descriptor in (news, stdout, stderr):
            os.close(descriptor)
        os.chdir(request.folder)
        os.environ.update(request.environment, GLUE_CHANNEL=str(channel))
        importlib.import_module(request.module).main(*request.arguments)
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        _exit_quickly(status)


def _exit_quickly(status: int) -> NoReturn:
    """Do for the user what an ordinary exit would, without the slow teardown of torch."""
    try:
        atexit._run_exitfuncs()
        files = [item for item in gc.get_objects() if issubclass(type(item), io.IOBase)]
        for file in (*files, sys.stdout, sys.stderr):
            with suppress(Exception):
                file.flush()
    finally:
        os._exit(status)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with suppress(Exception):  # the fork that needs it will meet the error, and report it
            importlib.import_module(name)
    atexit._clear()  # the libraries' own handlers are not each fork's to run
    gc.freeze()
    _serve(socket.socket(fileno=int(os.environ.pop("GLUE_CHANNEL"))))

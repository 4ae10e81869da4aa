"""Outlives a launcher by a moment, to end its processes and remove their files.

Run as a script, with only the standard library. Each line of standard input is `+GROUP` or
`-GROUP` for a process group to watch or forget, or `end`. A parent-death signal would miss
grandchildren, and could remove no files.
"""

import fcntl
import glob
import os
import select
import shutil
import signal
import sys
import time
from contextlib import suppress

LOCK = "launcher.lock"
_TIME_TO_LOCK = 60
_GRACE = 0.7


def watch(launcher: int) -> set[int]:
    """Wait for the launcher to finish or die, and return the groups that it left."""
    groups: set[int] = set()
    with open(0, "rb", buffering=0) as orders:
        while True:
            if not select.select([orders], [], [], 0.2)[0]:
                # A fork of the launcher may be holding the pipe open.
                if os.getppid() != launcher:
                    return groups
            elif (line := orders.readline().strip()) in (b"", b"end"):
                return groups
            elif int(line) > 0:
                groups.add(int(line))
            else:
                groups.discard(-int(line))


def marked(mark: str) -> list[int]:
    """Processes that inherited the run's mark, which finds those that left their group."""
    found = []
    for entry in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{entry}/environ", "rb") as environment:
            if f"{mark}=".encode() in environment.read():
                found.append(int(entry))
    return found


def send(number: int, groups: set[int], mark: str) -> bool:
    """Signal all that is left, once each, and say whether there was anything."""
    targets = [-group for group in groups]
    for pid in marked(mark):
        with suppress(OSError):
            targets += [] if os.getpgid(pid) in groups else [pid]
    reached = False
    for target in targets:
        with suppress(OSError):
            os.kill(target, number)
            reached = True
    return reached


def main(launcher: str, folder: str, mark: str) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    groups = watch(int(launcher))
    if send(signal.SIGTERM, groups, mark):
        deadline = time.monotonic() + _GRACE
        while time.monotonic() < deadline and send(0, groups, mark):
            time.sleep(0.02)
        send(signal.SIGKILL, groups, mark)
        time.sleep(0.05)  # a dying process may still be making a file
    remove(folder)
    remove_abandoned(os.path.dirname(folder))


def remove_abandoned(parent: str) -> None:
    """The folders of runs whose guardian was killed too. A live launcher locks its own."""
    for folder in glob.glob(f"{glob.escape(parent)}/glue-{'[0-9a-f]' * 12}"):
        with suppress(OSError), open(f"{folder}/{LOCK}") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if time.time() - os.path.getmtime(lock.name) > _TIME_TO_LOCK:
                remove(folder)


def remove(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for path in glob.glob(f"/dev/shm/*{os.path.basename(folder)}-*"):
        with suppress(OSError):
            os.unlink(path)


if __name__ == "__main__":
    main(*sys.argv[1:])

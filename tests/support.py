import csv
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from glue.components.handle import Options, open_component
from glue.components.refs import resolve
from glue.components.spawner import Supervisor

ROOT = Path(__file__).parents[1]
COMPONENTS = Path(__file__).parent / "components"
GLUE = str(Path(sys.executable).with_name("glue"))
TABLES = ("episodes.csv", "evaluation.csv", "metrics.csv")


def part(name):
    """`tasks:Walk` as a name that glue takes."""
    file, _, cls = name.partition(":")
    return f"{COMPONENTS / file}.py:{cls}"


def foreign(*arguments):
    """A program that speaks the protocol with none of glue's code."""
    return "exec:" + shlex.join([sys.executable, str(COMPONENTS / "foreign.py"), *arguments])


@contextmanager
def opened(name, shortcuts=True, **params):
    options = Options(shortcuts=shortcuts)
    with (
        closing(Supervisor()) as spawner,
        closing(open_component(resolve(name), params, spawner, options=options)) as handle,
    ):
        yield handle


def need(available, what):
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this test needs {what}")


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def wait_for_line(process, words):
    with ThreadPoolExecutor(1) as reader:
        try:
            assert reader.submit(any, (words in line for line in process.stderr)).result(60)
        except TimeoutError:
            process.kill()
            raise
    assert process.poll() is None


def goes_on(run):
    """Wait for an endless run to play more episodes, and then interrupt it."""
    table = run.folder / "episodes.csv"
    size = table.stat().st_size
    until(lambda: table.stat().st_size > size + 100 or run.poll() is not None)
    run.send_signal(signal.SIGINT)


def rows(folder, table="episodes"):
    with open(Path(folder, f"{table}.csv"), newline="") as file:
        return list(csv.DictReader(file))


def column(folder, name, table="episodes"):
    return [float(row[name]) for row in rows(folder, table)]


def metric(folder, name):
    return [float(row["value"]) for row in rows(folder, "metrics") if row["name"] == name]


def manifest(folder):
    return json.loads(Path(folder, "run.json").read_text())


def tables(folder):
    return [Path(folder, name).read_bytes() for name in TABLES]


class Workspace:
    def __init__(self, path, monkeypatch):
        self.path = path
        self.temporary = Path(tempfile.mkdtemp(prefix="t", dir="/tmp"))
        self._started = []
        self._runs = 0
        monkeypatch.chdir(path)
        monkeypatch.setenv("TMPDIR", str(self.temporary))
        monkeypatch.setattr(tempfile, "tempdir", None)
        monkeypatch.setenv("GLUE_KEYS", str(path / "keys"))
        monkeypatch.setenv("TEST_WORKSPACE", str(path))
        monkeypatch.setattr(sys, "path", list(sys.path))

    def start(self, *arguments, program=(GLUE,), **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = subprocess.Popen([*program, *map(str, arguments)], **pipes | options)
        self._started.append(process)
        return process

    def glue(self, *arguments, status=0, **options):
        return self.finish(self.start(*arguments, **options), status)

    def python(self, *arguments, **options):
        return self.glue(*arguments, program=(sys.executable,), **options)

    def finish(self, process, status=0):
        out, err = process.communicate(timeout=150)
        assert process.returncode == status, f"{out}\n{err}"
        return subprocess.CompletedProcess(process.args, status, out, err)

    def run(self, *arguments, **options):
        """`glue run`, whose result also has the run's `folder`."""
        self._runs += 1
        out = self.path / f"out{self._runs}"
        result = self.glue("run", *arguments, "--out", out, **options)
        result.folder = next(out.glob("seed-*"), None)
        return result

    def begin(self, *arguments, episodes=3, **options):
        """A `glue run` that is under way."""
        self._runs += 1
        out = self.path / f"out{self._runs}"
        process = self.start("run", *arguments, "--out", out, **options)
        process.folder = out / "seed-0"
        table = process.folder / "episodes.csv"
        until(
            lambda: (
                process.poll() is not None
                or (table.exists() and table.read_text().count("\n") > episodes)
            )
        )
        assert process.poll() is None, process.communicate()
        return process

    def serve(self, component, address, *arguments, **options):
        process = self.start("serve", component, "--bind", address, *arguments, **options)
        line = process.stdout.readline()
        assert line.startswith("Serving"), process.communicate()
        process.address = line.split()[-1]
        return process

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                ours = process.environ().get("TEST_WORKSPACE") == str(self.path)
                if ours and process.pid != os.getpid():
                    found.append(process)
        return found

    def process_of(self, word):
        return next(
            p
            for p in self.processes()
            if word in " ".join(p.cmdline()[1:]) and p.cmdline()[1] != GLUE
        )

    def close(self):
        for process in self._started:
            process.kill()
            process.wait()
        try:
            with suppress(AssertionError):
                until(lambda: not self.processes() and not list(self.temporary.glob("glue-*")), 10)
            assert [process.cmdline() for process in self.processes()] == []
            assert list(self.temporary.glob("glue-*")) == []
        finally:
            for process in self.processes():
                process.kill()
            shutil.rmtree(self.temporary)

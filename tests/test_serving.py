import json
import os
import re
import shutil
import signal
import subprocess
import time

import pytest
import zmq

import glue
from glue.core.errors import BusyError, LostError
from glue.protocol.codec import pack

from .support import (
    GLUE,
    column,
    foreign,
    goes_on,
    manifest,
    need,
    opened,
    part,
    rows,
    tables,
    until,
    wait_for_line,
)

WALK, DIARY = part("tasks:Walk"), part("players:Diary")
LOOPBACK = "tcp://127.0.0.1:*"


@pytest.mark.parametrize("addresses", [("ipc://agent", "ipc://env"), (LOOPBACK, LOOPBACK)])
def test_served_components_give_the_same_results_run_after_run(space, addresses):
    settings = ("-a", "alpha=0.5", "-x", "episodes=50")
    expected = tables(space.run("q-learning", "frozenlake", "-e", "slip=gym", *settings).folder)
    agent = space.serve("q-learning", addresses[0]).address
    env = space.serve("frozenlake", addresses[1], "-p", "slip=gym").address
    for pair in ((agent, env), ("q-learning", env)):
        assert tables(space.run(*pair, *settings).folder) == expected
    assert "slip" in space.glue("describe", env).stdout


@pytest.mark.parametrize("address", ["ipc://env", LOOPBACK])
def test_large_observations_from_a_server(space, address, transport):
    server = space.serve(part("tasks:Reuser"), address, "-p", f"size={1 << 20}")
    with glue.launch("random", server.address, transport=transport) as session:
        session.rl_init(), session.rl_start()
        assert [session.rl_step().observation[251 * 4000] for _ in range(3)] == [1, 2, 3]
        with open(f"/proc/{space.process_of('components.entry').pid}/maps") as maps:
            lanes = set(re.findall(r"/dev/shm/(glue-\w+)", maps.read()))
        [private] = (path.parent.name for path in space.temporary.glob("glue-*/status"))
    assert (private in lanes) == (transport == "auto")


def test_a_second_caller_is_refused_while_the_first_is_on_a_lane(space):
    for component, options, names in (
        (WALK, (), lambda address: ("random", address)),
        ("random", ("--keep",), lambda address: (address, WALK)),
    ):
        server = space.serve(component, LOOPBACK, *options)
        first = space.begin(*names(server.address), "-x", "episodes=1e9")
        with pytest.raises(BusyError):
            glue.launch(*names(server.address))
        first.kill()
        wait_for_line(server, "session ended")
        assert len(rows(space.run(*names(server.address), "-x", "episodes=2").folder)) == 2


def test_a_served_agent_keeps_its_own_copy_of_a_reused_array(space):
    with glue.launch(space.serve(DIARY, "ipc://agent").address, part("tasks:Reuser")) as session:
        session.rl_init(), session.rl_episode()
        start, first, second, end = session.rl_agent_message(0)["entries"]
    assert [start[1][0], first[2][0], second[2][0], end[2][0]] == [0, 1, 2, 3]


@pytest.mark.quick
def test_a_program_is_served(space):
    server = space.serve(foreign("environment"), LOOPBACK)
    assert column(space.run(DIARY, server.address, "-x", "episodes=2").folder, "return") == [3, 3]


def test_a_kept_agent_goes_on_learning(space):
    server = space.serve("q-learning", "ipc://agent", "--keep", "-p", "epsilon=0.01")
    first, second = (space.run(server.address, "frozenlake").folder for _ in range(2))
    assert sum(column(first, "return")[:10]) < 9 <= sum(column(second, "return")[:10])
    assert "kept agent learned with" in space.run(server.address, "chain", status=2).stderr
    assert "stays so" in space.run(server.address, "frozenlake", "-a", "alpha=1", status=2).stderr


def test_a_second_caller_is_refused_even_in_a_long_step_until_the_first_vanishes(space):
    server = space.serve(part("tasks:Broken"), LOOPBACK, "-p", "how=hang")
    first = space.begin("random", server.address, episodes=2)
    until((space.path / "hanging").exists)
    with pytest.raises(BusyError):
        glue.launch("random", server.address)
    first.kill()
    wait_for_line(server, "session ended")
    assert len(rows(space.run("random", server.address, "-x", "episodes=2").folder)) == 2


def test_a_served_component_that_crashes_is_reported_and_started_again(space, transport):
    server = space.serve(part("tasks:Broken"), "ipc://env", "-p", "how=segfault")
    result = space.run("random", server.address, "--transport", transport, status=1)
    assert "environment (env_step, episode 3, step 2): was killed by SIGSEGV" in result.stderr
    assert len(rows(space.run("random", server.address, "-x", "episodes=2").folder)) == 2


def test_calls_after_a_kept_agent_has_died_fail_and_do_not_wait(space, transport):
    server = space.serve(DIARY, "ipc://agent", "--keep")
    run = space.begin(server.address, WALK, "-x", "episodes=1e9", "--transport", transport)
    next(p for p in space.processes() if p.cmdline()[-1] == DIARY).kill()
    assert "killed by SIGKILL" in space.finish(run, 1).stderr

    with opened(server.address, shortcuts=transport == "auto") as handle:
        agent = handle.checked
        next(p for p in space.processes() if p.cmdline()[-1] == DIARY).kill()
        # The server's notice may overtake its reply to the first, which then closes the link.
        for complaint in ("SIGKILL", "SIGKILL|link is closed", "link is closed"):
            with pytest.raises(LostError, match=complaint):
                agent.message(0)


def test_a_server_that_dies_and_restarts_is_not_taken_for_the_same(space):
    server = space.serve(WALK, LOOPBACK)
    run = space.begin("random", server.address, "-x", "episodes=1e9")
    server.kill()
    server.wait()
    space.serve(WALK, server.address)
    assert "its connection closed" in space.finish(run, 1).stderr


def test_addresses_that_cannot_be_used(space):
    def refusal(address):
        return space.glue("serve", "chain", "--bind", address, status=2).stderr

    assert "glue keygen" in refusal("tcp://0.0.0.0:*")
    assert "in use" in refusal(space.serve("chain", "ipc://taken").address)
    assert "in use" in refusal(space.serve("chain", LOOPBACK).address)
    assert "in use" in refusal(f"ipc://{space.write('notes.txt', 'mine')}")
    assert "must be tcp" in refusal("ipc://@abstract")
    assert (space.path / "notes.txt").read_text() == "mine"
    assert os.stat("taken").st_mode & 0o077 == 0
    assert "nothing answers" in space.run("random", "ipc://absent", status=1).stderr


@pytest.mark.parametrize("impostor", ["caller", "server", "no keys"])
def test_both_ends_must_hold_the_right_key(space, monkeypatch, impostor):
    address = space.serve("chain", LOOPBACK).address
    if impostor == "no keys":
        with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
            socket.linger = 0
            socket.connect(address)
            socket.send(pack((1, "hello", {"version": 1})))
            space.glue("describe", address)  # which comes later, and is answered
            assert not socket.poll(0)
        return
    file = space.path / "keys/caller.key"
    public, secret = map(bytes.decode, zmq.curve_keypair())
    change = {"public": public, "secret": secret} if impostor == "caller" else {"peer": public}
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    assert "broke off the handshake" in space.run("random", address, status=1).stderr


def attach(space, *names):
    run = space.start("run", *names, "--out", "out")
    assert run.stderr.readline().startswith("Waiting for the")
    python_line, program_line = run.stderr.readline(), run.stderr.readline()
    return run, python_line.strip(), program_line.strip()


def shell(space, line):
    return space.start("-c", line.replace("&& ", "&& exec "), program=("sh",))


@pytest.mark.parametrize("place", range(3))
def test_attach_prints_a_line_that_works(space, place):
    names = [DIARY, WALK, part("trials:Brief")]
    by_hand, names[place] = names[place], "attach"
    run, line, _ = attach(space, *names)
    space.finish(shell(space, line.replace("YOUR_FILE.py", by_hand)))
    space.finish(run)
    assert column("out/seed-0", "return") == [3, 3]


def test_an_attached_component_is_dead_when_it_disconnects(space):
    run, _, line = attach(space, "random", "attach", "-x", "episodes=1e9")
    program = shell(space, line.replace("YOUR_PROGRAM", foreign("environment")[5:]))
    until(lambda: os.path.exists("out/seed-0/episodes.csv") and rows("out/seed-0"))
    program.kill()
    assert re.search(r"environment \(env_.*its connection closed", space.finish(run, 1).stderr)


def test_an_attached_experiment_cannot_start_code(space):
    run, line, _ = attach(space, "random", "chain", "attach")
    shell(space, line.replace("YOUR_FILE.py", part("trials:Swapper")))
    assert "may swap" in space.finish(run, 2).stderr


def test_a_stranger_on_loopback_gets_nothing_and_the_secret_is_written_nowhere(space):
    run, _, line = attach(space, "random", "attach", "-x", "episodes=20", "--trace")
    script = line.split()[1]
    assert os.stat(script).st_mode & 0o077 == 0
    with open(script) as file:
        contact = dict(re.findall(r"export (\w+)=(.*)", file.read()))
    with zmq.Context() as context, context.socket(zmq.DEALER) as stranger:
        stranger.linger = 0
        stranger.connect(contact["GLUE_TCP_ADDRESS"])
        stranger.send(pack((1, None, {"version": 1, "role": "environment"})))
        arguments = " ".join(word for process in space.processes() for word in process.cmdline())
        shell(space, line.replace("YOUR_PROGRAM", foreign("environment", "tcp")[5:]))
        result = space.finish(run)
        assert not stranger.poll(0)
    written = b"".join(file.read_bytes() for file in space.path.glob("out/seed-0/*"))
    assert contact["GLUE_SECRET"] not in line + arguments + result.stderr + written.decode("latin1")


@pytest.fixture
def two_hosts(space):
    """Two network namespaces, joined by a cable that the test can pull."""
    need(os.geteuid() == 0 and shutil.which("ip"), "root and iproute2")
    near, far = (f"glue-test-{os.getpid()}-{side}" for side in "ab")

    def ip(*arguments):
        subprocess.run(["ip", *arguments], check=True)

    ip("netns", "add", near), ip("netns", "add", far)
    try:
        ip("-n", near, *f"link add cable type veth peer name cable netns {far}".split())
        for host, number in ((near, 1), (far, 2)):
            ip("-n", host, "address", "add", f"10.200.0.{number}/24", "dev", "cable")
            ip("-n", host, "link", "set", "cable", "up"), ip("-n", host, "link", "set", "lo", "up")
        programs = [("ip", "netns", "exec", host, GLUE) for host in (near, far)]
        yield *programs, lambda state: ip("-n", far, "link", "set", "cable", state)
    finally:
        ip("netns", "delete", near), ip("netns", "delete", far)


@pytest.mark.parametrize("moment", ["stepping", "in a long step"])
def test_a_cut_cable_is_noticed_at_both_ends(space, two_hosts, moment):
    near, far, set_cable = two_hosts
    space.glue("keygen")
    task = [WALK] if moment == "stepping" else [part("tasks:Broken"), "-p", "how=hang"]
    server = space.serve(task[0], "tcp://10.200.0.2:5555", *task[1:], program=far)
    endless = ("-x", "episodes=1e9", "--transport", "zmq")  # the two hosts share a /dev/shm
    run = space.begin("random", server.address, *endless, program=near, episodes=2)
    set_cable("down")
    assert "its connection closed" in space.finish(run, 1).stderr
    wait_for_line(server, "session ended")
    set_cable("up")
    assert (
        manifest(space.run("random", server.address, "-x", "episodes=2", program=near).folder)[
            "episodes"
        ]
        == 2
    )


def test_a_paused_caller_keeps_its_session(space):
    server = space.serve(WALK, LOOPBACK)
    run = space.begin("random", server.address, "-x", "episodes=1e9")
    host = space.process_of("glue.runs.host")
    host.send_signal(signal.SIGSTOP)
    time.sleep(8)  # longer than it takes to notice a dead peer
    host.send_signal(signal.SIGCONT)
    goes_on(run)
    space.finish(run, 130)

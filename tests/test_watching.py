import os
import pty
import subprocess
import termios
import time

from PIL import Image

from .support import part


def test_watch_shows_the_saved_agent_on_its_own_task(space):
    folder = space.run(
        "smdp-planner", "chain", "-e", "n=6", "-x", "episodes=200", "--seed", 3
    ).folder
    assert space.glue("watch", folder).stdout.endswith(
        ". . . . . . @\nepisode 1, step 6, return 1\n\n"
    )
    space.glue("watch", folder.parent, "--gif", "chain.gif")
    with Image.open("chain.gif") as gif:
        assert gif.n_frames == 7


def test_watch_starts_only_installed_names_by_itself(space):
    folder = space.run("random", part("tasks:Walk"), "-x", "episodes=1").folder
    assert "name it again" in space.glue("watch", folder, status=2).stderr
    assert "observation 3" in space.glue("watch", folder, "random", part("tasks:Walk")).stdout


def test_play_takes_digits_and_arrows(space):
    ours, theirs = pty.openpty()
    game = space.start("play", "wall", stdin=theirs, stdout=theirs, stderr=subprocess.STDOUT)
    screens = []
    for key in (b"1", b"\x1b[C", b"\x1b[B", b"q"):
        screens.append(b"")
        while b"q quits" not in screens[-1]:
            screens[-1] += os.read(ours, 4096)
        while termios.tcgetattr(theirs)[3] & termios.ICANON:  # keys typed earlier are dropped
            time.sleep(0.01)
        os.write(ours, key)
    assert game.wait() == 0
    os.close(ours), os.close(theirs)
    assert b"0 north" in screens[0]
    assert b"step 3, reward 1, return 1: the end" in screens[3]

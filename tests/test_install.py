"""What a user gets from the wheel, or from a git URL, in a folder with clashing package names."""

import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest

from .support import ROOT, column, metric


def checkout(space):
    listing = ["git", "-C", ROOT, "ls-files", "-co", "--exclude-standard"]
    for name in subprocess.check_output(listing, text=True).splitlines():
        if (ROOT / name).exists():
            (space.path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, space.path / "source" / name)
    return space.path / "source"


def install(space, what):
    """A new environment, which borrows the libraries of this one but not its glue."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "fresh"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", "fresh/bin/python", "install", "-q"]
    subprocess.run([*pip, "--no-deps", what], check=True)
    [site] = space.path.glob("fresh/lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return (str(space.path / "fresh/bin/glue"),)


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_glue_runs_both_papers_agents(space, way):
    source = checkout(space)
    if way == "wheel":
        space.python("-m", "build", "--outdir", "dist", source)
        [what] = space.path.glob("dist/*.whl")
        tops = {name.split("/")[0] for name in zipfile.ZipFile(what).namelist()}
        assert {top for top in tops if not top.endswith(".dist-info")} == {"glue"}
    else:
        commit = "git init -q && git add -A && git -c user.name=a -c user.email=a@a commit -qm all"
        subprocess.run(commit, shell=True, cwd=source, check=True)
        what = f"git+file://{source}"
    program = install(space, what)
    shutil.rmtree(source)
    for package in ("agents", "environments", "experiments"):
        space.write(f"{package}/__init__.py", "raise SystemExit('the user has this name too')")
    chain = space.run("c51-intrinsic", "chain", "-e", "n=10", "-x", "episodes=50", program=program)
    assert column(chain.folder, "return")[-1] == 1
    room = space.run("smdp-options", "playroom", "-x", "episodes=50", program=program)
    assert metric(room.folder, "agent.options")[-1] >= 2
    assert "thesis-5" in space.glue("list", program=program).stdout
    space.glue("new", "env", "maze", "--lang", "c", program=program)
    space.glue("-C", "maze", program=("make",))
    space.run("random", "exec:maze/maze", program=program)

"""The manual's snippets and commands run, and its links lead somewhere."""

import os
import re
import sys
from pathlib import Path

import pytest

from .support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def side_of(diff, sign):
    return "".join(line[1:] or "\n" for line in diff.splitlines(True) if line[0] in f" \n{sign}")


def test_a_script_becomes_a_trainer_in_under_ten_lines(space):
    diff = dict(blocks(ROOT / "docs/trainers.md"))["diff"]
    space.python(space.write("script.py", side_of(diff, "-")))
    assert len(re.findall(r"^[+-] *\S", diff, re.MULTILINE)) < 10


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```sh" in p.read_text()], ids=lambda p: p.name
)
def test_commands_and_snippets_run(space, monkeypatch, page):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    assert "sh" in dict(blocks(page))
    for language, text in blocks(page):
        if named := re.match(r"(?:#|/\*) (\S+\.\w+)(?: \*/)?\n", text):
            space.write(named[1], text)
        elif language == "diff":
            space.write(text.split()[1], side_of(text, "+"))
        elif language == "sh":
            space.glue("-ec", text, program=("sh",))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "protocol.md"], ids=lambda page: page.name)
def test_links(page):
    links = re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text())
    assert len(links) == len(re.findall(r"\]\((?!http)", page.read_text()))
    for file, anchor in links:
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings
        ]

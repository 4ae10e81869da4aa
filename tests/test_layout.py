"""What the architecture page promises of the source, where no linter can hold it."""

import ast
import re

import pytest

from glue.components.refs import ROLES, registered

from .support import ROOT

pytestmark = pytest.mark.quick

# These are ordinary words too, and the framework uses them as such.
WORDS = {"episodes", "random", "grid"}


def test_the_framework_names_no_built_in_component():
    names = {name for role in ROLES for name in registered(role)} - WORDS
    for path in (ROOT / "glue").rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        strings = (n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings)
        assert not names.intersection(re.findall(r"[\w-]+", " ".join(map(str, strings)))), path


def test_each_file_that_the_architecture_page_names_exists():
    named = re.findall(r"`(\w+/[\w.]*)`", (ROOT / "docs/architecture.md").read_text())
    assert named
    assert [n for n in named if not ((ROOT / "glue" / n).exists() or (ROOT / n).exists())] == []

"""The SDKs' examples, built as a user would build them."""

import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from glue.cli.scaffold import write_project

ROOT = Path(__file__).parents[1]


@cache
def _home() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


@cache
def program(language: str, kind: str = "env", source: str | None = None) -> str:
    folder = Path(_home().name, language, source or kind)
    write_project(kind, folder, language)
    if source:
        shutil.copy(ROOT / f"sdks/c/examples/{source}.c", folder)
    subprocess.run(["make", "-j2", "-C", folder], check=True, capture_output=True)
    return f"exec:{folder / folder.name}"

"""The SDKs' examples, built as a user would build them."""

import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from glue.cli.scaffold import SUFFIXES, write_project

ROOT = Path(__file__).parents[1]
LONG_CHAIN = "0" * 1000  # the idle agent never falls off it


@cache
def _home() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


@cache
def program(language: str, kind: str = "env", source: Path | None = None) -> str:
    """The component's name. `source` takes the example's place."""
    folder = Path(_home().name, language, source.stem if source else kind)
    write_project(kind, folder, language)
    if source:
        shutil.copy(source, folder / f"{folder.name}.{SUFFIXES[language]}")
    subprocess.run(["make", "-j2", "-C", folder], check=True, capture_output=True)
    return f"exec:{folder / folder.name}"


def stepper(language: str) -> str:
    suffix = "c" if language == "cpp" else SUFFIXES[language]
    return program(language, "experiment", ROOT / f"benchmarks/foreign/stepper.{suffix}")

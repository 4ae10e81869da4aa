"""The SDKs' examples, built as a user would: `glue new`, and then `make`."""

import os
import shutil
import subprocess
from pathlib import Path

from glue.cli.scaffold import write_project

SUFFIXES = {"c": "c", "cpp": "cpp", "rust": "rs", "js": "js", "java": "java"}
TOOLS = {"c": "cc", "cpp": "c++", "rust": "cargo", "js": "npm", "java": "javac"}
SANITIZED = "-O1 -g -Wall -Wextra -Werror -fsanitize=address,undefined -fno-sanitize-recover=all"


def build(
    home: Path, language: str, kind: str, source: Path | None = None, strict: bool = True
) -> str:
    """The component's name. `source` takes the example's place."""
    name = source.stem if source else kind
    folder = home / f"{language} projects" / name
    if not (folder / name).exists():
        shutil.rmtree(folder, ignore_errors=True)
        write_project(kind, folder, language)
        if source:
            shutil.copy(source, folder / f"{name}.{SUFFIXES[language]}")
        flags = (
            {"CFLAGS": SANITIZED, "LDFLAGS": SANITIZED, "JAVAC_FLAGS": "-Werror"} if strict else {}
        )
        settings = os.environ | flags | {"CARGO_TARGET_DIR": str(home / "target")}
        made = subprocess.run(
            ["make", "-j2", "-C", folder], env=settings, capture_output=True, text=True
        )
        if made.returncode:
            raise RuntimeError(made.stdout + made.stderr)
    return f"exec:'{folder / name}'"

"""A new project: one of the SDKs' examples, with its own copy of the SDK."""

import re
import shutil
import tomllib
from importlib.resources import files
from pathlib import Path

from ..core.errors import ParameterError
from ..results.files import writing
from ..system.processes import join_command

SUFFIXES = {"python": "py", "c": "c", "cpp": "cpp", "rust": "rs", "js": "js", "java": "java"}
_TAKEN = {"glue", "target", "classes", "node_modules", "Makefile"}


def write_project(kind: str, folder: Path, language: str) -> None:
    name, suffix = folder.name, SUFFIXES[language]
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name) or name in _TAKEN:
        raise ParameterError(
            f"{name!r} will not do: use letters, digits, _ and -, and a name of your own"
        )
    if folder.exists():
        raise ParameterError(f"{folder} exists already")
    sdk = Path(str(files("glue.sdks")), "c" if language == "cpp" else language)
    with writing(folder):
        folder.mkdir(parents=True)
        shutil.copy(sdk / "examples" / f"{kind}.{suffix}", folder / f"{name}.{suffix}")
        if language == "python":
            return
        shutil.copytree(sdk, folder / "glue", ignore=shutil.ignore_patterns("examples", *_TAKEN))
        for template in (sdk / "examples/Makefile", *sdk.glob("examples/*.in")):
            text = template.read_text().replace("@NAME@", name)
            (folder / template.name.removesuffix(".in")).write_text(text)


def next_commands(kind: str, folder: Path, language: str) -> list[str]:
    program = folder / folder.name
    name = f"{program}.py" if language == "python" else f"exec:{join_command([str(program)])}"
    component = join_command([name])
    runs = tomllib.loads(files("glue.sdks").joinpath("first-runs.toml").read_text())
    return [
        *([] if language == "python" else [join_command(["make", "-C", str(folder)])]),
        *([] if kind == "experiment" else [f"glue check {component}"]),
        f"glue run {runs[kind].format(component)}",
    ]

"""What a run was made of, held against what there is now, or against another run.

A run's fingerprint is in its run.json: the files that each component names, the files that the run
read, and the versions of its libraries. An edit to a file makes it another experiment. An upgrade
only makes it an older one.
"""

import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from ..components.fingerprint import ABSENT, digest
from ..components.libraries import installed_versions
from ..components.records import ComponentRecord
from ..components.refs import SCRIPT, form_of
from ..core.errors import Role
from .manifest import Commit, Manifest


def path_key(path: str | Path, directory: Path) -> str:
    """Relative within the run's directory, so that a project can be moved whole."""
    path = Path(path)
    return str(path.relative_to(directory) if path.is_relative_to(directory) else path)


def seen_from_here(manifest: Manifest) -> dict[str, str]:
    """Its files, for a command that may have been given in another folder than the run was."""
    here, origin = Path.cwd(), Path(manifest.directory or "")
    moved = not origin.is_dir()
    return {
        path_key((here if moved or digest(name) != ABSENT else origin) / name, here): found
        for name, found in manifest.files.items()
    }


def edited_files(files: Mapping[str, str]) -> list[str]:
    edited = (name for name, found in files.items() if digest(name) != found)
    return [f"the set of files {name}" if Path(name).stem == "*" else name for name in edited]


def component_edits(before: ComponentRecord, now: ComponentRecord) -> list[str]:
    """The files of a component, and the settings of a served one, that are not as they were."""
    ours, theirs = _named_files(before), _named_files(now)
    edits = [
        name
        for name, found in ours.items()
        # The same content will do under another name, as when it is named from another folder.
        if theirs and (theirs[name] != found if name in theirs else found not in theirs.values())
    ]
    settings = (name for name, value in before.served.items() if now.served.get(name) != value)
    return [*edits, *(f"the {name} of {before.name}" for name in settings)]


def edits(manifest: Manifest, components: Mapping[Role, ComponentRecord]) -> list[str]:
    """All that has changed since a run in this folder, given its components as they are now."""
    found = edited_files(manifest.files)
    for role in manifest.components.keys() & components.keys():
        found += component_edits(manifest.components[role], components[role])
    return found


def upgrades(versions: Mapping[str, str]) -> dict[str, str]:
    """The present version of each library that is no longer at the one given."""
    now = installed_versions(versions)
    return {name: now[name] for name in versions if now.get(name, versions[name]) != versions[name]}


def facts(manifest: Manifest, with_versions: bool) -> dict[str, str]:
    """Runs can be seeds of one experiment only if they agree on each fact that both have."""
    found = {f"file {name}": found for name, found in manifest.files.items()}
    for role, part in _all_components(manifest):
        found |= {f"{role} {name}": found for name, found in _named_files(part).items()}
        # One script is not another, though both are named alike and share no file.
        found[role] = " ".join(part.files) if part.name == SCRIPT else part.loaded
    libraries = manifest.versions.keys() - {"python"} if with_versions else ()
    return found | {f"version {name}": manifest.versions[name] for name in libraries}


def git_commit() -> Commit | None:
    """That of the repository around the current folder, if there is one."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=64", "--exclude=*"]
    with suppress(OSError, subprocess.SubprocessError):
        said = subprocess.run(command, capture_output=True, text=True, check=True, timeout=10)
        commit, _, dirty = said.stdout.strip().partition("-")
        return Commit(commit, bool(dirty))
    return None


def _all_components(manifest: Manifest) -> Iterator[tuple[str, ComponentRecord]]:
    yield from manifest.components.items()
    for number, phase in enumerate(manifest.phases, start=1):
        yield from ((f"{role} {number}", part) for role, part in phase.swapped.items())


def _named_files(part: ComponentRecord) -> dict[str, str]:
    """The source of an installed component changes with its version, which is not an edit."""
    if form_of(part.name) not in ("registered", "gym"):
        return part.files
    return {name: found for name, found in part.files.items() if not name.endswith(".py")}

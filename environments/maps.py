"""Grid maps: S start, F floor, H hole, G goal, # wall."""

import re
from pathlib import Path

import glue

MAX_CELLS = 1_000_000
_MAX_BYTES = 8 * MAX_CELLS


def read_map(path: Path) -> list[str]:
    try:
        with path.expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise glue.ParameterError(f"cannot read the map {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise glue.ParameterError(f"the map {path} is not UTF-8 text; save it as that") from None
    if len(text) > _MAX_BYTES:
        raise glue.ParameterError(f"the map {path} is over the limit of {MAX_CELLS:,} cells")
    return parse_map(text, f"the map {path}")


def parse_map(text: str, name: str = "the map") -> list[str]:
    """Case, blank lines, and the separators and quotes of a spreadsheet make no difference."""
    rows: list[str] = []
    for number, line in enumerate(text.splitlines(), start=1):
        if (row := re.sub(r'[\s,;"]', "", line).upper()) in ("", "SEP="):
            continue
        if re.search(r"[,;]\s*[,;]", line.strip(' \t,;"')):
            raise glue.ParameterError(f"{name}, line {number}: a cell is empty; write F for floor")
        if stray := re.search("[^SFHG#]", row):
            raise glue.ParameterError(
                f"{name}, line {number}: {stray[0]!r} is not one of S, F, H, G and #"
            )
        if rows and len(row) != len(rows[0]):
            raise glue.ParameterError(
                f"{name}, line {number}: {len(row)} cells, where the first row has {len(rows[0])}"
            )
        rows.append(row)
    if sum(map(len, rows)) > MAX_CELLS:
        raise glue.ParameterError(f"{name} is over the limit of {MAX_CELLS:,} cells")
    if not any("S" in row for row in rows):
        lines = f"lines 1 to {len(text.splitlines())}" if rows else "it is empty"
        raise glue.ParameterError(f"{name} has no start cell S ({lines})")
    return rows


def open_field(size: int) -> list[str]:
    """The start at the top left, and the goal in the middle."""
    cells = ["F"] * size * size
    cells[0], cells[size // 2 * (size + 1)] = "S", "G"
    return ["".join(cells[start : start + size]) for start in range(0, len(cells), size)]


WALL = parse_map("""
    SFFF
    FFGF
    HHHH
    FFFF
""")

# The two lakes are those of OpenAI Gym's FrozenLake.
LAKES = {
    4: parse_map("""
        SFFF
        FHFH
        FFFH
        HFFG
    """),
    8: parse_map("""
        SFFFFFFF
        FFFFFFFF
        FFFHFFFF
        FFFFFHFF
        FFFHFFFF
        FHHFFFHF
        FHFFHFHF
        FFFHFFFG
    """),
}

# The rooms of Sutton, Precup and Singh (1999), with start and goal in opposite corners.
FOUR_ROOMS = parse_map("""
    #############
    #SFFFF#FFFFF#
    #FFFFF#FFFFF#
    #FFFFFFFFFFF#
    #FFFFF#FFFFF#
    #FFFFF#FFFFF#
    ##F####FFFFF#
    #FFFFF###F###
    #FFFFF#FFFFF#
    #FFFFF#FFFFF#
    #FFFFFFFFFFF#
    #FFFFF#FFFFG#
    #############
""")

"""Fonts for labels in any script. Matplotlib's own has no Chinese, Japanese or Korean, say."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from matplotlib import font_manager

_USUAL = "DejaVu Sans"


class Fonts(NamedTuple):
    """The `families` to try in turn, and the characters that none of them has."""

    families: list[str]
    missing: set[str]


def fonts_for(labels: Iterable[str]) -> Fonts:
    missing = {character for label in labels for character in label if character.isprintable()}
    missing -= _covered(font_manager.findfont(_USUAL), missing)
    families = [_USUAL]
    # The system is asked afresh, since matplotlib's own list lacks a font installed since.
    for path in sorted(font_manager.findSystemFonts(), key=_plainest_first) if missing else ():
        with suppress(RuntimeError, OSError, NotImplementedError):  # a font that cannot be scaled
            if covered := _covered(path, missing):
                font_manager.fontManager.addfont(path)
                families.append(font_manager.get_font(path).family_name)
                missing -= covered
    return Fonts(families, missing)


def _covered(path: str, characters: set[str]) -> set[str]:
    font = font_manager.get_font(path) if characters else None
    return {character for character in characters if font and font.get_char_index(ord(character))}


def _plainest_first(path: str) -> tuple[bool, bool, str]:
    return "Sans" not in path, "Regular" not in path, path

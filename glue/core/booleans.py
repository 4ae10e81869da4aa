"""The words for true and false, and what they become where no type says which is meant."""

from typing import Any

_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def as_bool(value: Any) -> Any:
    """The boolean that a word such as `No` stands for. Any other value is returned as it is."""
    return _TRUTHS.get(value.lower(), value) if isinstance(value, str) else value


def as_bool_or_text(value: Any) -> Any:
    """Like `as_bool`, except that yes, no, on and off also remain text."""
    if (truth := as_bool(value)) is value:
        return value
    return truth if value.lower() in ("true", "false") else _Switch(value)


class _Switch(str):
    """Yes, no, on or off, for a component that has not said whether it wants text or a boolean.

    It is both, so that `mode == "off"` holds and `if slippery:` is false for `no`.
    """

    __hash__ = str.__hash__

    def __bool__(self) -> bool:
        return _TRUTHS[self.lower()]

    def __eq__(self, other: object) -> bool:
        return bool(self) == other if isinstance(other, int) else super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return bool(self) != other if isinstance(other, int) else super().__ne__(other)

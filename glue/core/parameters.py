"""Parameters as a component declares them, and checks on the values that users give."""

import ast
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import msgspec

from .errors import BadValueError, ParameterError, nearest
from .values import plain

Type = Literal["bool", "int", "float", "str", "any"]
OTHERS = "*"  # declared by a component that takes names beyond those it lists

_NOUNS = {"bool": "true or false", "int": "a whole number", "float": "a number", "str": "a string"}

_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Range(NamedTuple):
    """Inclusive bounds on a parameter, for use in `Annotated`."""

    low: float | None = None
    high: float | None = None


class Parameter(msgspec.Struct, omit_defaults=True):
    name: str
    type: Type = "any"
    many: bool = False
    nullable: bool = False
    required: bool = False
    default: Any = msgspec.UNSET  # if none is stated, none is shown or recorded
    doc: str = ""
    choices: list[Any] | None = None
    low: float | None = None
    high: float | None = None

    def parse(self, text: str) -> Any:
        """The value that `NAME=text` on a command line stands for."""
        if self.nullable and text.lower() in ("none", "null"):
            return None
        if self.many:
            with suppress(ValueError, SyntaxError, BadValueError):
                if self.type == "any" and {*"[({"}.intersection(text[1:]):  # its items nest
                    return plain(ast.literal_eval(text))
            items = text.strip("[]()").split(",")
            return [self._parse_one(item.strip()) for item in items if item.strip()]
        return self._parse_one(text)

    def check(self, value: Any) -> Any:
        if value is None and self.nullable:
            return None
        if self.many:
            return [self._check_one(v) for v in (value if isinstance(value, list) else [value])]
        return self._check_one(value)

    def _parse_one(self, text: str) -> Any:
        if self.type == "str":
            return text
        if text.lower() in ("true", "false"):
            return as_bool(text)
        for read in (int, float, msgspec.json.decode):
            try:
                return read("null" if text == "None" else text)
            except (ValueError, msgspec.DecodeError):
                continue
        return text

    def _check_one(self, value: Any) -> Any:
        if self.type == "float" and type(value) is int:
            value = float(value)
        elif self.type == "int" and type(value) is float and value.is_integer():
            value = int(value)
        elif self.type == "bool":
            value = bool(value) if type(value) is int and value in (0, 1) else as_bool(value)
        elif bool in map(type, self.choices or ()) and value not in (self.choices or ()):
            value = as_bool(value)
        is_nan = type(value) is float and math.isnan(value)
        if self.type != "any" and (type(value).__name__ != self.type or is_nan):
            raise ParameterError(f"{self.name} must be {_NOUNS[self.type]}, not {value!r}")
        if self.choices is not None and value not in self.choices:
            advice = nearest(str(value), map(str, self.choices))
            raise ParameterError(f"{self.name} cannot be {value!r}; {advice}")
        if self.type in ("int", "float"):
            if self.low is not None and value < self.low:
                raise ParameterError(f"{self.name} must be at least {self.low:g}, not {value}")
            if self.high is not None and value > self.high:
                raise ParameterError(f"{self.name} must be at most {self.high:,.10g}, not {value}")
        return value


def as_text(value: Any) -> str:
    """A parameter's value as a command line would give it."""
    if isinstance(value, list):
        return ",".join(map(as_text, value))
    return value if isinstance(value, str) else msgspec.json.encode(value, enc_hook=str).decode()


def as_settings(params: Mapping[str, Any]) -> list[str]:
    return [f"{name}={as_text(value)}" for name, value in params.items()]


def resolve(
    declared: Sequence[Parameter], values: Mapping[str, Any], cli_params: Mapping[str, str]
) -> dict[str, Any]:
    """Check typed `values` and command-line `cli_params`, which win, against a declaration."""
    known = {parameter.name: parameter for parameter in declared}
    given = {}
    for name in {**values, **cli_params}:
        if name not in known and OTHERS not in known:
            raise ParameterError(f"no parameter is named {name!r}; {nearest(name, known)}")
        parameter = known.get(name, Parameter(name))
        given[name] = parameter.check(
            parameter.parse(cli_params[name]) if name in cli_params else values[name]
        )
    for parameter in declared:
        if parameter.required and parameter.name not in given:
            raise ParameterError(f"the parameter {parameter.name!r} needs a value")
    return given


def with_defaults(declared: Sequence[Parameter], given: Mapping[str, Any]) -> dict[str, Any]:
    stated = (p for p in declared if p.default is not msgspec.UNSET)
    defaults = {p.name: p.default for p in stated if p.default is not None or p.nullable}
    return defaults | dict(given)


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

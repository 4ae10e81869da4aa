import enum
from pathlib import Path
from typing import Annotated, Literal

import pytest

import glue
from glue.core.parameters import resolve
from glue.core.signatures import construct, declare


class Colour(enum.Enum):
    RED = "red"


class Everything:
    def __init__(
        self,
        count: Annotated[int, "How many.", glue.Range(1, 1e6)] = 1,
        rate: "float | None" = None,
        label: str = "",
        on: bool = False,
        sizes: tuple[int, ...] = (1,),
        mode: Literal["fast", "slow"] = "fast",
        file: Path | None = None,
        colour: Colour = Colour.RED,
        loose=1,
    ):
        self.values = locals()


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("count", "1e5", 100_000),
        ("count", "1_000", 1000),
        ("rate", "1", 1.0),
        ("rate", "none", None),
        ("label", "0110", "0110"),
        ("on", "Yes", True),
        ("sizes", "64, 32", (64, 32)),
        ("sizes", "64", (64,)),
        ("sizes", "", ()),
        ("file", "a b.txt", Path("a b.txt")),
        ("colour", "red", Colour.RED),
        ("loose", "0.5", 0.5),
        ("loose", '{"a": [1]}', {"a": [1]}),
        ("loose", "word", "word"),
    ],
)
def test_text_becomes_the_annotated_type(name, text, value):
    found = construct(Everything, resolve(declare(Everything), {}, {name: text})).values[name]
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("cuont", "1", "did you mean 'count'"),
        ("count", "1.5", "whole number, not 1.5"),
        ("count", "0", "at least 1"),
        ("count", "true", "whole number"),
        ("rate", "nan", "a number"),
        ("rate", "0,5", "a number"),
        ("on", "maybe", "true or false"),
        ("mode", "fsat", "did you mean 'fast'"),
    ],
)
def test_bad_text_is_refused(name, text, complaint):
    with pytest.raises(glue.ParameterError, match=complaint):
        resolve(declare(Everything), {}, {name: text})


def test_required_and_open_parameters():
    class Open:
        def __init__(self, size: int, **others):
            self.others = others

    assert construct(Open, {"size": 1, "any": 2}).others == {"any": 2}
    with pytest.raises(glue.ParameterError, match="'size' needs a value"):
        construct(Open, {})

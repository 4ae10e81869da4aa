import numpy as np
import pytest
from gymnasium import spaces

import glue
from glue.core.conform import conformer
from glue.core.errors import BadValueError, LimitError
from glue.core.spaces import build, describe
from glue.protocol.codec import pack, unpack

from .components.tasks import SPACES

pytestmark = pytest.mark.quick

MORE = [
    spaces.Box(np.array([0, -np.inf], np.float32), np.array([1, 5], np.float32)),
    spaces.Box(0, 1, (), bool),
    spaces.MultiDiscrete([[2, 3], [4, 5]], np.uint8),
    spaces.MultiBinary(4),
    spaces.Text(4, min_length=0, charset="ab é"),
]


@pytest.mark.parametrize("space", [*SPACES.values(), *MORE], ids=str)
def test_a_space_and_its_values_cross_the_wire(space):
    received = build(unpack(pack(describe(space))))
    assert received == space
    value = conformer(received, "value")(unpack(pack(sample := space.sample())))
    assert value in space
    np.testing.assert_equal(value, sample)


def test_a_dict_of_integers_is_checked_as_any_other():
    conform = conformer(
        spaces.Dict([("b", spaces.Discrete(2)), ("a", spaces.Discrete(2, start=5))]), "v"
    )
    for given in ({"a": 6, "b": 1}, {"a": np.int8(6), "b": True}):
        assert repr(conform(given)) == "{'b': 1, 'a': 6}"
    for given in ({"a": 7, "b": 1}, {"a": 6.0, "b": 1}, {"a": 6}, {"a": 6, "b": 1, "c": 0}, [1, 6]):
        with pytest.raises(BadValueError):
            conform(given)


def test_the_space_decides_the_type():
    assert conformer(spaces.Box(0, 1, (2,)), "v")([1, 7]).dtype == np.float32
    assert type(conformer(spaces.Discrete(3), "v")(np.uint8(2))) is int
    assert conformer(spaces.Tuple([spaces.Discrete(2)] * 2), "v")([0, 1]) == (0, 1)
    assert list(conformer(SPACES["dict"], "v")({"a": ["x"], "z": 1})) == ["z", "a"]


@pytest.mark.parametrize(
    ("kind", "value", "complaint"),
    [
        ("discrete", 3, "not from -2 to 2"),
        ("discrete", 1.5, "not an integer"),
        ("multi_discrete", [0, 0], "out of range"),
        ("multi_binary", [[0, 1, 2]] * 2, "out of range"),
        ("box", [1, 2], r"shape is \(2,\)"),
        ("box", [[1], [2, 3]], "not an array"),
        ("box", [["a", "b"]] * 2, "does not hold numbers"),
        ("image", np.full((16, 20, 3), 300), "do not fit uint8"),
        ("image", np.full((16, 20, 3), 0.5), "do not fit uint8"),
        ("text", "a b", "holds ' '"),
        ("text", "abcdefg", "length is 7"),
        ("tuple", [0], "sequence of 2"),
        ("dict", {"z": 0}, "keys z, a"),
        ("dict", {"z": 0, "a": [5]}, r"value\['a'\]\[0\] 5"),
    ],
)
def test_a_value_outside_its_space_is_refused(kind, value, complaint):
    with pytest.raises(BadValueError, match=complaint):
        conformer(SPACES[kind], "value")(value)


@pytest.mark.parametrize(
    ("description", "complaint"),
    [
        ({"type": "descrete"}, "did you mean 'discrete'"),
        ({"type": "discrete"}, "lacks 'n'"),
        ({"type": "discrete", "n": 0}, "malformed"),
        ({"type": "box", "shape": [-1]}, "whole numbers"),
        ({"type": "box", "shape": [1], "dtype": "object"}, "no such dtype"),
        ({"type": "tuple", "spaces": 3}, "malformed"),
    ],
)
def test_a_malformed_space_is_refused(description, complaint):
    with pytest.raises(BadValueError, match=complaint):
        build(description)


@pytest.mark.parametrize("key", [None, "observations", "events"])
def test_an_array_in_place_of_a_map_is_refused(key):
    array, data = np.zeros((2, 3)), glue.TaskSpec(SPACES["tuple"], SPACES["box"]).as_data()
    wrong = {"observations": {"type": "tuple", "spaces": [array]}, "events": [array]}
    with pytest.raises(BadValueError, match="malformed"):
        glue.TaskSpec.from_data(data | {key: wrong[key]} if key else array)


def test_a_vast_space_is_refused_before_it_is_allocated():
    with pytest.raises(LimitError):
        build({"type": "box", "shape": [10**6, 10**6]})


def test_a_space_that_cannot_be_carried_is_named():
    with pytest.raises(BadValueError, match="Sequence"):
        describe(spaces.Sequence(spaces.Discrete(2)))


def test_an_event_must_name_a_part_of_the_observation():
    spec = glue.TaskSpec(SPACES["dict"], SPACES["discrete"], events=[glue.Event("e", ("y",), 1)])
    with pytest.raises(BadValueError, match="event 'e'"):
        glue.TaskSpec.from_data(spec.as_data())

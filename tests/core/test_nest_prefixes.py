"""The values and the classes of error are those of TensorFlow's private `nest`."""

import collections

import pytest

import tenfold as tf
from tenfold._src.core import nest_prefixes as nest

Pair = collections.namedtuple("Pair", "y x")


def test_a_nest_is_flattened_as_deep_as_its_prefix():
    assert nest.flatten_up_to({"b": 0, "a": [0, 0]}, {"a": [[1], 2], "b": (3, 4)}) == [[1], 2, (3, 4)]
    assert nest.flatten_up_to([0, 0], (1, 2), check_types=False) == [1, 2]


@pytest.mark.parametrize(
    ("prefix", "tree", "error"),
    [([0], 1, TypeError), ([0], (1,), TypeError), ([0], [1, 2], ValueError), ({"a": 0}, {"b": 1}, ValueError)],
)
def test_a_nest_that_does_not_start_with_the_prefix_is_refused(prefix, tree, error):
    with pytest.raises(error):
        nest.assert_shallow_structure(prefix, tree)


def test_paths_are_made_of_keys_fields_and_positions():
    tree = {"k": Pair(1, [2, 3])}
    assert nest.flatten_with_joined_string_paths(tree) == [("k/y", 1), ("k/x/0", 2), ("k/x/1", 3)]
    found = nest.map_structure_with_tuple_paths_up_to({"k": Pair(0, 0)}, lambda path, a, b: (path, a + b), tree, tree)
    assert found == {"k": Pair((("k", "y"), 2), (("k", "x"), [2, 3, 2, 3]))}


def test_composite_tensors_are_entered_only_on_request():
    ragged = tf.ragged.constant([[1.0], [2.0, 3.0]])
    assert nest.map_structure_up_to([ragged], type, [ragged]) == [tf.RaggedTensor]
    copy = nest.map_structure_up_to(ragged, tf.identity, ragged, expand_composites=True)
    assert copy.to_list() == [[1.0], [2.0, 3.0]]


def test_a_function_decides_how_deep_a_prefix_goes():
    found = nest.get_traverse_shallow_structure(lambda part: not isinstance(part, tuple), [1, (2, 3), {"a": 4}])
    assert found == [True, False, {"a": True}]

import collections
import dataclasses

import pytest

import tenfold as tf
from tenfold import nest

Point = collections.namedtuple("Point", "y x")


class Layers(list):
    pass


@dataclasses.dataclass
class Masked:
    value: object
    masked: bool

    def __tf_flatten__(self):
        return (self.masked,), (self.value,)

    @classmethod
    def __tf_unflatten__(cls, metadata, components):
        return cls(*components, *metadata)


def test_mappings_flatten_by_sorted_key_and_are_rebuilt_in_their_own_order():
    structure = collections.OrderedDict(b=1, a=[None, Layers([2])])
    assert nest.flatten(structure) == [None, 2, 1]
    assert list(nest.pack_sequence_as(structure, [7, 8, 9]).items()) == [("b", 9), ("a", [7, [8]])]


@pytest.mark.parametrize("leaf", [None, "ab", {1, 2}, tf.TensorShape([1]), tf.constant([1]), tf.Variable([1])])
def test_leaves(leaf):
    assert not nest.is_nested(leaf) and nest.flatten(leaf)[0] is leaf


@pytest.mark.parametrize(
    "build",
    [
        lambda x: Point(x, (x,)),
        lambda x: Layers([x]),
        lambda x: collections.defaultdict(list, a=x),
        lambda x: collections.deque([x]),
        lambda x: Masked([x], True),
    ],
)
def test_mapping_keeps_the_kind_of_container(build):
    found = nest.map_structure(lambda a, b: a + b, build(1), build(2))
    assert type(found) is type(build(3)) and found == build(3)


@pytest.mark.parametrize(
    ("a", "b", "error"),
    [([1], [1, 2], ValueError), ([1], 1, ValueError), ({"a": 1}, {"b": 1}, ValueError), ([1], (1,), TypeError)],
)
def test_structures_that_differ(a, b, error):
    with pytest.raises(error):
        nest.assert_same_structure(a, b)


def test_container_types_can_be_ignored():
    assert nest.map_structure(max, [1], (2,), check_types=False) == [2]


def test_packing_needs_the_right_number_of_leaves():
    with pytest.raises(ValueError, match="2 leaves"):
        nest.pack_sequence_as([1, 2], [3])


def test_a_composite_is_expanded_on_request():
    slices = tf.IndexedSlices(tf.constant([1]), tf.constant([0]))
    assert nest.flatten(slices) == [slices]
    assert nest.map_structure(lambda x: x + 1, slices, expand_composites=True).values == 2

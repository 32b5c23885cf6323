import copy
import gc
import pickle
import threading

import numpy as np
import pytest

import tenfold as tf
from tenfold._src.state.variable import variable_of


class Tagged(tf.Variable):
    def __init__(self, value, tag):
        super().__init__(value, name="tagged")
        self.tag = tag


@pytest.mark.parametrize("size", [2, 100_000])
def test_a_value_that_was_read_survives_later_writes(size):
    v = tf.Variable(np.zeros(size, "float32"))
    read, part, array = v.read_value(), v[:1], v.numpy()
    v.assign_add(tf.ones([size]))
    v.assign_add(tf.ones([size]))
    v[0].assign(5.0)
    v.scatter_nd_sub([[1]], [4.0])
    assert not read.numpy().any() and not part.numpy().any() and not array.any()
    assert v.numpy()[:2].tolist() == [5, -2]


def test_writes_do_not_reach_the_tensor_or_array_that_gave_the_value():
    array, tensor = np.zeros(2), tf.zeros([2])
    from_array, from_tensor = tf.Variable(array), tf.Variable(tensor)
    array[0] = 1
    from_tensor[0].assign(3.0)
    assert from_array.numpy().tolist() == tensor.numpy().tolist() == [0, 0]


def test_a_write_gives_the_variable_unless_told_not_to():
    v = tf.Variable(1)
    assert v.assign(2).assign_add(3).assign_sub(1) * 2 == 8
    assert v.assign(7, read_value=False) is None
    assert int(v) == 7


def test_steps_from_several_threads_are_all_counted():
    v = tf.Variable(0)
    threads = [threading.Thread(target=lambda: [v.assign_add(1) for _ in range(2000)]) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert int(v) == 8000


def test_overflow_in_a_step_is_silent():
    assert tf.Variable(3e38).assign_add(3e38).numpy() == np.inf
    assert tf.Variable(127, dtype=tf.int8).assign_add(1).numpy() == -128


@pytest.mark.parametrize(
    ("write", "error"),
    [
        (lambda v: v.assign([1.0]), ValueError),
        (lambda v: v.assign(tf.constant([1, 2])), ValueError),
        (lambda v: v.assign_add(tf.constant([1, 2])), ValueError),
        (lambda v: v.assign_add(1.0), tf.errors.InvalidArgumentError),
        (lambda v: v[:1].assign([5.0, 6.0]), tf.errors.InvalidArgumentError),
        (lambda v: v.scatter_add(([1.0], [0])), TypeError),
        (lambda v: v.scatter_update(tf.IndexedSlices([7.0, 7.0], [0, 2])), tf.errors.InvalidArgumentError),
        (lambda v: v.set_shape([3]), ValueError),
    ],
)
def test_a_bad_write_raises_and_changes_nothing(write, error):
    v = tf.Variable([1.0, 2.0])
    with pytest.raises(error):
        write(v)
    assert v.numpy().tolist() == [1, 2]


def test_augmented_assignment_is_refused():
    v = tf.Variable(1.0)
    with pytest.raises(RuntimeError, match="assign_add"):
        v += 1


@pytest.mark.parametrize(
    "arguments",
    [
        {"initial_value": None},
        {"shape": [2]},
        {"constraint": 1},
        {"aggregation": "x"},
        {"name": 3},
        {"variable_def": object()},
        {"initial_value": tf.constant(1), "dtype": tf.float32},
    ],
)
def test_a_bad_request_is_a_value_error(arguments):
    with pytest.raises(ValueError):
        tf.Variable(**{"initial_value": [1.0], **arguments})


def test_unknown_dimensions_may_change():
    v = tf.Variable([[1, 2]], shape=[None, 2])
    v.assign([[1, 2], [3, 4]]).scatter_add(tf.IndexedSlices(1, [1]))
    assert (v.shape, v.numpy().tolist()) == ([None, 2], [[1, 2], [4, 5]])
    with pytest.raises(ValueError):
        v.assign([[1, 2, 3]])
    assert tf.Variable(1, shape=tf.TensorShape(None)).assign([[1]]).read_value().shape == [1, 1]


def test_the_coordinate_methods_address_elements():
    v = tf.Variable([[1, 2], [3, 4]])
    v.scatter_nd_update([[0, 0]], [9]).scatter_nd_max([[0, 1]], [5]).scatter_nd_min([[1]], [[0, 7]])
    assert v.numpy().tolist() == [[9, 5], [0, 4]]


def test_options_are_kept_and_sync_on_read_is_not_trainable():
    v = tf.Variable(1.0, constraint=abs, synchronization=tf.VariableSynchronization.ON_READ, aggregation=2)
    assert (v.trainable, v.constraint, v.aggregation) == (False, abs, tf.VariableAggregation.MEAN)
    assert tf.Variable(1).trainable
    with pytest.raises(RuntimeError):
        _ = v.initial_value


def test_it_acts_as_a_python_value():
    v = tf.Variable([1.0, 2.0], name="w")
    assert repr(v) == "<tf.Variable 'w:0' shape=(2,) dtype=float32, numpy=array([1., 2.], dtype=float32)>"
    assert repr(tf.Variable("a")) == "<tf.Variable 'Variable:0' shape=() dtype=string, numpy=b'a'>"
    assert [float(each) for each in v] == np.asarray(v).tolist() == [1, 2]
    assert (int(tf.Variable(1.5)), complex(tf.Variable(2j)), bool(tf.Variable(0))) == (1, 2j, False)
    assert {v.ref(): 1}[v.ref()] == 1
    with pytest.raises(TypeError, match="ref"):
        hash(v)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda v: pickle.loads(pickle.dumps(v))])
def test_a_deep_copy_has_its_own_storage(duplicate):
    original = Tagged([1.0], tag=["a"])
    twin, same = duplicate([original, original])
    twin[0].assign(2.0)
    assert twin is same and (type(twin), twin.name, twin.tag) == (Tagged, "tagged:0", ["a"])
    assert (original.numpy(), twin.numpy()) == ([1], [2])
    assert twin._unique_id != original._unique_id


def test_a_shallow_copy_shares_storage():
    v = tf.Variable(1)
    copy.copy(v).assign(2)
    assert int(v) == 2


def test_a_tape_uses_the_value_that_was_read_and_skips_what_is_not_trainable():
    v, frozen = tf.Variable(3.0), tf.Variable(2.0, trainable=False)
    with tf.GradientTape() as tape:
        y = v * v * frozen
        v.assign(10.0)
    assert [each is v for each in tape.watched_variables()] == [True]
    assert tape.gradient(y, [v, frozen]) == [12, None]


def test_a_cell_outlives_its_variable():
    v = tf.Variable(4.0, name="kept")
    cell = v.handle.array
    assert variable_of(cell) is v
    del v
    gc.collect()
    again = variable_of(cell)
    assert (again.name, float(again)) == ("kept:0", 4) and variable_of(cell) is again


def test_references_can_be_the_keys_of_a_nest():
    first, second = tf.Variable(1), tf.Variable(2)
    orders = [{first.ref(): 1, second.ref(): 2}, {second.ref(): 2, first.ref(): 1}]
    assert sorted(orders[0]) == sorted(orders[1])
    assert tf.nest.flatten(orders[0]) == tf.nest.flatten(orders[1])


def test_arithmetic_reads_a_subclass_through_its_own_value_method():
    class Halved(tf.Variable):
        def value(self):
            return self.read_value() / 2

    v = Halved(4.0)
    assert [float(each) for each in (v + 1, 1 - v, -v)] == [3, -1, -2]


def test_an_update_of_a_large_variable_leaves_a_slice_that_was_read_before_it():
    variable = tf.Variable(np.zeros(1 << 16, "float32"))
    earlier = variable[:2]
    variable.assign_add(tf.ones(1 << 16))
    assert (earlier.numpy().tolist(), float(variable[0])) == ([0, 0], 1)


def test_a_subclass_with_its_own_state_keeps_its_own_trainable_flag():
    class Backed(tf.Variable):
        def __init__(self, trainable):
            self._trainable = trainable

        @property
        def trainable(self):
            return self._trainable

    assert [Backed(flag).trainable for flag in (True, False)] == [True, False]

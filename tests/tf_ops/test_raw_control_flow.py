"""The raw ops that take functions, lists and optional values."""

import numpy as np
import pytest

import tenfold as tf

raw = tf.raw_ops
pytestmark = pytest.mark.parametrize("stage", [lambda function: function, tf.function])


def concrete(function, *specs):
    return tf.function(function).get_concrete_function(*(specs or [tf.TensorSpec([])]))


def test_branches_loops_and_calls_take_concrete_functions(stage):
    double, negate, is_small = concrete(lambda x: x * 2), concrete(tf.negative), concrete(lambda x: x < 9)
    add_index = concrete(lambda i, x: x + tf.cast(i, tf.float32), tf.TensorSpec([], tf.int32), tf.TensorSpec([]))

    def function(x, text):
        return [
            raw.If(cond=text, input=[x], Tout=[x.dtype], then_branch=double, else_branch=negate),
            raw.Case(branch_index=tf.size(x) + 6, input=[x], Tout=[x.dtype], branches=[double, negate]),
            raw.While(input=[x], cond=is_small, body=double),
            raw.For(start=5, limit=0, delta=-2, input=[x], body=add_index),
            raw.PartitionedCall(args=[x], Tout=[x.dtype], f=double),
        ]

    np.testing.assert_array_equal(
        stage(function)(tf.constant(1.5), tf.constant("")), [[-1.5], [-1.5], [12], [10.5], [3]]
    )


def test_lists_are_joined_and_hold_optional_values(stage):
    def function(x):
        rows = raw.TensorListFromTensor(tensor=x, element_shape=[-1])
        pieces = raw.TensorListSplit(tensor=x[0], element_shape=[-1], lengths=[1, 0, 1])
        joined = raw.TensorListConcatLists(input_a=rows, input_b=pieces, element_dtype=x.dtype)
        optionals = raw.EmptyTensorList(element_shape=-1, max_num_elements=-1, element_dtype=tf.variant)
        for each in (raw.OptionalNone(), raw.OptionalFromValue(components=[joined])):
            optionals = raw.TensorListPushBack(input_handle=optionals, tensor=each)
        rest, last = raw.TensorListPopBack(input_handle=optionals, element_shape=-1, element_dtype=tf.variant)
        first = raw.TensorListGetItem(input_handle=rest, index=0, element_shape=-1, element_dtype=tf.variant)
        (found,) = raw.OptionalGetValue(optional=last, output_types=[tf.variant], output_shapes=[[]])
        return *raw.TensorListConcat(input_handle=found, element_dtype=x.dtype), raw.OptionalHasValue(optional=first)

    found = stage(function)(tf.constant([[1.0, 2.0], [3.0, 4.0]]))
    assert [each.numpy().tolist() for each in found] == [[1, 2, 3, 4, 1, 2], [2, 2, 1, 0, 1], False]


def test_the_sides_of_a_branch_may_write_items_of_different_shapes(stage):
    def writing(size):
        return lambda items: raw.TensorListSetItem(input_handle=items, index=1, item=tf.ones(size))

    def function(flag):
        items = raw.TensorListReserve(element_shape=[-1], num_elements=2, element_dtype=tf.float32)
        items = raw.TensorListSetItem(input_handle=items, index=0, item=tf.zeros(3))
        (items,) = raw.If(cond=flag, input=[items], Tout=[tf.variant], then_branch=writing(2), else_branch=writing(3))
        return raw.TensorListGetItem(input_handle=items, index=1, element_shape=[-1], element_dtype=tf.float32)

    assert [stage(function)(tf.constant(flag)).numpy().tolist() for flag in (True, False)] == [[1, 1], [1, 1, 1]]


def test_an_index_outside_a_list_is_refused(stage):
    def function(index):
        items = raw.TensorListReserve(element_shape=[], num_elements=2, element_dtype=tf.float32)
        items = raw.TensorListSetItem(input_handle=items, index=index, item=1.0)
        return raw.TensorListStack(input_handle=items, element_shape=tf.zeros(0, tf.int32), element_dtype=tf.float32)

    with pytest.raises(tf.errors.InvalidArgumentError, match="Index 2 is out of range"):
        stage(function)(tf.constant(2))


def test_a_gradient_that_is_forbidden_raises(stage):
    with tf.GradientTape() as tape:
        tape.watch(x := tf.constant(3.0))
        y = stage(lambda x: raw.PreventGradient(input=x, message="No second order.") * x)(x)
    assert y == 9
    with pytest.raises(LookupError, match="No second order"):
        tape.gradient(y, x)
